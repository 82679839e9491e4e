// Package kernels holds cleave's CUDA kernels: their sources, and the PTX that package gpu loads. README.md, in this
// folder, says how they fit together.
package kernels

import _ "embed" // for PTX

// PTX is cleave.cu, compiled for compute capability 7.5 and newer.
//
//go:embed cleave.ptx
var PTX string
