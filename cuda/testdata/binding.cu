// Kernels for the binding's tests. `make test-ptx` compiles them.
#include <stdint.h>

#ifdef __CUDACC__
extern __shared__ __align__(16) unsigned char dynamic_shared[];
#endif

struct NumberArgs {
  uint32_t* out;
  uint32_t first;
};

// Numbers the threads of a three-dimensional launch from `first`.
extern "C" __global__ void number_threads(const __grid_constant__ NumberArgs args) {
  uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  uint32_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  uint32_t i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  args.out[i] = args.first + i;
}

struct ReverseArgs {
  uint32_t* words;
  uint32_t count;
};

// Reverses `words` in place, in one block, through dynamic shared memory.
extern "C" __global__ void __launch_bounds__(256) reverse_words(ReverseArgs args) {
  auto* staged = reinterpret_cast<uint32_t*>(dynamic_shared);
  for (uint32_t i = threadIdx.x; i < args.count; i += blockDim.x) staged[i] = args.words[i];
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < args.count; i += blockDim.x) args.words[i] = staged[args.count - 1 - i];
}
