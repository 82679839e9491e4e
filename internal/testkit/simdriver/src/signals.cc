#include "signals.h"

#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include <atomic>
#include <optional>

#include "block.h"
#include "memory.h"

namespace sim {
namespace {

constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGFPE};

struct sigaction program_actions[NSIG];
std::atomic<pthread_t> kernel_thread;
std::optional<sigset_t> mask_to_restore;  // set when the handler is left without returning

void pass_to_program(int number, siginfo_t* info, void* context) {
  const struct sigaction& action = program_actions[number];
  if (action.sa_flags & SA_SIGINFO) {
    action.sa_sigaction(number, info, context);
  } else {
    sigaction(number, &action, nullptr);  // the instruction runs again, and faults into that action
  }
}

// These signals come from kernel code, which holds no lock of the C library, so this may allocate and print.
void handle(int number, siginfo_t* info, void* context) {
  if (!pthread_equal(pthread_self(), kernel_thread)) return pass_to_program(number, info, context);
  if (number == SIGSEGV && open_device_memory(info->si_addr)) return;

  mask_to_restore = static_cast<ucontext_t*>(context)->uc_sigmask;
  if (number == SIGFPE) {
    abandon_block(kLaunchFailed, "integer division by zero or overflow");
  } else if (number == SIGBUS || info->si_code == SI_KERNEL) {
    // x86-64 gives no address for either of these.
    abandon_block(kMisalignedAddress, "a misaligned wide access, or an address made of garbage");
  } else {
    abandon_block(kIllegalAddress, "illegal access at %p", info->si_addr);
  }
}

}  // namespace

KernelSignals::KernelSignals() {
  kernel_thread = pthread_self();
  struct sigaction action = {};
  action.sa_sigaction = handle;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;  // Go's handlers need their stack, and every signal blocked
  sigfillset(&action.sa_mask);
  for (int number : kSignals) {
    sigaction(number, nullptr, &program_actions[number]);  // first, since another thread may fault at once
    sigaction(number, &action, nullptr);
  }
}

KernelSignals::~KernelSignals() {
  for (int number : kSignals) sigaction(number, &program_actions[number], nullptr);
  if (mask_to_restore) pthread_sigmask(SIG_SETMASK, &*mask_to_restore, nullptr);
  mask_to_restore.reset();
  kernel_thread = pthread_t{};
}

}  // namespace sim
