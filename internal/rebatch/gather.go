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
	var join func(list) error
	join = func(some list) error {
		b, err := engine.Concat(ctx, some...)
		if err != nil {
			return InHalves(some, JoinError(err, len(some)), join)
		}
		joined = append(joined, b)
		return nil
	}
	err := join(batches)
	return joined, err
}

// A list is batches that stay whole.
type list []*batch.Batch

func (l list) Halves() (front, back list, ok bool) { return l[:len(l)/2], l[len(l)/2:], len(l) > 1 }

// A Visitor borrows a batch whose row 0 is row first of its table.
type Visitor func(b *batch.Batch, first int64) error

// Gather visits a table's rows in order, and releases its batches. It joins those that one load [Load.Takes], and
// visits any other as it is. It applies [Locate] to visit's error.
func Gather(ctx context.Context, engine *cleave.Engine, table iter.Seq2[*batch.Batch, error], enough int, visit Visitor) error {
	g := gatherer{ctx: ctx, engine: engine, visit: visit}
	defer g.waiting.Release()
	for b, err := range table {
		if err == nil {
			err = g.add(b, enough)
		}
		if err == nil && !g.waiting.Takes(0, enough) {
			err = g.flush()
		}
		if err != nil {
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

// add takes over a batch, even if the visit to those before it fails or panics.
func (g *gatherer) add(b *batch.Batch, enough int) error {
	defer g.waiting.Add(b)
	if g.waiting.Takes(b.Rows, enough) {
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
