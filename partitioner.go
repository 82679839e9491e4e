package cleave

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// A Partitioner applies one scheme to batches that have its key columns where its schema had them. It is safe for
// concurrent use. A call gives a whole result, which the caller releases, or an error and nothing else.
type Partitioner struct {
	handle
	engine   *Engine
	plan     *scheme.Plan
	keysOnly *routing.Plan // for a batch of just its key columns

	mu            sync.Mutex
	closed        bool
	releaseTables func() // set while the partitioner keeps its boundaries on the device
}

// New binds a scheme to a schema. While the partitioner is open its boundaries stay on the device, where all the
// engine's partitioners with equal boundaries share one copy.
func (e *Engine) New(s scheme.Scheme, schema *arrow.Schema) (*Partitioner, error) {
	if s == nil || schema == nil {
		return nil, fmt.Errorf("%w: a partitioner needs a scheme and a schema", scheme.ErrInvalid)
	}
	plan, err := s.Bind(schema)
	if err != nil {
		return nil, err
	}
	p := &Partitioner{engine: e, plan: plan, keysOnly: routing.Of(plan).KeysOnly()}
	p.handle = backend.NewHandle(e.cpu, func() error { return p.ready(context.Background(), false) })
	p.handle = backend.WithMarker(p.handle, func(ctx context.Context, b *batch.Batch) (*batch.IDs, error) { return p.route(ctx, b) })
	if err := p.ready(context.Background(), e.options.Backend == GPU); err != nil {
		return nil, err
	}
	return p, nil
}

// Plan returns the bound scheme, which can route single keys.
func (p *Partitioner) Plan() *scheme.Plan { return p.plan }

// Close lets go of the boundaries on the device. Results stay valid. It always returns nil.
func (p *Partitioner) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.releaseTables != nil {
		p.releaseTables()
	}
	p.closed = true
	return nil
}

// A CallOption changes one call of a partitioner.
type CallOption func(call) call

type call struct{ first uint64 }

// StartingAt says that the batch's row 0 is row first of its stream, so that round-robin carries on from the batch
// before, and so does the dealing of a [scheme.Spread]. Under that, streams of few rows come out even together if the
// k-th of them starts at k<<32. Other schemes ignore it.
func StartingAt(first uint64) CallOption { return func(call) call { return call{first} } }

// Partition orders the rows of a record by partition.
func (p *Partitioner) Partition(ctx context.Context, record arrow.RecordBatch, options ...CallOption) (*batch.Parts, error) {
	b, err := batch.FromRecord(record)
	if err != nil {
		return nil, err
	}
	defer b.Release()
	return p.PartitionBatch(ctx, b, options...)
}

// PartitionBatch is [Partitioner.Partition] for a batch that may be on the device. The parts live where b does.
func (p *Partitioner) PartitionBatch(ctx context.Context, b *batch.Batch, options ...CallOption) (*batch.Parts, error) {
	return apply(ctx, p, routing.Of(p.plan), b, options, backend.Backend.Partition, (*Engine).DownloadParts)
}

// PartitionPacked gives what [Engine.PackParts] would make of [Partitioner.PartitionBatch]. The bodies live where b
// does. On a GPU, flat columns are moved only once: straight into those.
func (p *Partitioner) PartitionPacked(ctx context.Context, b *batch.Batch, options ...CallOption) (*batch.PackedParts, error) {
	return apply(ctx, p, routing.Of(p.plan), b, options, backend.Backend.PartitionPacked, (*Engine).downloadPackedParts)
}

// Route returns the partition of each row of a record. It reads only the key columns; the others may be of any type.
// It refuses a [scheme.Replicate], under which a row may have several.
func (p *Partitioner) Route(ctx context.Context, record arrow.RecordBatch, options ...CallOption) (*batch.IDs, error) {
	if err := cmp.Or(p.checkOneID(), routing.Of(p.plan).Accepts(record.Schema())); err != nil {
		return nil, err
	}
	keys, err := batch.FromColumns(record, p.plan.Columns())
	if err != nil {
		return nil, err
	}
	defer keys.Release()
	return apply(ctx, p, p.keysOnly, keys, options, backend.Backend.Route, (*Engine).DownloadIDs)
}

// RouteBatch is [Partitioner.Route] for a batch that may be on the device. The ids live where b does.
func (p *Partitioner) RouteBatch(ctx context.Context, b *batch.Batch, options ...CallOption) (*batch.IDs, error) {
	if err := p.checkOneID(); err != nil {
		return nil, err
	}
	return p.route(ctx, b, options...)
}

func (p *Partitioner) checkOneID() error {
	if routing.Of(p.plan).Replicates() {
		return fmt.Errorf("%w: it replicates rows, which so have no one id; partition them instead", scheme.ErrInvalid)
	}
	return nil
}

func (p *Partitioner) route(ctx context.Context, b *batch.Batch, options ...CallOption) (*batch.IDs, error) {
	plan := routing.Of(p.plan)
	if b.Device == nil && p.engine.options.Backend == GPU && plan.Accepts(b.Schema) == nil { // only the keys need travel
		plan, b = p.keysOnly, b.Select(plan.Columns())
		defer b.Release()
	}
	return apply(ctx, p, plan, b, options, backend.Backend.Route, (*Engine).DownloadIDs)
}

// apply calls a method of the backend that b calls for, and gives the result the plan by which it knows its labels.
func apply[Result backend.Releaser](
	ctx context.Context, p *Partitioner, plan *routing.Plan, b *batch.Batch, options []CallOption,
	method func(backend.Backend, context.Context, *routing.Plan, *batch.Batch) (Result, error),
	download func(*Engine, context.Context, Result) (Result, error),
) (none Result, _ error) {
	var c call
	for _, option := range options {
		c = option(c)
	}
	if err := p.ready(ctx, b.Device != nil); err != nil {
		return none, err
	}
	refusal := plan.Accepts(b.Schema)
	if _, onlyRoutes := any(none).(*batch.IDs); !onlyRoutes {
		refusal = cmp.Or(refusal, backend.CheckMovable(plan))
	}
	result, err := dispatch(ctx, p.engine, b, refusal, download, func(on backend.Backend, b *batch.Batch) (Result, error) {
		return method(on, ctx, plan.StartingAt(c.first), b)
	})
	if err != nil {
		return none, err
	}
	switch result := any(result).(type) {
	case *batch.Parts:
		result.Plan = p.plan
	case *batch.PackedParts:
		result.Plan = p.plan
	case *batch.IDs:
		result.Plan = p.plan
	}
	return result, nil
}

// ready fails if p is closed. For work on the device, it sees that the boundaries are resident.
func (p *Partitioner) ready(ctx context.Context, onDevice bool) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.engine.closed.Load() {
		return ErrClosed
	}
	if !onDevice || p.releaseTables != nil || p.engine.openDevice() == nil {
		return nil
	}
	if tables := routing.Of(p.plan).Tables(); len(tables) > 0 {
		p.releaseTables, err = p.engine.openDevice().Hold(ctx, tables...)
	}
	return err
}
