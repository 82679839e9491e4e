package output

import (
	"cmp"
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/spill"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// passes are for so many partitions that one pass would give each a few rows at a time. Every row gets its id as a last
// column. The rows are spilled by ranges of ids, and each range is then split by itself, as often as that takes.
type passes struct {
	*splitter
	schema      *arrow.Schema
	fanOut      int
	partitioner *cleave.Partitioner
	routed      int64    // rows so far
	used        []uint64 // a bit for each id that has rows, so that the others take no time
}

func (s *splitter) splitInPasses(ctx context.Context, rows table, fanOut int) (err error) {
	id, n := "id", s.bound.Plan.Partitions
	for rows.schema.HasField(id) {
		id += "_"
	}
	schema := unify.With(rows.schema, arrow.Field{Name: id, Type: arrow.PrimitiveTypes.Uint32})
	p := &passes{splitter: s, schema: schema, fanOut: fanOut, used: make([]uint64, (n+63)/64)}
	if p.partitioner, err = s.options.Engine.New(s.bound.Scheme, rows.schema); err != nil {
		return err
	}
	defer p.partitioner.Close()
	withIDs := func(take taker) error {
		return rows.each(func(b *batch.Batch) error { return p.addIDs(ctx, b, take) })
	}
	return p.spread(ctx, table{schema, withIDs}, p.cuts(n))
}

// cuts returns the bounds of ranges of n ids, from 0 up to n.
func (p *passes) cuts(n int) []int {
	bounds := make([]int, min(1+int(math.Sqrt(float64(n))), p.fanOut)+1)
	for i := range bounds {
		bounds[i] = int(int64(i) * int64(n) / int64(len(bounds)-1))
	}
	return bounds
}

// spread spills rows by the ranges of ids between some bounds, and then splits each range.
func (p *passes) spread(ctx context.Context, rows table, bounds []int) error {
	chains := make([]spill.Chain, len(bounds)-1)
	byRange, err := p.rangesFrom(bounds[:len(chains)])
	if err != nil {
		return err
	}
	spilled, err := p.newSpill()
	if err != nil {
		return err
	}
	defer spilled.Close()
	err = p.shuffle(ctx, rows, byRange, func(piece shuffle.Piece) error {
		compact, err := spilled.Compact(ctx, piece.Batch)
		if err != nil {
			return err
		}
		defer compact.Release()
		return spilled.Add(&chains[piece.Label], compact)
	})
	err = cmp.Or(err, spilled.Flush())
	for i := 0; i < len(chains) && err == nil; i++ {
		if chains[i].Rows > 0 {
			drain := func(take taker) error { return spilled.Drain(chains[i], take) }
			err = p.splitRange(ctx, table{p.schema, drain}, p.usedWithin(bounds[i], bounds[i+1]))
		}
	}
	return err
}

// splitRange splits rows that have the given ids.
func (p *passes) splitRange(ctx context.Context, rows table, ids []int) error {
	if len(ids) > p.fanOut {
		bounds := p.cuts(len(ids))
		ids = append(ids, ids[len(ids)-1]+1)
		for i, at := range bounds {
			bounds[i] = ids[at]
		}
		return p.spread(ctx, rows, bounds)
	}
	byID, err := p.rangesFrom(ids)
	if err != nil {
		return err
	}
	return p.split(ctx, rows, byID, func(piece shuffle.Piece) error {
		return p.take(ctx, address{label: p.bound.Plan.Label(ids[piece.Label], nil)}, piece.Batch, p.contents.columns)
	})
}

func (p *passes) usedWithin(from, to int) (ids []int) {
	for id := from; id < to; id++ {
		if later := p.used[id/64] >> (id % 64); later == 0 {
			id |= 63 // the rest of this word is empty
		} else if later&1 == 1 {
			ids = append(ids, id)
		}
	}
	return ids
}

// rangesFrom returns the scheme whose partitions start at the given ids.
func (p *passes) rangesFrom(starts []int) (scheme.Scheme, error) {
	rows := make([][]any, len(starts)-1)
	for i, id := range starts[1:] {
		rows[i] = []any{id}
	}
	id := p.schema.Field(p.schema.NumFields() - 1)
	boundaries, err := scheme.BoundariesOf([]arrow.DataType{id.Type}, rows...)
	return scheme.Range{Keys: []scheme.SortKey{{Column: id.Name}}, Boundaries: boundaries}, err
}

// addIDs takes over a batch, and hands it on with its ids, in slices that keep those from outweighing narrow rows.
func (p *passes) addIDs(ctx context.Context, b *batch.Batch, take taker) error {
	const mostRows = 1 << 19
	defer b.Release()
	for from := 0; from < b.Rows; from += mostRows {
		slice := b.Slice(from, min(from+mostRows, b.Rows))
		ids, err := p.partitioner.RouteBatch(ctx, slice, cleave.StartingAt(uint64(p.routed)))
		if err != nil {
			slice.Release()
			return rebatch.Locate(err, b.Schema, p.routed, slice.Rows)
		}
		p.routed += int64(slice.Rows)
		for _, id := range ids.Values() {
			p.used[id/64] |= 1 << (id % 64)
		}
		slice.Schema = p.schema
		slice.Columns = append(slice.Columns, *reshape.IDColumn(ids)) // whose buffer is now the slice's to release
		if err := take(slice); err != nil {
			return err
		}
	}
	return nil
}
