// Package chunked routes, partitions and samples a table that arrives as a run of batches, and gives one result for it.
package chunked

import (
	"context"
	"errors"
	"iter"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

// A Source is a table that can be read once. Only a source of one chunk may be on a device.
type Source struct {
	Engine   *cleave.Engine
	Schema   *arrow.Schema
	Chunks   iter.Seq2[*batch.Batch, error] // whoever reads one releases it
	FirstRow uint64
}

// namedSchema returns the schema in which keys are found. A column with no name, as pylibcudf's are, goes by position.
func (s Source) namedSchema() *arrow.Schema {
	if !s.Schema.HasField("") {
		return s.Schema
	}
	fields := s.Schema.Fields()
	for i := range fields {
		if fields[i].Name == "" {
			fields[i].Name = strconv.Itoa(i)
		}
	}
	return arrow.NewSchema(fields, nil)
}

// A visitor borrows a batch, and the number of its first row within the source.
type visitor func(b *batch.Batch, first int) error

// each visits the rows in order, under the named schema, in at least one batch. It joins runs of chunks that have fewer
// than least rows each until they have that many together. Any other chunk is visited as it is.
func (s Source) each(ctx context.Context, least int, visit visitor) error {
	g := gatherer{engine: s.Engine, visit: visit}
	defer g.drop()
	schema := s.namedSchema()
	for chunk, err := range s.Chunks {
		if err != nil {
			return err
		}
		chunk.Schema = schema
		for i := range chunk.Columns {
			chunk.Columns[i].Name = schema.Field(i).Name
		}
		if err := g.add(ctx, chunk, least); err != nil {
			return err
		}
	}
	if !g.visited && len(g.waiting) == 0 {
		none, err := emptyBatch(schema)
		if err != nil {
			return err
		}
		g.waiting = append(g.waiting, none)
	}
	return g.flush(ctx, len(g.waiting))
}

func emptyBatch(schema *arrow.Schema) (*batch.Batch, error) {
	b := &batch.Batch{Schema: schema}
	for _, field := range schema.Fields() {
		column, err := batch.NewColumn(field)
		if err != nil {
			return nil, err
		}
		b.Columns = append(b.Columns, column)
	}
	return b, nil
}

type gatherer struct {
	engine *cleave.Engine
	visit  visitor

	waiting     []*batch.Batch
	waitingRows int
	visited     bool
	visitedRows int
}

func (g *gatherer) add(ctx context.Context, chunk *batch.Batch, least int) error {
	g.waiting, g.waitingRows = append(g.waiting, chunk), g.waitingRows+chunk.Rows
	if chunk.Rows >= least {
		if err := g.flush(ctx, len(g.waiting)-1); err != nil {
			return err
		}
	}
	if g.waitingRows < least {
		return nil
	}
	return g.flush(ctx, len(g.waiting))
}

// flush visits the first n waiting chunks: as one batch, or where no one batch can hold them, as two halves.
func (g *gatherer) flush(ctx context.Context, n int) error {
	if n == 0 {
		return nil
	}
	joined, err := join(ctx, g.engine, g.waiting[:n])
	if errors.Is(err, batch.ErrOverflow) {
		if err := g.flush(ctx, n/2); err != nil {
			return err
		}
		return g.flush(ctx, n-n/2)
	} else if err != nil {
		return err
	}
	defer joined.Release()
	releaseAll(g.waiting[:n])
	g.waiting, g.waitingRows = g.waiting[n:], g.waitingRows-joined.Rows

	err = g.visit(joined, g.visitedRows)
	if at, ok := errors.AsType[*batch.ColumnError](err); ok && at.Row != batch.NoRow && joined.Schema.HasField(at.Column) {
		return &batch.ColumnError{Column: at.Column, Row: g.visitedRows + at.Row, Err: at.Err}
	}
	g.visited, g.visitedRows = true, g.visitedRows+joined.Rows
	return err
}

func (g *gatherer) drop() { releaseAll(g.waiting) }

// join is Concat, but copies nothing for a single batch.
func join(ctx context.Context, engine *cleave.Engine, batches []*batch.Batch) (*batch.Batch, error) {
	if len(batches) == 1 {
		return batches[0].Slice(0, batches[0].Rows), nil
	}
	return engine.Concat(ctx, batches...)
}

func releaseAll(batches []*batch.Batch) {
	for _, b := range batches {
		b.Release()
	}
}

// Boundaries makes a boundary table of a whole source.
func Boundaries(ctx context.Context, s Source) (*scheme.Boundaries, error) {
	var chunks []*batch.Batch
	defer func() { releaseAll(chunks) }()
	err := s.each(ctx, 0, func(b *batch.Batch, _ int) error {
		chunks = append(chunks, b.Slice(0, b.Rows))
		return nil
	})
	if err != nil {
		return nil, err
	}
	whole, err := join(ctx, s.Engine, chunks)
	if err != nil {
		return nil, err
	}
	defer whole.Release()
	return s.Engine.Boundaries(ctx, whole)
}
