#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace sim {
namespace {

uint64_t from_environment(const char* name, uint64_t otherwise) {
  const char* text = getenv(name);
  if (!text || !*text) return otherwise;
  char* end;
  uint64_t value = strtoull(text, &end, 0);
  if (*end) {
    fprintf(stderr, "simulated GPU: %s=%s is not a number\n", name, text);
    exit(2);
  }
  return value;
}

}  // namespace

Driver::Driver()
    : seed(from_environment("CLEAVE_SIM_SEED", 1)),
      random(seed),
      memory_size(from_environment("CLEAVE_SIM_MEMORY", size_t{4} << 30)),
      shared_opt_in(from_environment("CLEAVE_SIM_SHARED", 64 << 10)) {}

Driver driver;

Result report(Result result, const char* format, ...) {
  char text[512];
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  driver.last_report = text;
  fprintf(stderr, "simulated GPU (seed %lu): %s\n", driver.seed, text);
  return result;
}

unsigned admit(const char* symbol, Needs needs) {
  driver.counters.calls++;
  PlannedFailure& failure = driver.failure;
  bool matches = failure.symbol.empty() || failure.symbol == symbol;
  if (failure.countdown > 0 && matches && --failure.countdown == 0) return failure.result;

  if (needs == Needs::kNothing) return kSuccess;
  if (!driver.initialized) return report(kNotInitialized, "%s before cuInit", symbol);
  if (needs == Needs::kInit) return kSuccess;
  if (!context_stack.current()) return report(kInvalidContext, "%s with no current context", symbol);
  if (!driver.contexts.count(context_stack.current())) {
    return report(kContextDestroyed, "%s after the context was released", symbol);
  }
  return driver.fault;
}

}  // namespace sim
