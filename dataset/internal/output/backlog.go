package output

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/spill"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/rebatch"
)

// A backlog is the rows that one job adds to a partition, in groups of which it holds one at a time. Release it.
type backlog struct {
	*splitter
	groups [][]spill.Extent
	kept   []*batch.Batch // never spilled; they end the last group

	held   int // which group the pieces are
	pieces []*batch.Batch
}

// A span is some rows of a group.
type span struct{ group, from, to int }

func (s *splitter) newBacklog(spilled spill.Chain, kept []*batch.Batch) (*backlog, error) {
	groups, err := s.spill.Groups(spilled, s.options.Memory.rowGroup())
	if len(groups) == 0 && kept != nil {
		groups = append(groups, nil)
	}
	return &backlog{splitter: s, groups: groups, kept: kept}, err
}

func (b *backlog) release() {
	mem.ReleaseAll(b.pieces)
	b.pieces = nil
}

// hold loads a group, in the form that the encoding needs, and returns all its rows.
func (b *backlog) hold(ctx context.Context, group int) (all span, err error) {
	if b.pieces == nil || b.held != group {
		b.release()
		b.held = group
		err = b.load(ctx, b.groups[group])
		for i := 0; group == len(b.groups)-1 && i < len(b.kept); i++ {
			b.pieces = append(b.pieces, b.kept[i].Slice(0, b.kept[i].Rows))
		}
		if err == nil && b.options.Format == manifest.Arrow && len(b.pieces) > 1 { // or each would be a record batch of its own
			err = b.joinFrom(ctx, 0)
		}
	}
	all.group = group
	for _, piece := range b.pieces {
		all.to += piece.Rows
	}
	return all, cmp.Or(err, context.Cause(ctx))
}

// load joins spilled pieces as it goes if they are so many or so wide that their arrays would outweigh their rows.
func (b *backlog) load(ctx context.Context, spilled []spill.Extent) error {
	most, whole := 2+int(b.options.Memory.rowGroup()/2/b.overhead), 0
	for some := range slices.Chunk(spilled, most) {
		loaded, err := b.spill.Load(some)
		b.pieces = append(b.pieces, loaded...)
		if err == nil && len(spilled) > most {
			err = b.joinFrom(ctx, whole)
			whole = len(b.pieces) - 1 // those before it are as large as their types allow
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *backlog) joinFrom(ctx context.Context, first int) error {
	joined, err := rebatch.Join(ctx, b.host, b.pieces[first:])
	mem.ReleaseAll(b.pieces[first:])
	b.pieces = append(b.pieces[:first], joined...)
	return err
}

// lend gives use some rows as records.
func (b *backlog) lend(ctx context.Context, rows span, use func([]arrow.RecordBatch) error) error {
	if _, err := b.hold(ctx, rows.group); err != nil {
		return err
	}
	var records []arrow.RecordBatch
	for _, piece := range b.pieces {
		from, to := max(rows.from, 0), min(rows.to, piece.Rows)
		rows.from, rows.to = rows.from-piece.Rows, rows.to-piece.Rows
		if from >= to {
			continue
		}
		record, err := b.recordOf(ctx, piece, from, to)
		if err != nil {
			return err
		}
		defer record.Release()
		records = append(records, record)
	}
	return use(records)
}

func (b *backlog) recordOf(ctx context.Context, piece *batch.Batch, from, to int) (_ arrow.RecordBatch, err error) {
	if to-from < piece.Rows {
		piece = piece.Slice(from, to)
		defer piece.Release()
		if !b.encoding.takesSlices {
			if piece, err = b.host.Compact(ctx, piece); err != nil {
				return nil, err
			}
			defer piece.Release()
		}
	}
	return piece.Record()
}
