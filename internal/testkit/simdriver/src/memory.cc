// The calls that allocate, copy and set memory.
#include "memory.h"

#include <string.h>

#include <vector>

#include "arena.h"
#include "driver.h"
#include "stream.h"

namespace sim {
namespace {

Arena device_arena, pinned_arena;
std::vector<Allocation*> opened;

char* to_pointer(CUdeviceptr address) { return reinterpret_cast<char*>(address); }

void close(Allocation* allocation) {
  set_accessible(allocation->pages, allocation->pages_size, false);
  allocation->open = false;
}

// One end of a copy.
struct Range {
  Arena& arena;
  const void* begin;
  size_t size;

  bool allocated() const {
    auto* address = static_cast<const char*>(begin);
    Allocation* allocation = arena.find(address);
    return allocation && allocation->contents.holds(address, size);
  }

  Result report_unallocated(Result result, const char* symbol, const char* when) const {
    return report(result, "%s: %zu bytes at %p are not within one %s allocation%s", symbol, size, begin,
                  &arena == &device_arena ? "device" : "pinned", when);
  }
};

// Queues `write`, which touches `ranges`. They must be allocated both now and when it runs.
template <class Write>
Result enqueue_write(const char* symbol, CUstream stream, std::vector<Range> ranges, Write write) {
  for (const Range& range : ranges) {
    if (!range.allocated()) return range.report_unallocated(kInvalidValue, symbol, "");
  }
  return enqueue(stream, [=] {
    for (const Range& range : ranges) {
      if (!range.allocated()) return range.report_unallocated(kIllegalAddress, symbol, ": freed while queued");
      open_device_memory(range.begin);
    }
    write();
    return kSuccess;
  });
}

Allocation* find_to_free(Arena& arena, const void* address) {
  Allocation* allocation = arena.find(static_cast<const char*>(address));
  return allocation && allocation->contents.begin() == address ? allocation : nullptr;
}

}  // namespace

bool open_device_memory(const void* address) {
  Allocation* allocation = device_arena.find(static_cast<const char*>(address));
  if (!allocation || allocation->open || !set_accessible(allocation->pages, allocation->pages_size, true)) return false;
  allocation->open = true;
  opened.push_back(allocation);
  return true;
}

void close_device_memory() {
  for (Allocation* allocation : opened) close(allocation);
  opened.clear();
}

Result check_device_canaries(const char* kernel) {
  Result result = kSuccess;
  for (Allocation* allocation : opened) {
    const Fenced& contents = allocation->contents;
    if (contents.check_canaries()) continue;
    result = report(kIllegalAddress, "kernel %s wrote just outside the %zu bytes at %p", kernel, contents.size(),
                    contents.begin());
  }
  return result;
}

void reset_memory() {
  device_arena.clear();
  pinned_arena.clear();
}

}  // namespace sim

using namespace sim;

cu_enum cuMemGetInfo_v2(size_t* free, size_t* total) {
  SIM_ENTER(kContext);
  *total = driver.memory_size;
  *free = *total - std::min(*total, device_arena.used());
  return kSuccess;
}

cu_enum cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  SIM_ENTER(kContext);
  if (size == 0) return report(kInvalidValue, "%s of 0 bytes", __func__);
  if (size > driver.memory_size || device_arena.used() > driver.memory_size - size) return kOutOfMemory;
  Allocation* allocation = device_arena.allocate(size);
  if (!allocation) return kOutOfMemory;
  close(allocation);
  *address = reinterpret_cast<CUdeviceptr>(allocation->contents.begin());
  driver.counters.device_allocations++;
  driver.counters.live_device_allocations++;
  driver.counters.live_device_bytes += size;
  return kSuccess;
}

// NVIDIA says only that freeing "may" wait for queued work. Here it never does.
cu_enum cuMemFree_v2(CUdeviceptr address) {
  SIM_ENTER(kContext);
  Allocation* allocation = find_to_free(device_arena, to_pointer(address));
  if (!allocation) return report(kInvalidValue, "%s: %#llx is not a live allocation", __func__, address);
  driver.counters.live_device_allocations--;
  driver.counters.live_device_bytes -= allocation->contents.size();
  device_arena.free(allocation);
  return kSuccess;
}

cu_enum cuMemAllocHost_v2(void** address, size_t size) {
  SIM_ENTER(kContext);
  if (size == 0) return report(kInvalidValue, "%s of 0 bytes", __func__);
  Allocation* allocation = pinned_arena.allocate(size);
  if (!allocation) return kOutOfMemory;
  *address = allocation->contents.begin();
  driver.counters.live_pinned_allocations++;
  return kSuccess;
}

cu_enum cuMemFreeHost(void* address) {
  SIM_ENTER(kContext);
  Allocation* allocation = find_to_free(pinned_arena, address);
  if (!allocation) return report(kInvalidValue, "%s: %p is not a live allocation", __func__, address);
  bool intact = allocation->contents.check_canaries();
  driver.counters.live_pinned_allocations--;
  pinned_arena.free(allocation);
  return intact ? kSuccess : report(kIllegalAddress, "something wrote just outside the pinned memory at %p", address);
}

cu_enum cuMemcpyHtoDAsync_v2(CUdeviceptr device, const void* host, size_t size, CUstream stream) {
  SIM_ENTER(kContext);
  driver.counters.uploads++;
  driver.counters.upload_bytes += size;
  char* to = to_pointer(device);
  return enqueue_write(__func__, stream, {{device_arena, to, size}, {pinned_arena, host, size}},
                       [=] { memcpy(to, host, size); });
}

cu_enum cuMemcpyDtoHAsync_v2(void* host, CUdeviceptr device, size_t size, CUstream stream) {
  SIM_ENTER(kContext);
  driver.counters.downloads++;
  driver.counters.download_bytes += size;
  char* from = to_pointer(device);
  return enqueue_write(__func__, stream, {{pinned_arena, host, size}, {device_arena, from, size}},
                       [=] { memcpy(host, from, size); });
}

cu_enum cuMemcpyDtoDAsync_v2(CUdeviceptr destination, CUdeviceptr source, size_t size, CUstream stream) {
  SIM_ENTER(kContext);
  if (destination < source + size && source < destination + size) {
    return report(kInvalidValue, "%s: the ranges overlap", __func__);
  }
  driver.counters.device_copies++;
  char *to = to_pointer(destination), *from = to_pointer(source);
  return enqueue_write(__func__, stream, {{device_arena, to, size}, {device_arena, from, size}},
                       [=] { memcpy(to, from, size); });
}

cu_enum cuMemsetD8Async(CUdeviceptr device, unsigned char value, size_t size, CUstream stream) {
  SIM_ENTER(kContext);
  driver.counters.fills++;
  char* to = to_pointer(device);
  return enqueue_write(__func__, stream, {{device_arena, to, size}}, [=] { memset(to, value, size); });
}

// From pageable memory, this returns once the data is staged, which may be before it reaches the device.
cu_enum cuMemcpyHtoD_v2(CUdeviceptr device, const void* host, size_t size) {
  SIM_ENTER(kContext);
  char* to = to_pointer(device);
  std::string staged(static_cast<const char*>(host), size);
  return enqueue_write(__func__, nullptr, {{device_arena, to, size}}, [=] { staged.copy(to, size); });
}

cu_enum cuMemcpyDtoH_v2(void* host, CUdeviceptr device, size_t size) {
  SIM_ENTER(kContext);
  char* from = to_pointer(device);
  Result result = enqueue_write(__func__, nullptr, {{device_arena, from, size}}, [=] { memcpy(host, from, size); });
  return result ? result : wait_for_default_stream();
}
