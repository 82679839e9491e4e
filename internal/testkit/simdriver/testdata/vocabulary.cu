// Uses each word of kernel.h, so that a test can compare it with its definition, on the test driver
// and on a GPU. `make test-ptx` compiles it.
#include <stdint.h>

constexpr unsigned kAllLanes = ~0u;

struct Args {
  const uint32_t* in;  // a word for each thread
  uint32_t* out;       // rows of a word for each thread, in the order of vocabulary_test.go
};

__device__ inline uint32_t fold(unsigned long long x) { return uint32_t(x) + 3 * uint32_t(x >> 32); }

extern "C" __global__ void vocabulary(Args args) {
  const unsigned t = threadIdx.x, lane = t % warpSize;
  const uint32_t x = __ldg(args.in + t), y = args.in[t ^ 1];
  const unsigned long long wide = static_cast<unsigned long long>(y) << 32 | x;
  uint32_t* out = args.out + t;
  auto put = [&](uint32_t result) {
    *out = result;
    out += blockDim.x;
  };

  put(__syncthreads_count(x & 1));
  put(__syncthreads_or(t == 40) != 0);
  put(__syncthreads_and(t != 40) != 0);

  put(__ballot_sync(kAllLanes, x & 4));
  put(__ballot_sync(lane < 16 ? 0x0000ffff : 0xffff0000, x & 4));
  put(__any_sync(kAllLanes, t == 40) != 0);
  put(__all_sync(kAllLanes, t != 40) != 0);
  put(__match_any_sync(kAllLanes, x % 5));
  put(__match_any_sync(kAllLanes, wide >> 62 << 62));
  put(__shfl_sync(kAllLanes, x, y % 32));
  put(__shfl_sync(kAllLanes, x, 11, 8));
  put(__shfl_up_sync(kAllLanes, x, 3));
  put(__shfl_up_sync(kAllLanes, x, 3, 8));
  put(__shfl_down_sync(kAllLanes, x, 3, 16));
  put(fold(__shfl_down_sync(kAllLanes, wide, 5)));
  put(fold(__shfl_xor_sync(kAllLanes, wide, 9)));

  put(__popc(x));
  put(__popcll(wide));
  put(__ffs(x));
  put(__ffsll(wide));
  put(__clz(x));
  put(__clzll(wide));
  put(__brev(x));
  put(__byte_perm(x, y, 0x1742));
  put(__funnelshift_l(x, y, t));
  put(__funnelshift_r(x, y, t));
  put(__umulhi(x, y));
  put(fold(__umul64hi(wide, ~wide)));
  put(min(x, y));
  put(max(int(x), int(y)));
  put(__float_as_uint(-__uint_as_float(x >> 2)));
  put(fold(__double_as_longlong(-__longlong_as_double(wide >> 2))));
  put(reinterpret_cast<const uint4*>(args.in)[t / 4].z);

  __shared__ uint32_t sum, any, least, most, winner, winners;
  if (t == 0) sum = any = most = winner = winners = 0, least = ~0u;
  __syncthreads();
  atomicAdd(&sum, x);
  atomicOr(&any, 1u << x % 7);
  atomicMin(&least, x | 1);
  atomicMax(&most, x >> 1);
  if (atomicCAS(&winner, 0u, t + 1) == 0) atomicAdd(&winners, 1u);
  __syncthreads();
  put(sum);
  put(any);
  put(least);
  put(most);
  put(winners);

  put(0);
  if (lane >= 20) return;
  *(out - blockDim.x) = __ballot_sync(kAllLanes, true);
}
