package cpu

import (
	"slices"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/scalar"
)

// rangeScratch is a worker's room for searching one block.
type rangeScratch struct {
	tied, ranks [blockRows]uint32
	strings     kernel.RankRoom
	sortable    []byte
	entries     [][]uint32 // for each key, the ranks of its dictionary
}

// everyRow lists the rows of a block.
var everyRow = func() (rows [blockRows]uint32) {
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}()

// A ranger routes by range. It places a block by the first key's prefix, and takes the rows that tie with a boundary
// through one step for each key. Where most rows would tie, they all go straight to the steps.
type ranger struct {
	*termRouter
	*rangeIndex
	scratch *rangeScratch
	routed  int      // rows
	ranked  []router // for each key whose dictionary has been ranked, what ranks its rows
}

func (r *termRouter) byRange() router {
	if r.room.ranges == nil {
		// A search prefetches past its words. In a page that was never written, each prefetch would walk the page tables.
		clear(r.room.words[:])
	}
	return (&ranger{termRouter: r, rangeIndex: indexOf(r.term), scratch: roomFor(&r.room.ranges)}).place
}

func (r *ranger) place(ids []uint32, from int) error {
	r.rankDictionaries(len(ids))
	tied := everyRow[:len(ids)]
	for k := range r.keys {
		var ranks []uint32
		if r.ranked != nil && r.ranked[k] != nil {
			ranks = r.scratch.ranks[:len(ids)]
			if err := r.ranked[k](ranks, from); err != nil {
				return err
			}
			ranks = pick(ranks, ranks, tied)
		} else {
			b, err := r.keys[k].load(r.kernels, &r.room.key, from, len(ids)) // which checks even rows that are placed
			if err != nil {
				return err
			}
			if k == 0 && r.sieve != nil {
				tied = r.sift(ids, b)
			}
			ranks = r.rank(k, b, tied)
		}
		if len(tied) > 0 {
			tied = r.advance(k, ids, tied, ranks)
		}
	}
	if r.term.UpperInclusive {
		for _, row := range tied {
			ids[row] = r.steps[len(r.keys)-1].spanStarts[ids[row]]
		}
	}
	return nil
}

// sift places a block by its first key's prefix, and returns the rows that tie.
func (r *ranger) sift(ids []uint32, b *keyBlock) (tied []uint32) {
	s := r.sieve
	prefixes, bias := r.prefixes(b, &r.term.Table.Columns[0], r.shared)
	r.kernels.Search(ids, prefixes, bias, s.Index)
	if s.before != nil {
		kernel.Fill(r.kernels, ids, b.nulls, s.least) // where they seldom seem to tie, which would only cost time
		tied = listTies(r.scratch.tied[:], ids, prefixes, s.before, bias)
	}
	kernel.Fill(r.kernels, ids, b.nulls, s.null)
	if s.nullsTie {
		tied = r.scratch.tied[:len(tied)]
		b.eachNull(func(row int) { tied = append(tied, uint32(row)) })
		slices.Sort(tied)
		tied = slices.Compact(tied)
	}
	return tied
}

// listTies is apart so that its loops keep their registers. Many blocks have no tie at all.
//
//go:noinline
func listTies(tied, ids []uint32, prefixes, before []uint64, bias uint64) []uint32 {
	for first, prefix := range prefixes[:len(ids)] {
		if before[ids[first]] != prefix^bias {
			continue
		}
		n := uint32(0)
		for row := first; row < len(ids); row++ {
			tied[n] = uint32(row)
			n += oneIf(before[ids[row]] == prefixes[row]^bias)
		}
		return tied[:n]
	}
	return nil
}

// pick returns the values of some ascending rows. Room may be the values themselves.
func pick[T any](room, values []T, rows []uint32) []T {
	if len(rows) == len(values) {
		return values
	}
	for i, row := range rows {
		room[i] = values[row]
	}
	return room[:len(rows)]
}

