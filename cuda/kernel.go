package cuda

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cleave-go/cleave/internal/driver"
)

const funcAttrMaxDynamicShared = 8

func (*device) LoadModule(ptx string) (driver.Module, error) {
	const logSize = 8 << 10
	f := frame{data: nulTerminated(ptx), log: make([]byte, logSize)}
	if err := f.call("cuModuleLoadDataEx", logSize); err != nil {
		if log := strings.TrimSpace(beforeNul(f.log)); log != "" {
			return 0, fmt.Errorf("%w: %s", err, log)
		}
		return 0, err
	}
	return driver.Module(f.out[0]), nil
}

func (*device) UnloadModule(m driver.Module) error { return call("cuModuleUnload", uint64(m)) }

func (*device) Kernel(m driver.Module, name string) (driver.Kernel, error) {
	f := frame{data: nulTerminated(name)}
	if err := f.call("cuModuleGetFunction", uint64(m)); err != nil {
		return driver.Kernel{}, fmt.Errorf("%w: kernel %s", err, name)
	}
	return driver.Kernel{Function: f.out[0], Name: name}, nil
}

func (*device) AllowDynamicShared(k driver.Kernel, size int) error {
	err := checkInt32(size)
	if err == nil {
		err = call("cuFuncSetAttribute", k.Function, funcAttrMaxDynamicShared, uint64(size))
	}
	if err != nil {
		return fmt.Errorf("%w: kernel %s with %d bytes of shared memory", err, k.Name, size)
	}
	return nil
}

func (*device) Launch(s Stream, k driver.Kernel, config driver.LaunchConfig, args []byte) error {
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
		return fmt.Errorf("cuda: %w", explain(driver.ErrInvalidValue))
	}
	return nil
}
