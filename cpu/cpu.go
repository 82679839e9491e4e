// Package cpu is the backend for batches in host memory.
//
// It cuts a batch into one run of rows for each thread. The threads route and count their rows, a scan turns the
// counts into each thread's share of each partition, and the threads then scatter their rows, a column or two at a time. The
// result does not depend on the number of threads or on the instruction set.
package cpu

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// Options configure a backend. The zero value is the default.
type Options struct {
	// Threads is the most that one call uses. The default is GOMAXPROCS.
	Threads int
	// Path forces an instruction set. The default is the first of [Paths].
	Path Path
	// Allocator provides results. The default is the garbage-collected heap.
	Allocator memory.Allocator
}

// A Backend routes and moves host batches. It is safe for concurrent use, and needs no closing.
type Backend struct {
	threads   int
	path      Path
	kernels   *kernel.Set
	allocator memory.Allocator
	scratch   sync.Pool
}

// New returns a backend, or an error if this processor cannot run the path that options ask for.
func New(options Options) (*Backend, error) {
	if options.Threads < 0 {
		return nil, fmt.Errorf("cpu: %d threads; give a positive number, or 0 for all cores", options.Threads)
	}
	b := &Backend{threads: options.Threads, path: cmp.Or(options.Path, Paths()[0]), allocator: options.Allocator}
	if b.kernels = b.path.kernels(); b.kernels == nil {
		return nil, fmt.Errorf("cpu: the path %q cannot run here; these can: %v", b.path, Paths())
	}
	if b.allocator == nil {
		b.allocator = memory.NewGoAllocator()
	}
	b.scratch.New = func() any { return new(scratch) }
	return b, nil
}

// Path returns the instruction set in use.
func (b *Backend) Path() Path { return b.path }

// Threads returns the most threads that one call uses.
func (b *Backend) Threads() int { return cmp.Or(b.threads, runtime.GOMAXPROCS(0)) }

// Route returns the partition of each row.
func (b *Backend) Route(ctx context.Context, plan *routing.Plan, in *batch.Batch) (*batch.IDs, error) {
	if err := checkKeyed(plan, in); err != nil {
		return nil, err
	}
	j := b.start(ctx, in, 0)
	defer j.finish()
	ids := &batch.IDs{Rows: in.Rows, Partitions: plan.Partitions, Buffer: batch.NewBuffer(b.allocator, 4*in.Rows)}
	err := j.route(plan, ids.Values())
	if err == nil && plan.Sparse() {
		ids.Slots, err = j.rankSlots(ids.Values())
		ids.Partitions = len(ids.Slots)
	}
	if err != nil {
		ids.Release()
		return nil, err
	}
	return ids, nil
}

// Move orders the rows by the given ids.
func (b *Backend) Move(ctx context.Context, in *batch.Batch, ids *batch.IDs) (*batch.Parts, error) {
	if err := cmp.Or(check(in), reshape.CheckIDs(ids, in)); err != nil {
		return nil, err
	}
	j := b.start(ctx, in, ids.Partitions)
	defer j.finish()
	if err := j.count(ids); err != nil {
		return nil, err
	}
	parts, err := j.move(ids.Values())
	if err == nil {
		parts.Slots = ids.Slots
	}
	return parts, err
}

// Partition is Route and Move in one, which counts the ids while they are in the cache.
func (b *Backend) Partition(ctx context.Context, plan *routing.Plan, in *batch.Batch) (*batch.Parts, error) {
	if plan.Sparse() { // the partitions are not known until every row has been routed
		ids, err := b.Route(ctx, plan, in)
		if err != nil {
			return nil, err
		}
		defer ids.Release()
		return b.Move(ctx, in, ids)
	}
	if err := cmp.Or(checkKeyed(plan, in), reshape.CheckPartitions(plan.Partitions)); err != nil {
		return nil, err
	}
	j := b.start(ctx, in, plan.Partitions)
	defer j.finish()
	ids := resize(&j.ids, in.Rows)
	if err := j.route(plan, ids); err != nil {
		return nil, err
	}
	return j.move(ids)
}

func check(in *batch.Batch) error {
	if in.Device != nil {
		return fmt.Errorf("%w: the CPU cannot read a batch on %s", batch.ErrDevice, in.Device.Name())
	}
	return in.Check()
}

func checkKeyed(plan *routing.Plan, in *batch.Batch) error {
	return cmp.Or(check(in), plan.Accepts(in.Schema))
}
