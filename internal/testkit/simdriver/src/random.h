// The seeded source of every order and every byte of garbage.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace sim {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // Knuth's MMIX generator. Only the high bits are good.
  uint64_t next() { return state_ = state_ * 6364136223846793005u + 1442695040888963407u; }

  uint64_t below(uint64_t limit) { return static_cast<unsigned __int128>(next()) * limit >> 64; }

  // Returns the position of one of the set bits. Any can come up, though not equally often.
  unsigned pick_bit(uint32_t bits) {
    unsigned turn = next() >> 59;
    return (__builtin_ctz(bits >> turn | bits << (-turn & 31)) + turn) & 31;
  }

  // Fills a range whose ends are aligned to 8, the sanitizer's red zones within it included.
  [[gnu::no_sanitize_address]] void fill(void* begin, void* end) {
    uint64_t word = next();
    for (auto* p = static_cast<uint64_t*>(begin); p != end; p++) *p = word += 0x9e3779b97f4a7c15u;
  }

 private:
  uint64_t state_;
};

}  // namespace sim
