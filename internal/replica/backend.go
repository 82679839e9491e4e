package replica

import (
	"context"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// Backend is one that also partitions by plans that replicate. Its Route still gives marks.
type Backend struct{ backend.Backend }

// Partition makes the copies, and moves those.
func (on Backend) Partition(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.Parts, error) {
	if b.Rows == 0 {
		return on.Backend.Partition(ctx, plan, b)
	}
	marks, err := on.Route(ctx, plan, b)
	if err != nil {
		return nil, err
	}
	defer marks.Release()
	copies, err := Of(ctx, on.Backend, plan, b, marks)
	if err != nil {
		return nil, err
	}
	all, err := copies.Take(ctx, 0, copies.Len)
	if err != nil {
		return nil, err
	}
	defer all.Release()
	return on.Move(ctx, all.Batch, all.IDs)
}

// PartitionPacked packs what Partition gives.
func (on Backend) PartitionPacked(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.PackedParts, error) {
	parts, err := on.Partition(ctx, plan, b)
	if err != nil {
		return nil, err
	}
	defer parts.Release()
	return backend.Reshape(ctx, on.Backend, reshape.PackParts, parts)
}
