package cuda

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"unsafe"
)

const funcAttrMaxDynamicShared = 8

// A Kernel is an entry point whose only parameter is a struct, passed by value and laid out as Args.
type Kernel[Args any] struct {
	function uint64
	name     string
}

// Lookup finds the kernel of m with the given name. Args may hold only numbers of a fixed size, such
// as [DevicePtr], and arrays and structs of them, so no Go pointer can reach the device.
func Lookup[Args any](m Module, name string) (Kernel[Args], error) {
	if t := reflect.TypeFor[Args](); t.Kind() != reflect.Struct || !isPlainData(t) {
		return Kernel[Args]{}, fmt.Errorf("cuda: kernel %s: %v is not a struct of fixed-size numbers: %w",
			name, t, ErrInvalidValue)
	}
	f := frame{data: nulTerminated(name)}
	if err := f.call("cuModuleGetFunction", uint64(m)); err != nil {
		return Kernel[Args]{}, fmt.Errorf("%w: kernel %s", err, name)
	}
	return Kernel[Args]{function: f.out[0], name: name}, nil
}

func isPlainData(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Bool, reflect.Float32, reflect.Float64,
		reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return true
	case reflect.Array:
		return isPlainData(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isPlainData(field.Type) {
				return false
			}
		}
		return true
	default:
		return false
	}
}

// AllowDynamicShared sets the most dynamic shared memory that a launch may ask for. A block needs
// this before its static and dynamic shared memory together exceed [Properties.SharedPerBlock].
func (k Kernel[Args]) AllowDynamicShared(size int) error {
	if !fitInt32(size) {
		return fmt.Errorf("cuda: kernel %s: %d bytes of shared memory: %w", k.name, size, ErrInvalidValue)
	}
	if err := call("cuFuncSetAttribute", k.function, funcAttrMaxDynamicShared, uint64(size)); err != nil {
		return fmt.Errorf("%w: kernel %s with %d bytes of shared memory", err, k.name, size)
	}
	return nil
}

// A Dim is an extent in up to three dimensions. A Y or Z of zero means one.
type Dim struct{ X, Y, Z int }

// A LaunchConfig is the shape of a launch.
type LaunchConfig struct {
	Grid          Dim // in blocks
	Block         Dim // in threads
	DynamicShared int // in bytes, for each block
}

// Launch queues the kernel on s. The driver copies *args before Launch returns.
func (k Kernel[Args]) Launch(s Stream, config LaunchConfig, args *Args) error {
	grid, block := config.Grid, config.Block
	if !fitInt32(grid.X, grid.Y, grid.Z, block.X, block.Y, block.Z, config.DynamicShared) {
		return fmt.Errorf("cuda: kernel %s with %+v: %w", k.name, config, ErrInvalidValue)
	}
	f := frame{data: unsafe.Slice((*byte)(unsafe.Pointer(args)), unsafe.Sizeof(*args))}
	err := f.call("cuLaunchKernel", k.function,
		uint64(grid.X), uint64(cmp.Or(grid.Y, 1)), uint64(cmp.Or(grid.Z, 1)),
		uint64(block.X), uint64(cmp.Or(block.Y, 1)), uint64(cmp.Or(block.Z, 1)),
		uint64(config.DynamicShared), uint64(s), uint64(len(f.data)))
	if err != nil {
		return fmt.Errorf("%w: kernel %s with %+v", err, k.name, config)
	}
	return nil
}

// fitInt32 reports whether the sizes survive the driver's 32-bit parameters.
func fitInt32(sizes ...int) bool {
	for _, size := range sizes {
		if size < 0 || size > math.MaxInt32 {
			return false
		}
	}
	return true
}
