// A stack and the registers to resume it with. Define SIM_PORTABLE_FIBERS to use ucontext on x86-64
// as elsewhere; it is several times slower, because each switch is a system call.
#pragma once

#include <stddef.h>

#if !defined(__x86_64__) || defined(SIM_PORTABLE_FIBERS)

#include <ucontext.h>

namespace sim {

class Fiber {
 public:
  // Makes the next switch to this fiber call `entry`, which must not return.
  void start(void (*entry)(), char* stack, size_t size) {
    getcontext(&context_);
    context_.uc_stack = {stack, 0, size};
    makecontext(&context_, entry, 0);
  }

  // Suspends the running code as this fiber, and resumes `next`.
  void switch_to(Fiber& next) { swapcontext(&context_, &next.context_); }

 private:
  ucontext_t context_;
};

}  // namespace sim

#else

extern "C" [[gnu::visibility("hidden")]] void sim_switch_stack(void*** save, void** load);

namespace sim {

class Fiber {
 public:
  // Lays out the frame that sim_switch_stack pops: six registers and an address to return to. Above
  // that lies a null return address for `entry`, which also aligns the stack as a call would.
  void start(void (*entry)(), char* stack, size_t size) {
    top_ = reinterpret_cast<void**>(stack + size) - 8;
    top_[6] = reinterpret_cast<void*>(entry);
    top_[7] = nullptr;
  }

  void switch_to(Fiber& next) { sim_switch_stack(&top_, next.top_); }

 private:
  void** top_;
};

}  // namespace sim

#endif
