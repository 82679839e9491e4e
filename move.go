package cleave

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
)

// Move partitions a record by ids from [Partitioner.Route] or [batch.NewIDs]. An id out of range is an error.
func (e *Engine) Move(ctx context.Context, record arrow.RecordBatch, ids *batch.IDs) (*batch.Parts, error) {
	b, err := batch.FromRecord(record)
	if err != nil {
		return nil, err
	}
	defer b.Release()
	return e.MoveBatch(ctx, b, ids)
}

// MoveBatch is [Engine.Move] for a batch that may be on the device. The parts live where b does. The ids may be there
// too, or on the host.
func (e *Engine) MoveBatch(ctx context.Context, b *batch.Batch, ids *batch.IDs) (*batch.Parts, error) {
	on, err := e.backendFor(b)
	if err != nil {
		return nil, err
	}
	if device, ok := on.(backend.Device); ok && ids.Device == nil {
		return backend.MoveByHostIDs(ctx, device, b, ids)
	}
	return on.Move(ctx, b, ids)
}
