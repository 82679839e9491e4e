package rebatch

import (
	"context"
	"iter"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
)

// Join copies some batches into one or, where no one batch can hold them, into a few. Release the results, even after
// an error.
func Join(ctx context.Context, engine *cleave.Engine, batches []*batch.Batch) (joined []*batch.Batch, _ error) {
	var join func(Span) error
	join = func(s Span) error {
		b, err := engine.Concat(ctx, batches[s.From:s.To]...)
		if err != nil {
			return InHalves(s, JoinError(err, s.Len()), join)
		}
		joined = append(joined, b)
		return nil
	}
	err := join(Span{0, len(batches)})
	return joined, err
}

// A Visitor borrows a batch whose row 0 is row first of its table.
type Visitor func(b *batch.Batch, first int64) error

// Gather visits a table's rows in order, and releases its batches. It joins neighbours that have fewer than least rows
// each, until they have that many together. Any other batch is visited as it is. It applies [Locate] to visit's error.
func Gather(ctx context.Context, engine *cleave.Engine, table iter.Seq2[*batch.Batch, error], least int, visit Visitor) error {
	g := gatherer{ctx: ctx, engine: engine, visit: visit}
	defer g.waiting.Release()
	for b, err := range table {
		if err != nil {
			return err
		}
		if err := g.add(b, least); err != nil {
			return err
		}
	}
	return g.flush()
}

type gatherer struct {
	ctx     context.Context
	engine  *cleave.Engine
	visit   Visitor
	waiting Load
}

// add takes over a batch.
func (g *gatherer) add(b *batch.Batch, least int) error {
	defer b.Release()
	if b.Rows >= least {
		if err := g.flush(); err != nil {
			return err
		}
	}
	g.waiting.Add(b.Slice(0, b.Rows))
	if g.waiting.Rows < least {
		return nil
	}
	return g.flush()
}

func (g *gatherer) flush() error {
	if len(g.waiting.Batches) == 0 {
		return nil
	}
	err := g.visitJoined(&g.waiting)
	g.waiting.Release()
	g.waiting = g.waiting.Next()
	return err
}

func (g *gatherer) visitJoined(l *Load) error {
	b := l.Batches[0]
	if len(l.Batches) > 1 {
		var err error
		if b, err = g.engine.Concat(g.ctx, l.Batches...); err != nil {
			return InHalves(l, JoinError(err, len(l.Batches)), g.visitJoined)
		}
		l.Release()
	}
	defer b.Release()
	return Locate(g.visit(b, l.First), b.Schema, l.First, b.Rows)
}
