#include "arena.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "driver.h"

namespace sim {
namespace {

constexpr char kCanary = 0x5a;
constexpr size_t kAlignment = 256;  // what cuMemAlloc guarantees
constexpr size_t kArenaSize = size_t{64} << 30;
constexpr size_t kReuseAfter = size_t{1} << 30;  // bounds page tables and the sanitizer's shadow
constexpr int kMapFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

}  // namespace

char* reserve_pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_NONE, kMapFlags, -1, 0);
  if (pages == MAP_FAILED) {
    perror("simulated GPU: reserving address space");
    abort();
  }
  return static_cast<char*>(pages);
}

bool set_accessible(char* pages, size_t size, bool accessible) {
  return mprotect(pages, size, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) == 0;
}

size_t page_size() { return getpagesize(); }

Fenced::Fenced(char* limit, size_t size, size_t alignment)
    : begin_(limit - round_up(size, alignment)), size_(size), limit_(limit) {
  place_canaries();
}

bool Fenced::holds(const char* address, size_t size) const {
  size_t offset = address - begin_;
  return offset <= size_ && size <= size_ - offset;
}

void Fenced::fill_with_garbage() const {
  size_t whole_words = size_ / 8 * 8;
  driver.random.fill(begin_, begin_ + whole_words);
  for (size_t i = whole_words; i < size_; i++) begin_[i] = driver.random.below(256);
}

bool Fenced::check_canaries() const {
  remove_canaries();
  auto alive = [](const char* from, const char* to) { return std::count(from, to, kCanary) == to - from; };
  bool lived = alive(begin_ - kLeadingCanary, begin_) && alive(begin_ + size_, limit_);
  place_canaries();
  return lived;
}

void Fenced::place_canaries() const {
  for (auto [from, to] : {std::pair{begin_ - kLeadingCanary, begin_}, std::pair{begin_ + size_, limit_}}) {
    memset(from, kCanary, to - from);
    ASAN_POISON_MEMORY_REGION(from, to - from);
  }
}

void Fenced::remove_canaries() const {
  ASAN_UNPOISON_MEMORY_REGION(begin_ - kLeadingCanary, kLeadingCanary);
  ASAN_UNPOISON_MEMORY_REGION(begin_ + size_, limit_ - (begin_ + size_));
}

Allocation* Arena::allocate(size_t size) {
  if (size > kArenaSize) return nullptr;
  if (!base_) cursor_ = base_ = reserve_pages(kArenaSize);
  size_t pages_size = round_up(Fenced::kLeadingCanary + round_up(size, kAlignment), page_size());
  char* pages = cursor_ < base_ + kReuseAfter ? find_room(cursor_, pages_size) : nullptr;
  if (!pages) pages = find_room(base_, pages_size);
  if (!pages || !set_accessible(pages, pages_size, true)) return nullptr;
  cursor_ = pages + pages_size;
  used_ += size;

  Fenced contents(cursor_, size, kAlignment);
  contents.fill_with_garbage();
  return &allocations_.emplace(pages, Allocation{contents, pages, pages_size, true}).first->second;
}

// Finds `size` bytes with a guard page on each side. No allocation spans `from`.
char* Arena::find_room(char* from, size_t size) const {
  size_t needed = size + 2 * page_size();
  for (auto next = allocations_.lower_bound(from); next != allocations_.end(); ++next) {
    if (from + needed <= next->first) break;
    from = next->second.pages + next->second.pages_size;
  }
  return from + needed <= base_ + kArenaSize ? from + page_size() : nullptr;
}

void Arena::free(Allocation* allocation) {
  allocation->contents.remove_canaries();
  mmap(allocation->pages, allocation->pages_size, PROT_NONE, kMapFlags | MAP_FIXED, -1, 0);
  used_ -= allocation->contents.size();
  allocations_.erase(allocation->pages);
}

void Arena::clear() {
  while (!allocations_.empty()) free(&allocations_.begin()->second);
}

Allocation* Arena::find(const char* address) {
  auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return address < allocation.pages + allocation.pages_size ? &allocation : nullptr;
}

}  // namespace sim
