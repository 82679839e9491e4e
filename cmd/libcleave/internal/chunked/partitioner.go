package chunked

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// Joining chunks costs a copy, and moving them apart costs a slice of each in every partition. So a chunk is moved as
// it is if it has leastRows in all, and leastRowsEach for each partition.
const (
	leastRows     = 1 << 16
	leastRowsEach = 128
)

// A Partitioner applies one scheme to sources of any schema, on any engine. It is safe for concurrent use.
type Partitioner struct {
	scheme scheme.Scheme

	mu    sync.Mutex
	bound map[*cleave.Engine][]*cleave.Partitioner // one for each set of key positions and types met so far
}

// NewPartitioner returns a partitioner, which binds the scheme when it meets a schema.
func NewPartitioner(s scheme.Scheme) *Partitioner {
	return &Partitioner{scheme: s, bound: map[*cleave.Engine][]*cleave.Partitioner{}}
}

// Release lets go of the boundaries on devices. Results stay valid.
func (p *Partitioner) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, all := range p.bound {
		for _, bound := range all {
			bound.Close()
		}
	}
}

func (p *Partitioner) bind(engine *cleave.Engine, schema *arrow.Schema) (*cleave.Partitioner, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, bound := range p.bound[engine] {
		if plan := bound.Plan(); routing.Of(plan).Accepts(schema) == nil && namesOnce(schema, plan.Columns()) {
			return bound, nil
		}
	}
	bound, err := engine.New(p.scheme, schema)
	if err == nil {
		p.bound[engine] = append(p.bound[engine], bound)
	}
	return bound, err
}

// namesOnce reports whether no other column has the name of one of these, which binding would refuse.
func namesOnce(schema *arrow.Schema, columns []int) bool {
	for _, i := range columns {
		if len(schema.FieldIndices(schema.Field(i).Name)) > 1 {
			return false
		}
	}
	return true
}

// Partition orders the rows of a source by partition.
func (p *Partitioner) Partition(ctx context.Context, s Source) (*Result, error) {
	return p.collect(ctx, s, s.Schema, s.Schema, (*cleave.Partitioner).PartitionBatch)
}

// PartitionBy is [Partitioner.Partition] for a source that starts with a number of key columns. Those place the rows,
// and are left out of the result.
func (p *Partitioner) PartitionBy(ctx context.Context, s Source, keys int) (*Result, error) {
	fields := s.Schema.Fields()
	var kept []int
	for i := keys; i < len(fields); i++ {
		kept = append(kept, i)
	}
	move := func(bound *cleave.Partitioner, ctx context.Context, b *batch.Batch, at ...cleave.CallOption) (*batch.Parts, error) {
		if routing.Of(bound.Plan()).Replicates() { // and so has no ids
			parts, err := bound.PartitionBatch(ctx, b, at...)
			if err != nil {
				return nil, err
			}
			defer parts.Batch.Release()
			parts.Batch = parts.Batch.Select(kept)
			return parts, nil
		}
		ids, err := bound.RouteBatch(ctx, b, at...)
		if err != nil {
			return nil, err
		}
		defer ids.Release()
		rows := b.Select(kept)
		defer rows.Release()
		return s.Engine.MoveBatch(ctx, rows, ids)
	}
	return p.collect(ctx, s, arrow.NewSchema(fields[:keys], nil), arrow.NewSchema(fields[keys:], new(s.Schema.Metadata())), move)
}

var idSchema = arrow.NewSchema([]arrow.Field{{Name: "partition", Type: arrow.PrimitiveTypes.Uint32}}, nil)

// Route returns the partition of each row of a source, as a table of one column.
func (p *Partitioner) Route(ctx context.Context, s Source) (*Result, error) {
	route := func(bound *cleave.Partitioner, ctx context.Context, b *batch.Batch, at ...cleave.CallOption) (*batch.Parts, error) {
		ids, err := bound.RouteBatch(ctx, b, at...)
		if err != nil {
			return nil, err
		}
		table := &batch.Batch{Schema: idSchema, Rows: ids.Rows, Device: ids.Device, Columns: []batch.Column{*reshape.IDColumn(ids)}}
		return &batch.Parts{Batch: table, Plan: ids.Plan, Slots: ids.Slots, Tuples: ids.Tuples}, nil
	}
	return p.collect(ctx, s, s.Schema, idSchema, route)
}

// A step makes a segment of a batch, as [cleave.Partitioner.PartitionBatch] does.
type step func(*cleave.Partitioner, context.Context, *batch.Batch, ...cleave.CallOption) (*batch.Parts, error)

// collect binds the scheme to one schema, and takes a step on each batch of a source for a result that has another.
func (p *Partitioner) collect(ctx context.Context, s Source, keys, schema *arrow.Schema, take step) (*Result, error) {
	bound, err := p.bind(s.Engine, named(keys))
	if err != nil {
		return nil, err
	}
	plan := bound.Plan()
	r := &Result{Schema: schema, Partitions: plan.Partitions, engine: s.Engine}
	err = r.fill(ctx, s, func(b *batch.Batch, first int64) (*batch.Parts, error) {
		return take(bound, ctx, b, cleave.StartingAt(s.FirstRow+uint64(first)))
	})
	if err != nil {
		return nil, err
	}
	if plan.Sparse() {
		if err := r.unite(ctx, plan); err != nil {
			r.Release()
			return nil, err
		}
	}
	return r, nil
}

// fill gives a new result a segment for each batch of a source. If it fails, it releases the result.
func (r *Result) fill(ctx context.Context, s Source, segmentOf func(b *batch.Batch, first int64) (*batch.Parts, error)) error {
	complete := false
	defer func() {
		if !complete { // also after a panic
			r.Release()
		}
	}()
	least := min(max(leastRows, leastRowsEach*r.Partitions), layout.MaxRows/2)
	if r.IsIDs() {
		least = 0 // ids are not sliced, so a join would gain nothing
	}
	err := s.each(ctx, least, func(b *batch.Batch, first int64) error {
		segment, err := segmentOf(b, first)
		if err == nil {
			r.Segments = append(r.Segments, segment)
			r.Rows += segment.Batch.Rows
		}
		return err
	})
	if err == nil && len(r.Segments) > 1 {
		err = r.shareDictionaries(ctx)
	}
	complete = err == nil
	return err
}
