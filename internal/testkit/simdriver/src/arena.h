// Memory that makes stray accesses show.
//
//   | guard page | ... canary | contents | canary | guard page |
//
// The contents are aligned, as on a GPU, and end as close to the guard page as that allows. A write
// that falls short of the page kills a canary. The sanitizer build catches a read there too.
#pragma once

#include <stddef.h>

#include <map>

namespace sim {

constexpr size_t round_up(size_t size, size_t multiple) { return (size + multiple - 1) / multiple * multiple; }

// Reserves inaccessible address space, or ends the process.
char* reserve_pages(size_t size);

// Allows or forbids access to whole pages. It fails if the process has too many mappings.
bool set_accessible(char* pages, size_t size, bool accessible);

size_t page_size();

// Contents between canaries.
class Fenced {
 public:
  static constexpr size_t kLeadingCanary = 256;

  // Places `size` bytes just before `limit`, which has the given alignment.
  Fenced(char* limit, size_t size, size_t alignment);

  char* begin() const { return begin_; }
  size_t size() const { return size_; }
  bool holds(const char* address, size_t size) const;

  void fill_with_garbage() const;

  // Reports whether the canaries lived, and revives them.
  bool check_canaries() const;

  // Must be called before the memory is put to another use.
  void remove_canaries() const;

 private:
  void place_canaries() const;

  char* begin_;
  size_t size_;
  char* limit_;
};

struct Allocation {
  Fenced contents;
  char* pages;
  size_t pages_size;
  bool open;  // whether the pages are accessible
};

// Gives each allocation pages of its own, and is slow to reuse addresses, so that stale pointers fault.
class Arena {
 public:
  // Returns open memory full of garbage, or null.
  Allocation* allocate(size_t size);
  void free(Allocation* allocation);
  void clear();

  // Returns the allocation whose pages hold `address`, or null.
  Allocation* find(const char* address);

  // The total size of the contents.
  size_t used() const { return used_; }

 private:
  char* find_room(char* from, size_t size) const;

  char* base_ = nullptr;
  char* cursor_ = nullptr;
  std::map<const char*, Allocation> allocations_;  // by first page
  size_t used_ = 0;
};

}  // namespace sim
