// Device memory is closed to the host: its pages are accessible only from when queued work first
// touches them until the wait that ran the work returns.
#pragma once

#include "codes.h"

namespace sim {

// Opens the device allocation at `address`, and returns false if there is no closed one there.
bool open_device_memory(const void* address);

void close_device_memory();

// Fails if the kernel that just ran wrote beside an allocation.
Result check_device_canaries(const char* kernel);

}  // namespace sim
