// Turns the table in abi.h into the one C function through which Go calls the driver.
#pragma once

#include <stdint.h>

#include "abi.h"

#define X(symbol, ...) cu_index_##symbol,
enum { CU_CALLS(X) cu_call_count };
#undef X

static inline const char* cu_symbol(int index) {
#define X(symbol, ...) #symbol,
  static const char* const symbols[] = {CU_CALLS(X)};
#undef X
  return symbols[index];
}

#define IN(i, T) T
#define OUT(i, T) T*
#define WITH(T, ...) T
#define NONE void
#define X(symbol, ...) typedef cu_enum (*cu_type_##symbol)(__VA_ARGS__);
CU_CALLS(X)
#undef X
#undef NONE
#undef WITH
#undef OUT
#undef IN

// Calls `function`, the address of cu_symbol(index), with the arguments of a frame.
static inline cu_enum cu_dispatch(int index, uintptr_t function, uint64_t* in, uint64_t* out, uint8_t* data,
                                  uint8_t* log) {
#define IN(i, T) (T) in[i]
#define OUT(i, T) (T*)&out[i]
#define WITH(T, ...) (T)(__VA_ARGS__)
#define NONE
#define X(symbol, ...)    \
  case cu_index_##symbol: \
    return ((cu_type_##symbol)function)(__VA_ARGS__);
  switch (index) { CU_CALLS(X) }
#undef X
#undef NONE
#undef WITH
#undef OUT
#undef IN
  __builtin_trap();
}
