// The state that the parts of the test driver share, and the gate through which every call enters.
//
// One lock guards the whole driver, and queued work runs under it on the thread that waits.
#pragma once

#include <stdint.h>

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "../../../../cuda/abi.h"
#include "codes.h"
#include "random.h"

// The driver exports the calls of the binding, with its signatures, and a few that the adapters' tests make.
#define IN(i, T) T
#define OUT(i, T) T*
#define WITH(T, ...) T
#define NONE
#define X(symbol, ...) extern "C" [[gnu::visibility("default")]] cu_enum symbol(__VA_ARGS__);
CU_CALLS(X)
X(cuCtxCreate_v2, CUcontext*, unsigned, CUdevice)
X(cuCtxDestroy_v2, CUcontext)
X(cuCtxSetCurrent, CUcontext)
X(cuMemcpyHtoD_v2, CUdeviceptr, const void*, size_t)
X(cuMemcpyDtoH_v2, void*, CUdeviceptr, size_t)
#undef X
#undef NONE
#undef WITH
#undef OUT
#undef IN

namespace sim {

// The device has the limits of compute capability 7.5, the least that the kernels are built for.
constexpr unsigned kMaxBlockThreads = 1024;
constexpr size_t kSharedPerBlock = 48 << 10;

// simctl.Counters describes these.
#define SIM_COUNTERS(X)      \
  X(live_device_allocations) \
  X(live_device_bytes)       \
  X(live_pinned_allocations) \
  X(live_streams)            \
  X(live_events)             \
  X(live_modules)            \
  X(queued)                  \
  X(calls)                   \
  X(device_allocations)      \
  X(launches)                \
  X(host_waits)              \
  X(uploads)                 \
  X(upload_bytes)            \
  X(downloads)               \
  X(download_bytes)          \
  X(device_copies)           \
  X(fills)

struct Counters {
#define X(name) int64_t name = 0;
  SIM_COUNTERS(X)
#undef X
};

// A call that a test has asked to fail.
struct PlannedFailure {
  std::string symbol;     // empty for any
  int64_t countdown = 0;  // matching calls to go, the failing one included
  unsigned result = kSuccess;
};

struct Driver {
  Driver();

  std::mutex mutex;
  bool initialized = false;
  std::multiset<CUcontext> contexts;  // the live ones; the primary one is here once for each user
  Result fault = kSuccess;            // sticky: every later call in any context returns it
  std::string last_report;
  Counters counters;
  std::map<std::string, int64_t> launches_by_kernel;

  // What tests can set.
  uint64_t seed;
  Random random;
  size_t memory_size;
  const size_t shared_opt_in;
  int version = kDriverVersion;
  PlannedFailure failure;
};

extern Driver driver;

struct ContextStack {
  CUcontext entries[8];
  size_t depth;

  CUcontext current() const { return depth > 0 ? entries[depth - 1] : nullptr; }
};

// The default TLS model crashes GCC 12's leak checker in a library that was loaded by dlopen.
[[gnu::tls_model("initial-exec")]] inline thread_local ContextStack context_stack;

// Says on standard error why something fails, and returns `result`.
[[gnu::format(printf, 2, 3)]] Result report(Result result, const char* format, ...);

enum class Needs { kNothing, kInit, kContext };

// Returns the reason why a call cannot go ahead, if there is one.
unsigned admit(const char* symbol, Needs needs);

// The first statement of every driver call.
#define SIM_ENTER(needs)                   \
  std::lock_guard lock(sim::driver.mutex); \
  if (unsigned refusal = sim::admit(__func__, sim::Needs::needs)) return refusal

// The live objects of one kind. A handle is never reused, so a stale one is always noticed.
template <class Handle, class T>
class Handles {
 public:
  Handle add(std::shared_ptr<T> object) {
    auto handle = reinterpret_cast<Handle>(next_ += 16);
    objects_[handle] = std::move(object);
    return handle;
  }

  std::shared_ptr<T> find(Handle handle) const {
    auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  bool remove(Handle handle) { return objects_.erase(handle); }
  void clear() { objects_.clear(); }
  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  std::map<Handle, std::shared_ptr<T>> objects_;
  uintptr_t next_ = 0;
};

// Each part drops what it holds when the last context goes. The counters stay as they
// are, so that closing a device cannot hide a leak.
void reset_memory();
void reset_streams();
void reset_modules();

}  // namespace sim
