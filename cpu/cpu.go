// Package cpu is the backend for batches in host memory.
//
// An engine opens it: see cleave.Options.
//
// It cuts a batch into one span of rows for each thread. The threads route and count their rows, a scan turns the
// counts into each thread's place in each partition, and the threads then scatter their rows, a column or two at a
// time. The result does not depend on the number of threads or on the instruction set.
package cpu

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// A Path is an instruction set for which there are kernels.
type Path string

// The paths. A build with -tags purego has only the last.
const (
	AVX512 Path = "avx512"
	AVX2   Path = "avx2"
	PureGo Path = "go"
)

// kernelsOf has nil for a path that cannot run here.
var kernelsOf = map[Path]*kernel.Set{AVX512: kernel.AVX512(), AVX2: kernel.AVX2(), PureGo: {}}

// Paths returns the paths that this processor and build can run, widest first.
func Paths() []Path {
	return slices.DeleteFunc([]Path{AVX512, AVX2, PureGo}, func(p Path) bool { return kernelsOf[p] == nil })
}

// A host is the [backend.Host].
type host struct {
	threads   int
	kernels   *kernel.Set
	allocator memory.Allocator
	jobs      *sync.Pool
}

// Open returns the backend, for cleave's own use. A call uses at most the given threads, or for 0 GOMAXPROCS, and takes
// its results from allocator, or for nil from the garbage-collected heap. An empty path is the first of [Paths].
func Open(threads int, path Path, allocator memory.Allocator) (backend.Host, error) {
	if threads < 0 {
		return nil, fmt.Errorf("cpu: %d threads; give a positive number, or 0 for all cores", threads)
	}
	kernels := kernelsOf[cmp.Or(path, Paths()[0])]
	if kernels == nil {
		return nil, fmt.Errorf("cpu: the path %q cannot run here; these can: %v", path, Paths())
	}
	if allocator == nil {
		allocator = memory.NewGoAllocator()
	}
	return &host{threads, kernels, allocator, newJobPool()}, nil
}

func newJobPool() *sync.Pool { return &sync.Pool{New: func() any { return new(job) }} }

func (b *host) Threads() int                { return cmp.Or(b.threads, runtime.GOMAXPROCS(0)) }
func (b *host) Allocator() memory.Allocator { return b.allocator }

func (b *host) WithAllocator(allocator memory.Allocator) backend.Host {
	return &host{b.threads, b.kernels, allocator, b.jobs}
}

func (b *host) Route(ctx context.Context, plan *routing.Plan, in *batch.Batch) (*batch.IDs, error) {
	if err := cmp.Or(backend.Check(in, nil), plan.Accepts(in.Schema)); err != nil {
		return nil, err
	}
	j := b.start(ctx, in, 0, b.Threads())
	defer j.finish()
	ids := &batch.IDs{Rows: in.Rows, Partitions: plan.Partitions, Buffer: batch.NewBuffer(b.allocator, 4*in.Rows)}
	var err error
	if plan.Sparse() {
		var found batch.IDs
		if found, err = j.routeSparse(plan, ids.Values()); err == nil {
			ids.Partitions, ids.Slots, ids.Tuples = found.Partitions, found.Slots, found.Tuples
			err = j.toIDs(ids.Values())
		}
	} else {
		err = j.route(plan, ids.Values())
	}
	if err != nil {
		ids.Release()
		return nil, err
	}
	return ids, nil
}

func (b *host) Move(ctx context.Context, in *batch.Batch, ids *batch.IDs) (*batch.Parts, error) {
	if err := cmp.Or(backend.Check(in, nil), reshape.CheckIDs(ids, in)); err != nil {
		return nil, err
	}
	j := b.start(ctx, in, ids.Partitions, b.Threads())
	defer j.finish()
	if err := j.count(ids); err != nil {
		return nil, err
	}
	parts, err := j.move(ids.Values())
	if err == nil {
		parts.Plan, parts.Slots, parts.Tuples = ids.Plan, ids.Slots, ids.Tuples
	}
	return parts, err
}

// Partition counts the ids while they are in the cache.
func (b *host) Partition(ctx context.Context, plan *routing.Plan, in *batch.Batch) (*batch.Parts, error) {
	if err := cmp.Or(backend.Check(in, nil), plan.Accepts(in.Schema), backend.CheckMovable(plan)); err != nil {
		return nil, err
	}
	if plan.Replicates() {
		return b.replicate(ctx, plan, in)
	}
	j := b.start(ctx, in, plan.Partitions, b.Threads())
	defer j.finish()
	if plan.Sparse() {
		return j.partitionSparse(plan)
	}
	ids := resize(&j.ids, in.Rows)
	if err := j.route(plan, ids); err != nil {
		return nil, err
	}
	return j.move(ids)
}

func (b *host) PartitionPacked(ctx context.Context, plan *routing.Plan, in *batch.Batch) (*batch.PackedParts, error) {
	return backend.PartitionThenPack(ctx, b, plan, in)
}
