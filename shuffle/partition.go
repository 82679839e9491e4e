package shuffle

import (
	"context"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/renumber"
	"github.com/cleave-go/cleave/internal/slab"
)

// partition moves a load of one batch. Where it leaves out partitions that have no rows, it returns the id of each
// part.
func (s *Stage) partition(ctx context.Context, l *load) (_ *batch.Parts, present []uint32, _ error) {
	b, engine, first := l.batches[0], s.options.Engine, l.start()
	if !s.mostlyEmpty(b.Rows) && !movesIntoSlab(engine, b, l.bytes) {
		parts, err := s.partitioner.PartitionBatch(ctx, b, first)
		return parts, nil, err
	}
	routed, err := s.partitioner.RouteBatch(ctx, b, first)
	if err != nil {
		return nil, nil, err
	}
	defer routed.Release()
	ids, err := engine.DownloadIDs(ctx, routed)
	if err != nil {
		return nil, nil, err
	}
	defer ids.Release()
	if s.mostlyEmpty(b.Rows) {
		present = renumber.Densely(ids.Values())
		ids.Partitions = len(present)
	}
	parts, err := moveBy(ctx, engine, b, l.bytes, ids)
	return parts, present, err
}

// mostlyEmpty reports whether counting so many rows into every partition would take too much time or memory.
func (s *Stage) mostlyEmpty(rows int) bool {
	const countersSize, countedFast, countedForASort = 32, 1 << 16, 16
	n := s.Plan().Partitions
	return !s.Plan().Sparse() && n > rows &&
		(n > s.options.Budget/shares/countersSize || n > countedFast && n/countedForASort > rows)
}

func movesIntoSlab(engine *cleave.Engine, b *batch.Batch, bytes int) bool {
	return b.Device == nil && engine.Choose(b).Backend == cleave.CPU && slab.Pays(bytes, footprintOf(b).buffers)
}

// moveBy is [cleave.Engine.MoveBatch] of rows that have so many bytes.
func moveBy(
	ctx context.Context, engine *cleave.Engine, b *batch.Batch, bytes int, ids *batch.IDs,
) (*batch.Parts, error) {
	if !movesIntoSlab(engine, b, bytes) {
		return engine.MoveBatch(ctx, b, ids)
	}
	memory := slab.New(backend.HostOf(engine).Allocator(), bytes, footprintOf(b).buffers)
	defer memory.Release()
	parts, err := backend.HostOf(engine).WithAllocator(memory).Move(ctx, b, ids)
	if err == nil {
		memory.Adopt(parts.Batch)
	}
	return parts, err
}
