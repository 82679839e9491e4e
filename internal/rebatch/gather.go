package rebatch

import (
	"context"
	"iter"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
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

// A Load is consecutive rows of a table that are worked on together. It owns its batches.
type Load struct {
	Batches []*batch.Batch
	First   int64 // the table's rows before it
	Rows    int
}

// Add takes over the batch that follows the load's rows.
func (l *Load) Add(b *batch.Batch) {
	l.Batches = append(l.Batches, b)
	l.Rows += b.Rows
}

// Takes is the rule for gathering: it reports whether a batch of so many rows should join the load. Small neighbours do,
// until they have enough rows together. A batch that has enough by itself is not worth copying.
func (l *Load) Takes(rows, enough int) bool { return l.Rows < enough && rows < enough }

// Next returns the empty load that follows l.
func (l *Load) Next() Load { return Load{First: l.First + int64(l.Rows)} }

// Halves cuts the load between its batches. A lone batch is first replaced by two slices of it. The halves have the
// load's own batches, so releasing the load releases them too.
func (l *Load) Halves() (front, back *Load, ok bool) {
	if len(l.Batches) == 1 && l.Rows > 1 {
		b := l.Batches[0]
		l.Batches = []*batch.Batch{b.Slice(0, b.Rows/2), b.Slice(b.Rows/2, b.Rows)}
		b.Release()
	}
	n := len(l.Batches) / 2
	front = &Load{First: l.First}
	for _, b := range l.Batches[:n] {
		front.Add(b)
	}
	back = &Load{Batches: l.Batches[n:], First: l.First + int64(front.Rows), Rows: l.Rows - front.Rows}
	return front, back, n > 0
}

// Release gives up the load's batches. Releasing it again does nothing.
func (l *Load) Release() { mem.ReleaseAll(l.Batches) }
