#pragma once

namespace sim {

// While one of these lives, the calling thread runs kernels and the driver handles its signals: the
// first touch of a device allocation opens it, and any other fault abandons the block. The signals
// of other threads go to the program's own handlers.
//
// Opening on demand keeps the cost of a wait apart from the number of allocations. Under gdb, say
// `handle SIGSEGV nostop noprint` and break on abandon_block.
class KernelSignals {
 public:
  KernelSignals();
  ~KernelSignals();
  KernelSignals(const KernelSignals&) = delete;
  KernelSignals& operator=(const KernelSignals&) = delete;
};

}  // namespace sim
