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
	row int32
}

// A sorter compares a block of one key with its boundaries. Each method narrows a span, within which the boundaries
// are sorted by this key, to those that equal a row. If there are none, the span is empty and lies where they would.
type sorter struct {
	*keyBlock
	table *scheme.TableColumn
}

func flipOf(key *scheme.Key) uint64 {
	if key.Descending {
		return math.MaxUint64
	}
	return 0
}

// narrow takes each tie past this key, and returns those that are left.
func (s sorter) narrow(ties []tie, ids []uint32, prefixes []uint64, bias uint64) []tie {
	left, flip, wide := ties[:0], flipOf(s.Key), s.Type.Wide()
	for _, t := range ties {
		if null := s.isNull(int(t.row)); null || !s.table.Valid[t.low] || !s.table.Valid[t.high-1] {
			values, nulls := splitNulls(t.span, s.table.Valid, s.NullsFirst)
			if t.span = values; null {
				t.span = nulls
			}
			if null || t.empty() {
				ids[t.row], left = t.high, keep(left, t)
				continue
			}
		}
		if t.span = byPrefix(t.span, s.table.Prefixes, prefixes[t.row]^bias, flip); wide && !t.empty() {
			t.span = s.byValue(t.span, s.bytes(int(t.row)))
		}
		ids[t.row], left = t.high, keep(left, t)
	}
	return left
}

func keep(ties []tie, t tie) []tie {
	if t.empty() {
		return ties
	}
	return append(ties, t)
}

// splitNulls parts a span into the boundaries that are not null and those that are.
func splitNulls(all span, valid []bool, nullsFirst bool) (values, nulls span) {
	cut := all.low + uint32(sort.Search(int(all.high-all.low), func(i int) bool { return valid[int(all.low)+i] == nullsFirst }))
	if nullsFirst {
		return span{cut, all.high}, span{all.low, cut}
	}
	return span{all.low, cut}, span{cut, all.high}
}

// byPrefix narrows a span that is not empty. The prefixes ascend once they are xored with flip.
func byPrefix(all span, prefixes []uint64, prefix, flip uint64) span {
	prefixes = prefixes[all.low:all.high]
	through := countThrough(prefixes, prefix^flip, flip)
	before := through
	if through > 0 && prefixes[through-1] == prefix {
		if before = 0; prefix^flip != 0 {
			before = countThrough(prefixes[:through], (prefix^flip)-1, flip)
		}
	}
	return span{all.low + before, all.low + through}
}

// countThrough counts the prefixes, of which there is at least one, that are at most limit. It has no branch on them.
func countThrough(prefixes []uint64, limit, flip uint64) uint32 {
	at := uint64(0)
	for n := uint64(len(prefixes)); n > 1; n -= n / 2 {
		_, after := bits.Sub64(limit, prefixes[at+n/2]^flip, 0)
		at += n / 2 & (after - 1)
	}
	_, after := bits.Sub64(limit, prefixes[at]^flip, 0)
	return uint32(at + 1 - after)
}

// byValue compares in full.
func (s sorter) byValue(all span, value []byte) span {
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

// compare orders a boundary against a value, as the key sorts them.
func (s sorter) compare(boundary uint32, value []byte) int {
	stored := s.table.Data[s.table.Offsets[boundary]:s.table.Offsets[boundary+1]]
	if s.Descending {
		stored, value = value, stored
	}
	if s.Type.Class == scheme.Signed {
		return compareWideIntegers(stored, value)
	}
	return bytes.Compare(stored, value)
}
