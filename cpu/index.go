package cpu

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A rangeIndex is what the CPU adds to a term's table.
type rangeIndex struct {
	shared kernel.Shared // of the first key
	sieve  *sieve        // nil if it would let too many rows through

	once  sync.Once // many tables never meet a row that ties
	steps []step    // one for each key
}

func indexOf(term *routing.Term) *rangeIndex {
	table := term.Table
	table.Indexed.Do(func() {
		table.Index = &rangeIndex{shared: kernel.NewShared(table.Columns[0].Shared), sieve: newSieve(term)}
	})
	return table.Index.(*rangeIndex)
}

// A sieve places rows by the prefix of their first key, and finds those for which that may not be enough.
type sieve struct {
	*kernel.Index
	least, null uint32 // the id of a value before all boundaries, and that of null
	nullsTie    bool

	// For each id, the prefix of the boundary before it, or one that is seldom met. It is nil if the prefix is enough.
	before []uint64
}

func newSieve(term *routing.Term) *sieve {
	key, column := &term.Keys[0], &term.Table.Columns[0]
	least, prefixes := 0, make([]uint64, 0, len(column.Valid))
	for i, valid := range column.Valid {
		if valid {
			prefixes = append(prefixes, column.Prefixes[i])
		} else if key.NullsFirst {
			least++
		}
	}
	s := &sieve{least: uint32(least), null: uint32(term.Table.Rows)}
	if key.NullsFirst {
		s.null = s.least
	}
	if equalsMatter(term, 0) || !prefixesAreExact(key, column) {
		// The boundaries are a sample of the rows, so where many of them tie with each other, many rows will.
		boundaries := len(prefixes)
		s.nullsTie = equalsMatter(term, 0) && boundaries < term.Table.Rows
		if s.nullsTie {
			boundaries = term.Table.Rows
		}
		if distinct := len(slices.Compact(slices.Clone(prefixes))); 3*distinct < 2*boundaries {
			return nil
		}
		s.before = append([]uint64{0}, column.Prefixes...)
		s.before[least] = 1
	}
	var flip uint64
	if key.Descending {
		flip = math.MaxUint64
	}
	s.Index = kernel.NewIndex(prefixes, flip, least)
	return s
}

// prefixesAreExact reports whether a value that has a boundary's prefix equals that boundary.
func prefixesAreExact(key *routing.Key, column *routing.TableColumn) bool {
	if key.Type.Wide() && key.Type.Class == scalar.Signed && column.Shift == 0 {
		for i, prefix := range column.Prefixes {
			if column.Valid[i] && (prefix == 0 || prefix == math.MaxUint64) { // as a clamped value has
				return false
			}
		}
		return true
	}
	return !key.Type.Wide()
}

// A step takes rows past one key. Before it, a row equals a span of boundaries in the earlier keys, and its id is that
// span's end. After it the same holds for this key too, unless there is no such span and the id is final.
type step struct {
	ranking
	outcomes   []outcome
	spanStarts []uint32 // for the end of each span after the step, its start

	// There is an outcome for each span and rank or, if those are too many, for each stretch of places that has one.
	firstOutcomes []uint32 // for the end of each span before the step
	stretches     *kernel.Index
}

// maxOutcomes keeps a table of every span and rank within the cache.
const maxOutcomes = 1 << 18

// An outcome is twice an id, plus 1 if the row still ties.
type outcome = uint32

// A span is the boundaries from start up to end.
type span struct{ start, end uint32 }

// place makes one number of a span and a rank. Each span has room in proportion to its boundaries, which spreads them evenly.
func (s *step) place(r span, rank uint32) uint64 {
	return uint64(r.start)*uint64(s.null+1) + uint64(r.end-r.start)*uint64(rank)
}

func (x *rangeIndex) stepsOf(term *routing.Term) []step {
	x.once.Do(func() {
		x.steps = make([]step, len(term.Keys))
		spans := []span{{0, uint32(term.Table.Rows)}}
		for k := range x.steps {
			key := &term.Keys[k]
			r, ranks := newRanking(key, &term.Table.Columns[k], equalsMatter(term, k))
			x.steps[k], spans = newStep(key, r, ranks, spans)
		}
	})
	return x.steps
}

// equalsMatter reports whether a row that equals a boundary up to key k may belong before it.
func equalsMatter(term *routing.Term, k int) bool { return k+1 < len(term.Keys) || term.UpperInclusive }

