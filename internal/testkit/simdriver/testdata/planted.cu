// Kernels with a planted fault, which `faulty` switches on. `make test-ptx` compiles them.
// Each runs as one block of kThreads, and when correct reverses the kThreads words of `in` into `out`.
#include <stdint.h>

#ifdef __CUDACC__
extern __shared__ __align__(16) unsigned char dynamic_shared[];
#endif

constexpr unsigned kThreads = 100;  // the last warp is partial, and the words stop short of a guard page
constexpr unsigned kAllLanes = ~0u;

struct Args {
  const uint32_t* in;
  uint32_t* out;
  uint32_t faulty;
};

#define PLANTED(name) extern "C" __global__ void __launch_bounds__(kThreads) name(Args args)

__device__ inline unsigned mirror() { return kThreads - 1 - threadIdx.x; }
__device__ inline void reverse(const Args& args) { args.out[threadIdx.x] = args.in[mirror()]; }

PLANTED(missing_barrier) {
  __shared__ uint32_t staged[kThreads];
  staged[threadIdx.x] = args.in[threadIdx.x];
  if (!args.faulty) __syncthreads();
  args.out[threadIdx.x] = staged[mirror()];
}

PLANTED(missing_syncwarp) {
  __shared__ uint32_t staged[kThreads];
  staged[threadIdx.x ^ 1] = args.in[mirror() ^ 1];
  if (!args.faulty) __syncwarp();
  args.out[threadIdx.x] = staged[threadIdx.x];
}

template <class T>
__device__ T* shared_in_template() {
  __shared__ T words[kThreads];
  return words;
}

__device__ inline void reverse_by_adding(const Args& args, uint32_t* sums) {
  if (!args.faulty) sums[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&sums[mirror()], args.in[threadIdx.x]);
  __syncthreads();
  args.out[threadIdx.x] = sums[threadIdx.x];
  sums[threadIdx.x] = 0;  // which the next block must not find
}

PLANTED(unset_static_shared) { reverse_by_adding(args, shared_in_template<uint32_t>()); }
PLANTED(unset_dynamic_shared) { reverse_by_adding(args, reinterpret_cast<uint32_t*>(dynamic_shared)); }

PLANTED(unset_device_memory) {
  if (!args.faulty) args.out[threadIdx.x] = 0;
  atomicAdd(&args.out[threadIdx.x], args.in[mirror()]);
}

PLANTED(rank_by_atomics) {
  __shared__ uint32_t next;
  if (threadIdx.x == 0) next = 0;
  __syncthreads();
  args.out[args.faulty ? atomicAdd(&next, 1u) : threadIdx.x] = args.in[mirror()];
}

PLANTED(shuffle_from_outside_mask) {
  uint32_t word = args.in[mirror()];
  unsigned lane = threadIdx.x % 32;
  uint32_t neighbour = __shfl_xor_sync(args.faulty ? 1u << lane : 3u << (lane & ~1u), word, 1);
  args.out[threadIdx.x ^ 1] = neighbour;
}

PLANTED(write_one_past_end) { args.out[threadIdx.x + args.faulty] = args.in[mirror()]; }
PLANTED(write_one_before_start) { args.out[int(threadIdx.x) - int(args.faulty)] = args.in[mirror()]; }
PLANTED(read_one_past_end) { args.out[threadIdx.x] = args.in[mirror() + args.faulty]; }
PLANTED(read_far_past_end) { args.out[threadIdx.x] = args.in[mirror() + args.faulty * 128]; }

PLANTED(overrun_dynamic_shared) {
  uint32_t* staged = reinterpret_cast<uint32_t*>(dynamic_shared) + args.faulty;
  staged[threadIdx.x] = args.in[mirror()];
  __syncthreads();
  args.out[threadIdx.x] = staged[threadIdx.x];
}

PLANTED(overrun_static_shared) {
  __shared__ uint32_t staged[kThreads];
  uint32_t* volatile shifted = staged + args.faulty;
  shifted[threadIdx.x] = args.in[mirror()];
  __syncthreads();
  args.out[threadIdx.x] = shifted[threadIdx.x];
}

PLANTED(misaligned_load) {
  uint2 pair = *reinterpret_cast<const uint2*>(args.in + (mirror() & ~1u) + (threadIdx.x > 1 ? args.faulty : 0));
  args.out[threadIdx.x] = mirror() % 2 ? pair.y : pair.x;
}

PLANTED(return_before_barrier) {
  reverse(args);
  if (args.faulty && threadIdx.x == 7) return;
  __syncthreads();
}

PLANTED(barrier_in_branch) {
  if (args.faulty && threadIdx.x < 32) {
    __syncthreads();
  } else {
    reverse(args);
    __syncthreads();
  }
}

PLANTED(vote_in_branch) {
  reverse(args);
  if (threadIdx.x % 2 == 0) __ballot_sync(args.faulty ? kAllLanes : 0x55555555, true);
  __syncthreads();
}

PLANTED(mask_without_caller) {
  reverse(args);
  __syncwarp(kAllLanes << args.faulty);
}

PLANTED(trap) {
  reverse(args);
  if (args.faulty) __trap();
}

// Not a fault: each block takes a ticket, which shows the order in which the blocks ran.
extern "C" __global__ void take_tickets(Args args) { args.out[1 + blockIdx.x] = atomicAdd(args.out, 1u); }
