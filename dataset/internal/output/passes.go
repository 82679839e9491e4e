package output

import (
	"cmp"
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/spill"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// passes are for partitions that are, or may turn out to be, so many that one pass would give each a few rows at a time.
// Every row gets an id as a last column, after those that are stored. The rows are spilled by ranges of ids, and each range
// is then split by itself, as often as that takes.
//
// If the plan is sparse or the partitions have folders, the ids are the numbers of a census. The first of those are then
// split at once, so that few partitions take one pass.
type passes struct {
	*splitter
	schema      *arrow.Schema
	stored      []int // all its columns but the last
	fanOut      int
	partitioner *cleave.Partitioner
	routed      int64    // rows so far
	census      *census  // or else nil
	used        []uint64 // without a census: a bit for each id that has rows, so that the others take no time
}

func (s *splitter) splitInPasses(ctx context.Context, rows table, fanOut int) (err error) {
	id, plan := "id", s.bound.Plan
	for rows.schema.HasField(id) {
		id += "_"
	}
	p := &passes{splitter: s, fanOut: fanOut}
	var fields []arrow.Field
	for i, column := range s.contents.columns {
		fields, p.stored = append(fields, rows.schema.Field(column)), append(p.stored, i)
	}
	p.schema = arrow.NewSchema(append(fields, arrow.Field{Name: id, Type: arrow.PrimitiveTypes.Uint32}), nil)
	if p.partitioner, err = s.options.Engine.New(s.bound.Scheme, rows.schema); err != nil {
		return err
	}
	defer p.partitioner.Close()
	withIDs := table{p.schema, func(take taker) error {
		if err := rows.each(func(b *batch.Batch) error { return p.addIDs(ctx, b, take) }); err != nil {
			return err
		}
		return s.levels.checkGuesses()
	}}
	if !plan.Sparse() && s.levels == nil {
		p.used = make([]uint64, (plan.Partitions+63)/64)
		return p.spread(ctx, withIDs, p.cuts(plan.Partitions), 0)
	}
	p.census = &census{plan: plan, levels: s.levels, limit: math.MaxInt32, numbers: map[scheme.Label]uint32{}}
	if s.levels != nil || routing.Of(plan).Hashed {
		p.census.limit = min(s.options.MaxFolders, math.MaxInt32)
	}
	return p.spread(ctx, withIDs, p.openCuts(), fanOut)
}

// openCuts returns bounds for a census: one for each id that is split at once, and then those of ever wider ranges.
func (p *passes) openCuts() []int {
	bounds := []int{0}
	for at := 0; at < p.census.limit; bounds = append(bounds, at) {
		if at < p.fanOut {
			at++
		} else {
			at += min(max(p.fanOut, at/8), p.census.limit-at)
		}
	}
	return bounds
}

func (p *passes) address(id int) address {
	if p.census != nil {
		return p.census.address(id)
	}
	return address{label: p.bound.Plan.Label(id, nil)}
}

// cuts returns the bounds of ranges of n ids, from 0 up to n.
func (p *passes) cuts(n int) []int {
	bounds := make([]int, min(1+int(math.Sqrt(float64(n))), p.fanOut)+1)
	for i := range bounds {
		bounds[i] = int(int64(i) * int64(n) / int64(len(bounds)-1))
	}
	return bounds
}

// spread spills rows by the ranges of ids between some bounds, and then splits each range. The first few ranges may have
// one id each, from 0, and go straight to their files.
func (p *passes) spread(ctx context.Context, rows table, bounds []int, straight int) error {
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
		if int(piece.Label) < straight {
			return p.take(ctx, p.address(int(piece.Label)), piece.Batch, p.stored)
		}
		compact, err := spilled.Compact(ctx, piece.Batch)
		if err != nil {
			return err
		}
		defer compact.Release()
		return spilled.Add(&chains[piece.Label], compact)
	})
	if err == nil {
		err = cmp.Or(spilled.Flush(), p.endFiles(ctx))
	}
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
		return p.spread(ctx, rows, bounds, 0)
	}
	byID, err := p.rangesFrom(ids)
	if err != nil {
		return err
	}
	return p.split(ctx, rows, byID, func(piece shuffle.Piece) error {
		return p.take(ctx, p.address(ids[piece.Label]), piece.Batch, p.stored)
	})
}

func (p *passes) usedWithin(from, to int) (ids []int) {
	if p.census != nil {
		for id := from; id < min(to, len(p.census.addresses)); id++ {
			ids = append(ids, id)
		}
		return ids
	}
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
		ids, err := p.route(ctx, slice)
		stored := slice.Select(p.contents.columns)
		if slice.Release(); err != nil {
			stored.Release()
			return err
		}
		stored.Schema = p.schema
		stored.Columns = append(stored.Columns, *reshape.IDColumn(ids)) // whose buffer is now the batch's to release
		if err := take(stored); err != nil {
			return err
		}
	}
	return nil
}

func (p *passes) route(ctx context.Context, b *batch.Batch) (*batch.IDs, error) {
	ids, err := p.partitioner.RouteBatch(ctx, b, cleave.StartingAt(uint64(p.routed)))
	if err != nil {
		return nil, rebatch.Locate(err, b.Schema, p.routed, b.Rows)
	}
	p.routed += int64(b.Rows)
	if p.census == nil {
		for _, id := range ids.Values() {
			p.used[id/64] |= 1 << (id % 64)
		}
	} else if err := p.census.renumber(ids); err != nil {
		ids.Release()
		return nil, err
	}
	return ids, nil
}