// newStep takes the rank of each boundary, and also returns the spans after the step.
func newStep(key *routing.Key, r ranking, ranks []uint32, spans []span) (s step, next []span) {
	s.ranking = r
	s.spanStarts = make([]uint32, len(ranks)+1)
	if len(spans) <= max(maxOutcomes/int(s.null+1), 1) {
		s.firstOutcomes = make([]uint32, len(ranks)+1)
	}
	var stretches []uint64
	for _, r := range spans {
		changes := s.changes(ranks[r.start:r.end])
		if s.firstOutcomes != nil {
			s.firstOutcomes[r.end] = uint32(len(s.outcomes))
		}
		for i, rank := range changes[:len(changes)-1] {
			equal, copies := s.equalTo(rank, r, ranks, key), 1
			if equal.start < equal.end {
				next, s.spanStarts[equal.end] = append(next, equal), equal.start
			}
			if s.firstOutcomes != nil {
				copies = int(changes[i+1] - rank)
			} else {
				stretches = append(stretches, s.place(r, rank))
			}
			for range copies {
				s.outcomes = append(s.outcomes, 2*equal.end+oneIf(equal.start < equal.end))
			}
		}
	}
	if stretches != nil {
		s.stretches = kernel.NewIndex(stretches[1:], 0, 0)
	}
	slices.SortFunc(next, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return s, next
}

// changes returns the first rank of each stretch that has one outcome among these boundaries, and the end of the last.
func (s *step) changes(boundaries []uint32) []uint32 {
	changes := []uint32{0, s.null, s.null + 1}
	for _, rank := range boundaries {
		changes = append(changes, rank, rank+1)
	}
	slices.Sort(changes)
	return slices.Compact(changes)
}

// equalTo narrows a span to the boundaries that have a rank. If none has, it is empty and lies where they would.
func (s *step) equalTo(rank uint32, r span, ranks []uint32, key *routing.Key) span {
	order := func(rank uint32) int64 {
		switch {
		case rank == s.null && key.NullsFirst:
			return math.MinInt64
		case rank == s.null:
			return math.MaxInt64
		case key.Descending:
			return -int64(rank)
		default:
			return int64(rank)
		}
	}
	within := ranks[r.start:r.end]
	start := sort.Search(len(within), func(i int) bool { return order(within[i]) >= order(rank) })
	end := sort.Search(len(within), func(i int) bool { return order(within[i]) > order(rank) })
	return span{r.start + uint32(start), r.start + uint32(end)}
}

// A ranking ranks the values of a key among the distinct ones that boundaries have for it. Ranks ascend as values do.
type ranking struct {
	prefixes *kernel.Index   // if they are exact
	strings  *kernel.Lexicon // otherwise
	null     uint32          // its rank, which follows all the others
}

// newRanking also returns the rank of each boundary.
func newRanking(key *routing.Key, column *routing.TableColumn, equalsMatter bool) (ranking, []uint32) {
	if !prefixesAreExact(key, column) {
		return rankStrings(key, column)
	}
	// A rank starts at each boundary, and another just above it. Where equals do not matter, a boundary shares the rank
	// of the values that follow it in the key's order.
	var starts []uint64
	for i, prefix := range column.Prefixes {
		if column.Valid[i] && (equalsMatter || !key.Descending) {
			starts = append(starts, prefix)
		}
		if column.Valid[i] && (equalsMatter || key.Descending) && prefix < math.MaxUint64 {
			starts = append(starts, prefix+1)
		}
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)
	r := ranking{prefixes: kernel.NewIndex(starts, 0, 0), null: uint32(len(starts) + 1)}
	return r, r.ofBoundaries(column, func(i int) uint32 {
		before, found := slices.BinarySearch(starts, column.Prefixes[i])
		return uint32(before) + oneIf(found)
	})
}

func rankStrings(key *routing.Key, column *routing.TableColumn) (ranking, []uint32) {
	values := make([][]byte, len(column.Valid))
	var distinct [][]byte
	for i, valid := range column.Valid {
		if !valid {
			continue
		}
		values[i] = column.Value(i)
		if key.Type.Class == scalar.Signed {
			values[i] = make([]byte, key.Type.Width)
			putSortable(values[i], column.Value(i))
		}
		distinct = append(distinct, values[i])
	}
	slices.SortFunc(distinct, bytes.Compare)
	distinct = slices.CompactFunc(distinct, bytes.Equal)
	r := ranking{strings: kernel.NewLexicon(distinct), null: uint32(2*len(distinct) + 1)}
	return r, r.ofBoundaries(column, func(i int) uint32 { return r.strings.Rank(values[i]) })
}

func (r *ranking) ofBoundaries(column *routing.TableColumn, rank func(i int) uint32) []uint32 {
	ranks := make([]uint32, len(column.Valid))
	for i, valid := range column.Valid {
		ranks[i] = r.null
		if valid {
			ranks[i] = rank(i)
		}
	}
	return ranks
}

// oneIf compiles to no branch.
func oneIf(condition bool) (n uint32) {
	if condition {
		n = 1
	}
	return n
}
