package output

import (
	"cmp"
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/spill"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// passes are for so many partitions that one pass would give each a few rows at a time. Every row gets its id as a last
// column. The rows are spilled by ranges of ids, and each range is then split by itself, as often as that takes.
type passes struct {
	*splitter
	schema *arrow.Schema
	fanOut int
	used   []uint64 // a bit for each id that has rows, so that the others take no time
}

func (s *splitter) splitInPasses(ctx context.Context, rows table, fanOut int) error {
	r, err := newRouter(s.options.Engine, s.bound)
	if err != nil {
		return err
	}
	defer r.Close()
	id, n := "id", s.bound.Plan.Partitions
	for rows.schema.HasField(id) {
		id += "_"
	}
	schema := unify.With(rows.schema, arrow.Field{Name: id, Type: arrow.PrimitiveTypes.Uint32})
	p := &passes{s, schema, fanOut, make([]uint64, (n+63)/64)}
	withIDs := func(visit visitor) error {
		return rows.each(func(record arrow.RecordBatch) error { return p.addIDs(ctx, r, record, visit) })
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

// spread spills records by the ranges of ids between some bounds, and then splits each range.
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
			drain := func(visit visitor) error { return spilled.Drain(chains[i], visit) }
			err = p.splitRange(ctx, table{p.schema, drain}, p.usedWithin(bounds[i], bounds[i+1]))
		}
	}
	return err
}

// splitRange splits records that have the given ids.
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
		return p.take(ctx, p.bound.Plan.Label(ids[piece.Label], nil), piece.Batch)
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

// addIDs lends visit a record with its ids, in slices that keep those from outweighing narrow rows.
func (p *passes) addIDs(ctx context.Context, r *router, record arrow.RecordBatch, visit visitor) error {
	const mostRows = 1 << 19
	lend := func(slice arrow.RecordBatch) error {
		defer slice.Release()
		ids, err := r.route(ctx, slice)
		if err != nil {
			return err
		}
		defer ids.Release()
		for _, id := range ids.Values() {
			p.used[id/64] |= 1 << (id % 64)
		}
		buffers := []*memory.Buffer{nil, ids.Buffer.(*memory.Buffer)}
		data := array.NewData(arrow.PrimitiveTypes.Uint32, ids.Rows, buffers, nil, 0, 0)
		defer data.Release()
		routed := withColumn(p.schema, slice, array.MakeFromData(data))
		defer routed.Release()
		return visit(routed)
	}
	for from, rows := int64(0), record.NumRows(); from < rows; from += mostRows {
		if err := lend(record.NewSlice(from, min(from+mostRows, rows))); err != nil {
			return err
		}
	}
	return nil
}
