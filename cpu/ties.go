package cpu

import (
	"bytes"
	"math"
	"math/bits"
	"sort"

	"github.com/cleave-go/cleave/scheme"
)

// A span is the boundaries from low up to high.
type span struct{ low, high uint32 }

func (s span) empty() bool { return s.low == s.high }

// A tie is a row of a block, and the boundaries that it has not yet been told from.
type tie struct {
	span
	row    int32
	at     uint32 // while it is searched for
	prefix uint64
}

// A sorter compares a block of one key with its boundaries, which within any tie are sorted by this key. It narrows
// each tie to those that equal its row, and gives the row the id after them.
type sorter struct {
	*keyBlock
	table *scheme.TableColumn
	ids   []uint32
	equal []tie // those that are done with this key, and still have boundaries
}

func flipOf(key *scheme.Key) uint64 {
	if key.Descending {
		return math.MaxUint64
	}
	return 0
}

func (s *sorter) settle(row int32, equal span) {
	if s.ids[row] = equal.high; !equal.empty() {
		s.equal = append(s.equal, tie{span: equal, row: row})
	}
}

// narrow takes ties past a key that is not the first.
func (s *sorter) narrow(ties []tie, prefixes []uint64, bias uint64) {
	open, valid := ties[:0], s.table.Valid
	for _, t := range ties {
		if null := s.isNull(int(t.row)); null || !valid[t.low] || !valid[t.high-1] {
			values, nulls := splitNulls(t.span, valid, s.NullsFirst)
			if t.span = values; null {
				t.span = nulls
			}
			if null || t.empty() {
				s.settle(t.row, t.span)
				continue
			}
		}
		t.prefix = prefixes[t.row] ^ bias
		open = append(open, t)
	}
	s.finish(s.byPrefix(open, s.table.Prefixes))
}

// finish settles ties in which the prefixes are equal.
func (s *sorter) finish(ties []tie) {
	wide := s.Type.Wide()
	for _, t := range ties {
		if wide {
			t.span = s.byValue(t.span, s.bytes(int(t.row)))
		}
		s.settle(t.row, t.span)
	}
}

// splitNulls parts a span into the boundaries that are not null and those that are.
func splitNulls(all span, valid []bool, nullsFirst bool) (values, nulls span) {
	cut := all.low + uint32(sort.Search(int(all.high-all.low), func(i int) bool { return valid[int(all.low)+i] == nullsFirst }))
	if nullsFirst {
		return span{cut, all.high}, span{all.low, cut}
	}
	return span{all.low, cut}, span{cut, all.high}
}

// byPrefix narrows each tie to the boundaries that have its prefix, and returns those that are left with any. All take
// each step of their searches together, so that no load waits for the one before, and no branch depends on one.
func (s *sorter) byPrefix(ties []tie, prefixes []uint64) []tie {
	flip, widest := flipOf(s.Key), uint32(0)
	for i := range ties {
		t := &ties[i]
		t.at, widest = t.low, max(widest, t.high-t.low)
	}
	for step := uint64(1) << bits.Len32(widest) >> 1; step > 0; step >>= 1 {
		advance(ties, prefixes, step, flip)
	}
	left := ties[:0]
	for _, t := range ties {
		if s.ids[t.row] = t.at; t.at == t.low || prefixes[t.at-1] != t.prefix {
			continue
		}
		if prefixes[t.low] != t.prefix {
			before := prefixes[t.low : t.at-1]
			if t.low = t.at - 1; before[len(before)-1] == t.prefix {
				t.low -= uint32(len(before) - sort.Search(len(before), func(i int) bool { return before[i] == t.prefix }))
			}
		}
		t.high = t.at
		left = append(left, t)
	}
	return left
}

func advance(ties []tie, prefixes []uint64, step, flip uint64) {
	for i := range ties {
		t := &ties[i]
		at := uint64(t.at)
		further := min(at+step, uint64(t.high))
		_, after := bits.Sub64(t.prefix^flip, prefixes[further-1]^flip, 0)
		t.at = uint32(at + (further-at)&(after-1))
	}
}

// byValue narrows a span by comparing in full. If no boundary equals the value, the span is empty and lies where it would.
func (s *sorter) byValue(all span, value []byte) span {
	for !all.empty() {
		middle := all.low + (all.high-all.low)/2
		switch order := s.compare(middle, value); {
		case order < 0:
			all.low = middle + 1
		case order > 0:
			all.high = middle
		default:
			first := sort.Search(int(middle-all.low), func(i int) bool { return s.compare(all.low+uint32(i), value) == 0 })
			more := sort.Search(int(all.high-middle-1), func(i int) bool { return s.compare(middle+1+uint32(i), value) > 0 })
			return span{all.low + uint32(first), middle + 1 + uint32(more)}
		}
	}
	return all
}

// byOneValue is byValue for a span whose boundaries are all equal.
func (s *sorter) byOneValue(all span, value []byte) span {
	switch order := s.compare(all.low, value); {
	case order < 0:
		all.low = all.high
	case order > 0:
		all.high = all.low
	}
	return all
}

// compare orders a boundary against a value, as the key sorts them.
func (s *sorter) compare(boundary uint32, value []byte) int {
	stored := s.table.Value(int(boundary))
	if s.Descending {
		stored, value = value, stored
	}
	if s.Type.Class == scheme.Signed {
		return compareWideIntegers(stored, value)
	}
	return bytes.Compare(stored, value)
}
