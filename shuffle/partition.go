package shuffle

import (
	"context"
	"slices"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/renumber"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/slab"
)

// positionOf returns what the plan is to take for the position of a row of a stream. Where hot keys are spread, each
// rank deals from a place of its own, or short streams would all choose the same few partitions.
func (s *Stage) positionOf(row int64) uint64 {
	if routing.Of(s.Plan()).Spreads() {
		return uint64(s.options.Rank)<<32 + uint64(row)
	}
	return uint64(row)
}

func (s *Stage) start(l *load) cleave.CallOption { return cleave.StartingAt(s.positionOf(l.First)) }

// partition moves a load of one batch. Its result may leave out the partitions that have no rows.
func (s *Stage) partition(ctx context.Context, l *load) (*batch.Parts, error) {
	b, engine, first := l.Batches[0], s.options.Engine, s.start(l)
	if !s.mostlyEmpty(b.Rows) && !movesIntoSlab(engine, b, l.bytes) {
		return s.partitioner.PartitionBatch(ctx, b, first)
	}
	ids, err := s.hostIDs(ctx, b, first)
	if err != nil {
		return nil, err
	}
	defer ids.Release()
	return s.moveRouted(ctx, b, l.bytes, ids)
}

// moveRouted is [Stage.partition] for rows that have so many bytes, and whose ids are known.
func (s *Stage) moveRouted(ctx context.Context, b *batch.Batch, bytes int, ids *batch.IDs) (*batch.Parts, error) {
	if s.mostlyEmpty(b.Rows) { // Give the ids the form that a sparse plan's have.
		onHost, err := s.options.Engine.DownloadIDs(ctx, ids)
		if err != nil {
			return nil, err
		}
		defer onHost.Release()
		ids = batch.NewIDs(slices.Clone(onHost.Values()), 0)
		for _, id := range renumber.Densely(ids.Values()) {
			ids.Slots = append(ids.Slots, int64(s.Plan().Label(int(id), nil)))
		}
		ids.Partitions, ids.Plan = len(ids.Slots), onHost.Plan
	}
	return moveBy(ctx, s.options.Engine, b, bytes, ids)
}

// hostIDs routes a batch, wherever it lives, and returns its ids on the host.
func (s *Stage) hostIDs(ctx context.Context, b *batch.Batch, options ...cleave.CallOption) (*batch.IDs, error) {
	ids, err := s.partitioner.RouteBatch(ctx, b, options...)
	if err != nil {
		return nil, err
	}
	defer ids.Release()
	return s.options.Engine.DownloadIDs(ctx, ids)
}

// mostlyEmpty reports whether counting so many rows into every partition would take too much time or memory.
func (s *Stage) mostlyEmpty(rows int) bool {
	const (
		countersSize    = 32      // the bytes for each partition
		countedFast     = 1 << 16 // the partitions whose counters stay in the cache
		countedForASort = 16      // the partitions that are counted in the time that it takes to sort one id
	)
	n := s.Plan().Partitions
	return !s.Plan().Sparse() && n > rows &&
		(n > s.options.Budget/8/countersSize || n > countedFast && n/countedForASort > rows)
}

func movesIntoSlab(engine *cleave.Engine, b *batch.Batch, bytes int) bool {
	return b.Device == nil && engine.Choose(b).Backend == cleave.CPU && slab.Pays(bytes, footprintOf(b).buffers)
}

// moveBy is [cleave.Engine.MoveBatch] of rows that have so many bytes.
func moveBy(ctx context.Context, engine *cleave.Engine, b *batch.Batch, bytes int, ids *batch.IDs) (*batch.Parts, error) {
	if !movesIntoSlab(engine, b, bytes) {
		return engine.MoveBatch(ctx, b, ids)
	}
	memory := slab.New(backend.HostOf(engine).Allocator(), bytes, footprintOf(b).buffers)
	defer memory.Release()
	return backend.HostOf(engine).WithAllocator(memory).Move(ctx, b, ids)
}
