// Package backend says what cleave's other packages need of the CPU and of the GPU. Packages cpu and gpu implement it,
// and so export little more than the function that opens one.
package backend

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// ErrClosed marks a call on an engine, a partitioner or a device that has been closed.
var ErrClosed = errors.New("cleave: closed")

// A Backend partitions batches, and leaves its results where they are. It is safe for concurrent
// use. A result that comes from a plan has no Plan yet, since only the caller knows the public one.
type Backend interface {
	// Route returns the partition of each row.
	Route(context.Context, *routing.Plan, *batch.Batch) (*batch.IDs, error)
	// Move orders the rows by their ids, stably.
	Move(context.Context, *batch.Batch, *batch.IDs) (*batch.Parts, error)
	// Partition is Route and Move in one, which is faster.
	Partition(context.Context, *routing.Plan, *batch.Batch) (*batch.Parts, error)
	// PartitionPacked is Partition with each partition packed.
	PartitionPacked(context.Context, *routing.Plan, *batch.Batch) (*batch.PackedParts, error)
}

// A Resident backend has memory of its own, and a machine for the vector operations of package reshape.
type Resident interface {
	Backend
	// Reshape is for [Reshape] to call.
	Reshape(ctx context.Context, inputs []*batch.Batch, work func(reshape.Machine) Releaser) error
}

// A Releaser holds memory until it is released.
type Releaser interface{ Release() }

// Reshape checks that the inputs are sound and in the memory of on, and gives work its machine. Work returns nil if the
// machine has failed, or if it makes nothing that needs releasing.
func Reshape[Result Releaser](
	ctx context.Context, on Resident, inputs []*batch.Batch, work func(reshape.Machine) Result,
) (Result, error) {
	var result, none Result
	err := on.Reshape(ctx, inputs, func(m reshape.Machine) Releaser {
		result = work(m)
		return result
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// A Host is the CPU. It needs no closing.
type Host interface {
	Resident
	// Threads returns the most that one call uses.
	Threads() int
	// Allocator returns the one that provides results.
	Allocator() memory.Allocator
	// WithAllocator returns a host that differs only in that, and shares this one's scratch memory. It is cheap.
	WithAllocator(memory.Allocator) Host
	// NewStream returns a stream of batches like the given one, which the plan accepts. It returns nil unless their
	// columns are flat, dictionaries of flat values, or structs of those.
	NewStream(ctx context.Context, plan *routing.Plan, like *batch.Batch, options StreamOptions) Stream
}

// StreamOptions say what a [Stream] makes, and where that goes.
type StreamOptions struct {
	// Budget is the most bytes that the stream holds, and Target the size of a piece, at most an eighth of that.
	Budget, Target int
	// Send borrows a piece. Its columns start at offset 0, have exact null counts, and share memory with no other rows.
	Send func(scheme.Label, *batch.Batch) error
	// Hold is told the bytes of the open pieces whenever they grow.
	Hold func(bytes int)
}

// A Stream moves each row straight into its partition's open piece. After an error or a panic it can only be discarded.
type Stream interface {
	// MostRows returns the most rows that Add takes at once.
	MostRows() int
	// Add takes a checked batch that has rows, of which the first is row first of the stream. It sends the pieces that
	// they complete.
	Add(in *batch.Batch, first uint64) error
	// Flush sends every row that is held.
	Flush() error
	// Empty is Flush, after which the stream holds no dictionary either.
	Empty() error
	// Discard frees all that is held.
	Discard()
}
