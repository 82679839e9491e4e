// Package cmdinput has what the commands ask of a dataset.Input beyond its public methods.
package cmdinput

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// An Input is what [Of] finds within a dataset.Input.
type Input interface {
	// Sample shows a new sampler the keys of every row, and leaves the input ready to be read again.
	Sample(context.Context, shuffle.SamplerOptions) (*shuffle.Sampler, error)
	// CheckScheme fails if a split into the input's own format could not bind the scheme.
	CheckScheme(context.Context, scheme.Scheme) error
	// CheckOutput fails if a split would refuse the folder, which is worth knowing before a long input is sampled.
	CheckOutput(dir string, overwrite bool) error
	// AllocateFrom changes where an input that was opened for a split gets its buffers, within the same budget.
	AllocateFrom(memory.Allocator)
	// Progress returns the fraction that the current pass has read, which for a pipe is not known. Any goroutine may ask.
	Progress() (fraction float64, known bool)
	// Report returns the one that the input's splits fill in.
	Report() *Report
}

// A Report is what a split tells beyond its manifest. Only the counts may be read before the split has ended.
type Report struct {
	Read, Written atomic.Int64 // rows
	Plan          *scheme.Plan
	Converted     []arrow.Field // the keys that were converted, as they were placed
}

// A Handle lets dataset.Input, which embeds it, carry an [Input] without showing it.
type Handle struct{ input Input }

// HandleOf returns one for in.
func HandleOf(in Input) Handle { return Handle{in} }

func (h Handle) open() Input { return h.input }

// Of returns the one within a dataset.Input.
func Of(public interface{ open() Input }) Input { return public.open() }
