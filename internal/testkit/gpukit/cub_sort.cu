// A baseline for the GPU kit: CUB's radix sort over just the bits of the ids, and then a gather for each column.
// gpubench/resident.go says what it is given. Nothing is allocated while it is timed.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cub/cub.cuh>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

constexpr int kThreads = 256, kNotInstalled = 77;

[[noreturn]] void fail(const std::string& why, int status = 1) {
  fprintf(stderr, "cub-sort: %s\n", why.c_str());
  exit(status);
}

void check(cudaError_t error) {
  if (error != cudaSuccess) fail(cudaGetErrorString(error));
}

template <class T>
T* allocate(size_t count) {
  T* memory;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

std::vector<char> read_file(const std::string& path) {
  std::vector<char> data(std::filesystem::file_size(path));
  if (!std::ifstream(path, std::ios::binary).read(data.data(), data.size())) fail("cannot read " + path);
  return data;
}

// A file on the device, and room for it once it is partitioned.
struct Buffer {
  std::string path;
  size_t size = 0;
  char *in = nullptr, *out = nullptr;

  explicit Buffer(std::string file) : path(std::move(file)) {
    if (!std::filesystem::exists(path)) return;
    std::vector<char> data = read_file(path);
    size = data.size(), in = allocate<char>(size), out = allocate<char>(size);
    check(cudaMemcpy(in, data.data(), size, cudaMemcpyHostToDevice));
  }

  void verify() const {
    if (!in) return;
    std::vector<char> got(size);
    check(cudaMemcpy(got.data(), out, size, cudaMemcpyDeviceToHost));
    if (got != read_file(path + ".want")) fail("the result differs from " + path + ".want");
  }
};

struct Column {
  Buffer values, offsets;
};

// The default hash of one int64 key, with seed 0.
__global__ void route(const uint64_t* keys, int rows, uint32_t partitions, uint8_t* ids, uint32_t* order) {
  int row = blockIdx.x * kThreads + threadIdx.x;
  if (row >= rows) return;
  uint64_t key = keys[row];
  uint32_t h = 0;
  for (int shift = 0; shift < 64; shift += 32) {
    uint32_t block = static_cast<uint32_t>(key >> shift) * 0xCC9E2D51;
    h ^= __funnelshift_l(block, block, 15) * 0x1B873593;
    h = __funnelshift_l(h, h, 13) * 5 + 0xE6546B64;
  }
  h ^= sizeof key;
  h = (h ^ h >> 16) * 0x85EBCA6B;
  h = (h ^ h >> 13) * 0xC2B2AE35;
  ids[row] = __umulhi(h ^ h >> 16, partitions);
  order[row] = row;
}

template <class T>
__global__ void gather(const char* in, const uint32_t* order, int rows, char* out) {
  int row = blockIdx.x * kThreads + threadIdx.x;
  if (row < rows) reinterpret_cast<T*>(out)[row] = reinterpret_cast<const T*>(in)[order[row]];
}

// Keeps each string's start, and leaves its size where the sum will put its offset.
__global__ void gather_strings(const int* offsets, const uint32_t* order, int rows, int* starts, int* sizes) {
  int row = blockIdx.x * kThreads + threadIdx.x;
  if (row == rows) sizes[row] = 0;
  if (row >= rows) return;
  int start = offsets[order[row]];
  starts[row] = start, sizes[row] = offsets[order[row] + 1] - start;
}

struct StringAt {
  char* bytes;
  const int* starts;
  __host__ __device__ char* operator()(int row) const { return bytes + starts[row]; }
};

struct SizeAt {
  const int* offsets;
  __host__ __device__ uint32_t operator()(int row) const { return offsets[row + 1] - offsets[row]; }
};

template <class Function>
auto by_row(Function function) {
  return thrust::make_transform_iterator(thrust::make_counting_iterator(0), function);
}

class Partitioner {
 public:
  Partitioner(int rows, int partitions) : rows_(rows), partitions_(partitions) {}

  void run(const std::vector<Column>& columns) {
    route<<<blocks_, kThreads>>>(reinterpret_cast<uint64_t*>(columns[0].values.in), rows_, partitions_, ids_, numbers_);
    int bits = 32 - __builtin_clz(partitions_ - 1);
    with_scratch([&](void* scratch, size_t& size) {
      return cub::DeviceRadixSort::SortPairs(scratch, size, ids_, sorted_ids_, numbers_, order_, rows_, 0, bits);
    });
    for (const Column& column : columns) column.offsets.in ? move_strings(column) : move_fixed(column.values);
    check(cudaGetLastError());
    check(cudaStreamSynchronize(nullptr));
  }

 private:
  // The scratch memory grows during the first run.
  template <class Call>
  void with_scratch(Call call) {
    size_t size = 0;
    check(call(nullptr, size));
    if (size > scratch_size_) {
      check(cudaFree(scratch_));
      scratch_ = allocate<char>(scratch_size_ = size);
    }
    check(call(scratch_, size));
  }

  void move_fixed(const Buffer& values) {
    size_t width = values.size / rows_;
    if (width != 4 && width != 8 && width != 16) fail("no gather for the width of " + values.path);
    auto kernel = width == 4 ? gather<uint32_t> : width == 8 ? gather<uint64_t> : gather<uint4>;
    kernel<<<blocks_, kThreads>>>(values.in, order_, rows_, values.out);
  }

  void move_strings(const Column& column) {
    int* offsets = reinterpret_cast<int*>(column.offsets.out);
    gather_strings<<<blocks_, kThreads>>>(reinterpret_cast<int*>(column.offsets.in), order_, rows_, starts_, offsets);
    with_scratch([&](void* scratch, size_t& size) {
      return cub::DeviceScan::ExclusiveSum(scratch, size, offsets, offsets, rows_ + 1);
    });
    with_scratch([&](void* scratch, size_t& size) {
      return cub::DeviceMemcpy::Batched(scratch, size, by_row(StringAt{column.values.in, starts_}),
                                        by_row(StringAt{column.values.out, offsets}), by_row(SizeAt{offsets}), rows_);
    });
  }

  int rows_, partitions_, blocks_ = rows_ / kThreads + 1;
  uint8_t *ids_ = allocate<uint8_t>(rows_), *sorted_ids_ = allocate<uint8_t>(rows_);
  uint32_t *numbers_ = allocate<uint32_t>(rows_), *order_ = allocate<uint32_t>(rows_);
  int* starts_ = allocate<int>(rows_);
  char* scratch_ = nullptr;
  size_t scratch_size_ = 0;
};

int main(int argc, char** argv) {
  int partitions = argc == 3 ? atoi(argv[1]) : 0;
  if (partitions < 2 || partitions > 256) fail("usage: cub-sort PARTITIONS FOLDER, with 2 to 256 partitions");
  if (cudaError_t error = cudaFree(nullptr)) fail(cudaGetErrorString(error), kNotInstalled);

  const std::string folder = std::string(argv[2]) + "/";
  std::vector<Column> columns;
  for (std::string name; std::filesystem::exists((name = folder + std::to_string(columns.size())) + ".values");) {
    columns.push_back({Buffer(name + ".values"), Buffer(name + ".offsets")});
  }
  Partitioner partitioner(std::filesystem::file_size(folder + "ids") / sizeof(uint32_t), partitions);
  partitioner.run(columns);
  for (const Column& column : columns) column.values.verify(), column.offsets.verify();

  std::vector<double> times(21);
  for (double& time : times) {
    auto start = std::chrono::steady_clock::now();
    partitioner.run(columns);
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  printf("%.9f\n", times[times.size() / 2]);
}
