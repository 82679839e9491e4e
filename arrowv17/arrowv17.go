// Package arrowv17 partitions the records of github.com/apache/arrow/go/v17, the former path of Arrow's Go module.
// They go in and come out with no copy.
//
// [Partitioner] covers the usual calls. [Import] and [Export] reach the rest of cleave.
package arrowv17

import (
	"context"
	"iter"

	arrow17 "github.com/apache/arrow/go/v17/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

// A Partitioner is a [cleave.Partitioner] for v17 records.
type Partitioner struct{ *cleave.Partitioner }

// New binds a scheme to a v17 schema, on an engine such as [cleave.Default].
func New(engine *cleave.Engine, s scheme.Scheme, schema *arrow17.Schema) (*Partitioner, error) {
	converted, err := Schema(schema)
	if err != nil {
		return nil, err
	}
	p, err := engine.New(s, converted)
	if err != nil {
		return nil, err
	}
	return &Partitioner{p}, nil
}

// Partition orders the rows of a record by partition.
func (p *Partitioner) Partition(ctx context.Context, record arrow17.Record, options ...cleave.CallOption) (*Parts, error) {
	imported, err := Import(record)
	if err != nil {
		return nil, err
	}
	defer imported.Release()
	parts, err := p.Partitioner.Partition(ctx, imported, options...)
	if err != nil {
		return nil, err
	}
	return &Parts{parts, record.Schema()}, nil
}

// Route returns the partition of each row of a record.
func (p *Partitioner) Route(ctx context.Context, record arrow17.Record, options ...cleave.CallOption) (*batch.IDs, error) {
	imported, err := Import(record)
	if err != nil {
		return nil, err
	}
	defer imported.Release()
	return p.Partitioner.Route(ctx, imported, options...)
}

// Parts is a [batch.Parts] whose partitions are v17 records, with the very schema of the input.
type Parts struct {
	*batch.Parts
	schema *arrow17.Schema
}

// Record returns partition i without copying it. Release it as well as p.
func (p *Parts) Record(i int) arrow17.Record {
	record := p.Parts.Record(i)
	defer record.Release()
	return export(record, p.schema)
}

// All yields the partitions that have rows, in order. Each is released when its turn ends: retain it to keep it.
func (p *Parts) All() iter.Seq2[int, arrow17.Record] {
	return func(yield func(int, arrow17.Record) bool) {
		for i, record := range p.Parts.All() {
			exported := export(record, p.schema)
			more := yield(i, exported)
			exported.Release()
			if !more {
				return
			}
		}
	}
}
