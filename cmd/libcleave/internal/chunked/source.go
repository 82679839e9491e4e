// Package chunked routes, partitions and samples a table that arrives in chunks, and gives one result for it.
package chunked

import (
	"context"
	"iter"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
)

// A Source is a table that can be read once. Only a source of one chunk may be on a device.
type Source struct {
	Engine   *cleave.Engine
	Schema   *arrow.Schema
	Chunks   iter.Seq2[*batch.Batch, error] // whoever reads one releases it
	FirstRow uint64
}

// named returns the schema in which keys are found. A column with no name, as pylibcudf's are, goes by position.
func named(schema *arrow.Schema) *arrow.Schema {
	if !schema.HasField("") {
		return schema
	}
	fields := schema.Fields()
	for i := range fields {
		if fields[i].Name == "" {
			fields[i].Name = strconv.Itoa(i)
		}
	}
	return arrow.NewSchema(fields, nil)
}

// rename gives a chunk the named schema.
func rename(chunk *batch.Batch, schema *arrow.Schema) {
	chunk.Schema = schema
	for i := range chunk.Columns {
		chunk.Columns[i].Name = schema.Field(i).Name
	}
}

// each visits the rows in order, under the named schema, in at least one batch. It joins small chunks as
// [rebatch.Gather] does.
func (s Source) each(ctx context.Context, least int, visit rebatch.Visitor) error {
	schema := named(s.Schema)
	chunks := func(yield func(*batch.Batch, error) bool) {
		empty := true
		for chunk, err := range s.Chunks {
			empty = false
			if err == nil {
				rename(chunk, schema)
			}
			if !yield(chunk, err) {
				return
			}
		}
		if empty {
			yield(reshape.Empty(schema))
		}
	}
	return rebatch.Gather(ctx, s.Engine, chunks, least, visit)
}

// join is Concat, but copies nothing for a single batch.
func join(ctx context.Context, engine *cleave.Engine, batches []*batch.Batch) (*batch.Batch, error) {
	if len(batches) == 1 {
		return batches[0].Slice(0, batches[0].Rows), nil
	}
	return engine.Concat(ctx, batches...)
}

// Whole returns all the rows of a source as one batch.
func (s Source) Whole(ctx context.Context) (*batch.Batch, error) {
	var chunks rebatch.Load
	defer chunks.Release()
	err := s.each(ctx, 0, func(b *batch.Batch, _ int64) error {
		chunks.Add(b.Slice(0, b.Rows))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return join(ctx, s.Engine, chunks.Batches)
}

// Boundaries makes a boundary table of a whole source.
func Boundaries(ctx context.Context, s Source) (*scheme.Boundaries, error) {
	whole, err := s.Whole(ctx)
	if err != nil {
		return nil, err
	}
	defer whole.Release()
	return s.Engine.Boundaries(ctx, whole)
}

// Pack packs a whole source.
func Pack(ctx context.Context, s Source) (*batch.Packed, error) {
	whole, err := s.Whole(ctx)
	if err != nil {
		return nil, err
	}
	defer whole.Release()
	return s.Engine.Pack(ctx, withSchema(whole, s.Schema))
}
