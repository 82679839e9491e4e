// Work runs as late as CUDA allows: when the host waits for it, and then only the work that the
// wait covers. A missing wait therefore gives a wrong answer every time.
#pragma once

#include <functional>

#include "driver.h"

namespace sim {

// A failure of the work becomes the context's sticky fault.
Result enqueue(CUstream stream, std::function<Result()> work);

Result wait_for_default_stream();

void drop_queued_work();

}  // namespace sim
