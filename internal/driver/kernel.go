package driver

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Module is a CUmodule: PTX that the driver has compiled for the device.
type Module uintptr

// A Kernel is an entry point of a module.
type Kernel struct {
	Function uint64 // a CUfunction
	Name     string
}

// A LaunchConfig is the shape of a launch.
type LaunchConfig struct {
	Grid          Dim // in blocks
	Block         Dim // in threads
	DynamicShared int // in bytes, for each block
}

// A Dim is an extent in up to three dimensions. A Y or Z of zero means one.
type Dim struct{ X, Y, Z int }

const funcAttrMaxDynamicShared = 8

// LoadModule compiles PTX. An error includes the compiler's log.
func (*Device) LoadModule(ptx string) (Module, error) {
	const logSize = 8 << 10
	f := frame{data: nulTerminated(ptx), log: make([]byte, logSize)}
	if err := f.call("cuModuleLoadDataEx", logSize); err != nil {
		if log := strings.TrimSpace(beforeNul(f.log)); log != "" {
			return 0, fmt.Errorf("%w: %s", err, log)
		}
		return 0, err
	}
	return Module(f.out[0]), nil
}

// UnloadModule is for a module none of whose kernels is still queued.
func (*Device) UnloadModule(m Module) error { return call("cuModuleUnload", uint64(m)) }

// Kernel finds an entry point.
func (*Device) Kernel(m Module, name string) (Kernel, error) {
	f := frame{data: nulTerminated(name)}
	if err := f.call("cuModuleGetFunction", uint64(m)); err != nil {
		return Kernel{}, fmt.Errorf("%w: kernel %s", err, name)
	}
	return Kernel{Function: f.out[0], Name: name}, nil
}

// AllowDynamicShared sets the most dynamic shared memory that a launch may ask for. A block needs this before its
// static and dynamic shared memory together exceed [Properties.SharedPerBlock].
func (*Device) AllowDynamicShared(k Kernel, size int) error {
	err := checkInt32(size)
	if err == nil {
		err = call("cuFuncSetAttribute", k.Function, funcAttrMaxDynamicShared, uint64(size))
	}
	if err != nil {
		return fmt.Errorf("%w: kernel %s with %d bytes of shared memory", err, k.Name, size)
	}
	return nil
}

// Launch queues a kernel whose only parameter is a struct. The driver copies its bytes before Launch returns.
func (*Device) Launch(s Stream, k Kernel, config LaunchConfig, args []byte) error {
	grid, block := config.Grid, config.Block
	err := checkInt32(grid.X, grid.Y, grid.Z, block.X, block.Y, block.Z, config.DynamicShared)
	if err == nil {
		f := frame{data: args}
		err = f.call("cuLaunchKernel", k.Function,
			uint64(grid.X), uint64(cmp.Or(grid.Y, 1)), uint64(cmp.Or(grid.Z, 1)),
			uint64(block.X), uint64(cmp.Or(block.Y, 1)), uint64(cmp.Or(block.Z, 1)),
			uint64(config.DynamicShared), uint64(s), uint64(len(args)))
	}
	if err != nil {
		return fmt.Errorf("%w: kernel %s with %+v", err, k.Name, config)
	}
	return nil
}

// checkInt32 refuses sizes that would not survive the driver's 32-bit parameters.
func checkInt32(sizes ...int) error {
	if slices.Min(sizes) < 0 || slices.Max(sizes) > math.MaxInt32 {
		return fmt.Errorf("cuda: %w", explain(ErrInvalidValue))
	}
	return nil
}
