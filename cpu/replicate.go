package cpu

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/replica"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// replicate is Partition by a plan that replicates. As a rule a row is moved once for each of its copies, from where it lies.
func (b *host) replicate(ctx context.Context, plan *routing.Plan, in *batch.Batch) (*batch.Parts, error) {
	marks, err := b.Route(ctx, plan, in)
	if err != nil {
		return nil, err
	}
	defer marks.Release()
	copies, err := replica.Of(ctx, b, plan, in, marks)
	if err = cmp.Or(err, replica.CheckRows(copies.Len)); err != nil {
		return nil, err
	}
	// What has to be gathered anyway goes as on a device, so that its runs end where they do there.
	if copies.Repeats() && (!copies.AreFew() || slices.ContainsFunc(in.Columns, reshape.Gathers)) {
		return copies.Move(ctx)
	}
	j := b.start(ctx, in, plan.Partitions, b.Threads())
	defer j.finish()
	ids := marks.Values()
	if copies.Repeats() {
		j.copies, j.rows, ids = copies, copies.Len, resize(&j.ids, copies.Len)
		copies.PutIDs(ids, 0)
		j.divide(0, j.rows)
	}
	j.countSound(ids)
	return j.move(ids)
}

// recountNulls is for columns that have been moved as copies. Like a gather, it drops a bitmap that has no nulls.
func recountNulls(b *batch.Batch) {
	for i := range b.Columns {
		switch c := &b.Columns[i]; {
		case c.Shape == layout.Empty:
			c.Nulls = b.Rows
		case c.Validity != nil:
			if c.Nulls = b.Rows - bitutil.CountSetBits(batch.Bytes(c.Validity), 0, b.Rows); c.Nulls == 0 {
				mem.Drop(&c.Validity)
			}
		}
	}
}
