// Package simdriver holds the C++ sources of the test driver, and the tests that show what it
// catches. It has no Go API: tests steer the driver through package simctl.
//
// The test driver is a libcuda.so.1 that runs the kernels' own source on the CPU, so that the
// binding, the host code and the kernels' logic are all tested without a GPU. It is built to be less
// forgiving than a GPU, and says nothing about speed.
//
//	make sim
//	CLEAVE_TEST_DEVICE=sim LD_LIBRARY_PATH=$PWD/build/sim go test -count=1 ./...
//
//	make sim-asan
//	CLEAVE_TEST_DEVICE=sim LD_LIBRARY_PATH=$PWD/build/sim-asan go test -count=1 -asan ./...
//
// It reads three environment variables: CLEAVE_SIM_SEED (1 by default) decides the order of blocks,
// warps and lanes and the garbage in memory, CLEAVE_SIM_MEMORY is the device's memory in bytes (4 GiB
// by default), and CLEAVE_SIM_SHARED is the shared memory that a block can opt in to (64 KiB). It
// explains on standard error each misuse and fault that it finds.
//
// Only the sanitizer build is sure to catch a misaligned access, a read just outside an allocation
// or an overrun of a __shared__ array (outside templates and inline functions), and it ends the
// process when it does. Neither build checks nvcc's output, memory ordering, or that a pointer given
// to a kernel is not to ordinary host memory.
//
// To write a kernel, read kernel.h. To read the driver, start with src/driver.h, then stream.h,
// block.h and arena.h.
package simdriver
