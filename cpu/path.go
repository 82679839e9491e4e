package cpu

import (
	"slices"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
)

// A Path is an instruction set for which there are kernels.
type Path string

// The paths. A build with -tags purego has only the last.
const (
	AVX512 Path = "avx512"
	AVX2   Path = "avx2"
	PureGo Path = "go"
)

// Paths returns the paths that this processor and build can run, widest first.
func Paths() []Path {
	return slices.DeleteFunc([]Path{AVX512, AVX2, PureGo}, func(p Path) bool { return p.kernels() == nil })
}

func (p Path) kernels() *kernel.Set {
	switch p {
	case AVX512:
		return kernel.AVX512()
	case AVX2:
		return kernel.AVX2()
	case PureGo:
		return new(kernel.Set)
	default:
		return nil
	}
}
