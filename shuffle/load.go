package shuffle

import (
	"context"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A load is consecutive rows of the stream that are moved together.
type load struct {
	rebatch.Load
	bytes int // of its rows
}

// join replaces the load's batches, from the given one on, with a copy of their rows, which have so many bytes.
func (l *load) join(ctx context.Context, o *Options, from, bytes int) error {
	spare := spareFor(o.Budget, l.Rows, 1, l.Batches[0].Device != nil)
	joined, err := concat(ctx, o.Engine, reshape.AllRows(l.Batches[from:]), bytes, spare)
	if err == nil {
		mem.ReleaseAll(l.Batches[from:])
		l.Batches = append(l.Batches[:from:from], joined)
	}
	return err
}

// A gathering is the load to which batches are being added.
type gathering struct {
	load

	copies int      // how many of the batches, from the first, are its own copies
	lent   struct { // the memory of the rest, which are the source's
		ledger
		heap, rowBytes int
	}
}

// add takes over a batch whose rows have so many bytes. It returns the memory that the source's batches hold beyond
// their rows, leaving out so many bytes that the source keeps.
func (g *gathering) add(b *batch.Batch, bytes, kept int) (waste int) {
	g.Add(b)
	g.bytes += bytes
	g.lent.add(b)
	g.lent.heap, g.lent.rowBytes = g.lent.heap+footprintOf(b).heap, g.lent.rowBytes+bytes
	return g.lent.heap + max(g.lent.bytes-kept-g.lent.rowBytes, 0)
}

// copyOut frees the source's batches. It joins the earlier copies too, if those would waste more bytes than slack.
// Ordered is the bytes of ordered dictionaries that each copy may keep alive.
func (g *gathering) copyOut(ctx context.Context, o *Options, slack, ordered int) error {
	bytes := g.lent.rowBytes
	if g.copies*(footprintOf(g.Batches[0]).least()+ordered) > slack {
		g.copies, bytes = 0, g.bytes
	}
	err := g.join(ctx, o, g.copies, bytes)
	*g = gathering{load: g.load, copies: len(g.Batches)}
	return err
}
