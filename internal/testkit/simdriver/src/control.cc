// The one entry point that a real driver lacks. The Go package simctl describes its requests.
#include <stdio.h>

#include <sstream>
#include <utility>

#include "driver.h"
#include "stream.h"

namespace sim {
namespace {

bool is_driver_call(const std::string& name) {
#define X(symbol, ...) name == #symbol ||
  return CU_CALLS(X) false;
#undef X
}

// Sets `setting` to the next word of the request, and replies with its old value.
template <class T>
void exchange(T& setting, std::istream& request, std::ostream& reply) {
  reply << setting;
  request >> setting;
}

bool serve(std::istream& request, std::ostream& reply) {
  std::string verb;
  request >> verb;
  if (verb == "memory") {
    exchange(driver.memory_size, request, reply);
  } else if (verb == "version") {
    exchange(driver.version, request, reply);
  } else if (verb == "seed") {
    exchange(driver.seed, request, reply);
    driver.random = Random(driver.seed);
  } else if (verb == "launches") {
    std::string kernel;
    request >> kernel;
    reply << driver.launches_by_kernel[kernel];
  } else if (verb == "fail") {
    PlannedFailure failure;
    request >> failure.symbol >> failure.countdown >> failure.result;
    if (failure.symbol == "*") failure.symbol.clear();
    if (!failure.symbol.empty() && !is_driver_call(failure.symbol)) return false;
    driver.failure = failure;
  } else if (verb == "cancel-failure") {
    reply << std::exchange(driver.failure, {}).countdown;
  } else if (verb == "clear-fault") {
    if (std::exchange(driver.fault, kSuccess)) drop_queued_work();
  } else if (verb == "report") {
    reply << std::exchange(driver.last_report, {});
  } else if (verb == "sanitized") {
#ifdef __SANITIZE_ADDRESS__
    reply << "yes";
#endif
  } else if (verb == "counters") {
#define X(name) reply << #name " " << driver.counters.name << "\n";
    SIM_COUNTERS(X)
#undef X
  } else {
    return false;
  }
  return !request.fail();
}

}  // namespace
}  // namespace sim

// Returns whether the request made sense.
extern "C" [[gnu::visibility("default")]] bool cleave_sim_control(const char* request, char* reply, size_t size) {
  std::lock_guard lock(sim::driver.mutex);
  std::istringstream in(request);
  std::ostringstream out;
  bool understood = sim::serve(in, out);
  snprintf(reply, size, "%s", out.str().c_str());
  return understood;
}