// rank returns the ranks of some ascending rows of a block of key k.
func (r *ranger) rank(k int, b *keyBlock, rows []uint32) []uint32 {
	if len(rows) == 0 {
		return nil
	}
	s, ranks := &r.stepsOf(r.term)[k], r.scratch.ranks[:len(rows)]
	switch {
	case s.prefixes != nil:
		prefixes, bias := r.prefixes(b, &r.term.Table.Columns[k], kernel.Shared{})
		r.kernels.Search(ranks, pick(r.room.words[:], prefixes, rows), bias, s.prefixes)
	case b.loose != nil:
		for i, row := range rows {
			ranks[i] = s.strings.Rank(b.loose[row])
		}
	case b.Type.Class == scalar.Signed:
		offsets, data := r.sortable(b, rows)
		r.kernels.Rank(ranks, everyRow[:len(rows)], offsets, data, s.strings, &r.scratch.strings)
	default:
		r.kernels.Rank(ranks, rows, b.offsets, b.values, s.strings, &r.scratch.strings)
	}
	if len(rows) == b.rows {
		kernel.Fill(r.kernels, ranks, b.nulls, s.null)
	} else if b.nulls != nil {
		for i, row := range rows {
			ranks[i] = max(ranks[i], s.null*oneIf(b.isNull(int(row))))
		}
	}
	return ranks
}

// sortable returns some rows of wide integers as strings that sort as they do.
func (r *ranger) sortable(b *keyBlock, rows []uint32) (offsets []int32, data []byte) {
	width := b.Type.Width
	offsets, data = r.room.offsets[:len(rows)+1], resize(&r.scratch.sortable, blockRows*width+4*shortBytes)
	offsets[0] = 0
	for i, row := range rows {
		putSortable(data[i*width:], b.values[int(row)*width:][:width])
		offsets[i+1] = int32((i + 1) * width)
	}
	return offsets, data
}

// advance takes the rows that tie past key k, and returns those that still tie. It overwrites their ranks in that key.
func (r *ranger) advance(k int, ids, rows, ranks []uint32) []uint32 {
	steps := r.stepsOf(r.term)
	switch s := &steps[k]; {
	case s.stretches != nil:
		places, spanStarts := r.room.words[:len(rows)], steps[k-1].spanStarts
		for i, row := range rows {
			places[i] = s.place(span{spanStarts[ids[row]], ids[row]}, ranks[i])
		}
		r.kernels.Search(ranks, places, 0, s.stretches)
	case k > 0:
		addFirstOutcomes(ranks, rows, ids, s.firstOutcomes)
	}
	if len(rows) == len(ids) && !equalsMatter(r.term, k) {
		settleAll(ids, ranks, steps[k].outcomes)
		return nil
	}
	return settle(&r.scratch.tied, ids, rows, ranks, steps[k].outcomes)
}

//go:noinline
func addFirstOutcomes(ranks, rows, ids, firstOutcomes []uint32) {
	for i := range ranks[:len(rows)] {
		ranks[i] += firstOutcomes[ids[rows[i]]]
	}
}

//go:noinline
func settle(tied *[blockRows]uint32, ids, rows, indices []uint32, outcomes []outcome) []uint32 {
	n := uint32(0)
	for i, index := range indices[:len(rows)] {
		row, o := rows[i], outcomes[index]
		ids[row], tied[n%blockRows] = o/2, row
		n += o % 2
	}
	return tied[:n]
}

//go:noinline
func settleAll(ids, indices []uint32, outcomes []outcome) {
	for i, index := range indices[:len(ids)] {
		ids[i] = outcomes[index] / 2
	}
}

// rankDictionaries ranks the entries of a key's dictionary once this worker has routed as many rows, so that doing so
// can at worst double its work.
func (r *ranger) rankDictionaries(rows int) {
	for k := range r.keys {
		key := &r.keys[k]
		if len(key.hops) != 1 || key.hops[0].Shape != layout.Indexed || key.Domain.Null != nil {
			continue
		}
		if entries := key.hops[0].items; r.routed < entries && entries <= r.routed+rows {
			r.rankDictionary(k, entries)
		}
	}
	r.routed += rows
}

// rankDictionary gives up at a faulty entry, which may be one that no row uses.
func (r *ranger) rankDictionary(k, count int) {
	values := r.keys[k]
	values.hops = nil
	entries := resize(&resize(&r.scratch.entries, len(r.keys))[k], count+1)
	for from := 0; from < count; from += blockRows {
		b, err := values.load(r.kernels, &r.room.key, from, min(blockRows, count-from))
		if err != nil {
			return
		}
		copy(entries[from:], r.rank(k, b, everyRow[:b.rows]))
	}
	entries[count] = r.steps[k].null
	if r.ranked == nil {
		r.ranked = make([]router, len(r.keys))
	}
	r.ranked[k] = r.byEntry(&r.keys[k], entries)
}
