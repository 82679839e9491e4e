// Reads from PTX what the driver checks launches against. It ignores the instructions.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sim {

struct PtxEntry {
  std::vector<size_t> parameter_sizes;
  size_t static_shared_size = 0;
  size_t max_threads = 0;  // from __launch_bounds__, if any
};

struct Ptx {
  int version = 0;  // 84 for 8.4
  std::map<std::string, PtxEntry> entries;
  std::string error;  // empty if the text made sense
};

Ptx parse_ptx(std::string_view text);

}  // namespace sim
