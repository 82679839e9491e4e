package kernel

import (
	"bytes"
	"slices"
	"sync"
)

// A Lexicon ranks strings among sorted, distinct values. A string's rank is twice the number of values before it, plus 1
// if it equals one.
type Lexicon struct {
	values [][]byte

	// A trie is many times as large as its values, so it may have only every stride-th of them. It is nil if even a few
	// are too long.
	once   sync.Once
	trie   *trie
	stride int
}

// NewLexicon keeps the values, which must not change.
func NewLexicon(values [][]byte) *Lexicon { return &Lexicon{values: values} }

func (l *Lexicon) growTrie() {
	for some, stride := l.values, 1; l.trie == nil && len(some) >= min(stride, 2); stride *= 2 {
		l.trie, l.stride = newTrie(some), stride
		var fewer [][]byte
		for i := 0; l.trie == nil && i < len(some); i += 2 {
			fewer = append(fewer, some[i])
		}
		some = fewer
	}
}

// refine turns a string's rank in the trie into its rank among all the values.
func (l *Lexicon) refine(s []byte, coarse uint32) uint32 {
	next := int(coarse/2) * l.stride
	if coarse%2 == 1 || next == 0 {
		return rank(next, coarse%2 == 1)
	}
	from := next - l.stride + 1
	before, equal := slices.BinarySearchFunc(l.values[from:min(next, len(l.values))], s, bytes.Compare)
	return rank(from+before, equal)
}

// Rank returns the rank of one string, by a binary search.
func (l *Lexicon) Rank(s []byte) uint32 {
	return rank(slices.BinarySearchFunc(l.values, s, bytes.Compare))
}

func rank(before int, equal bool) uint32 {
	if equal {
		return uint32(2*before + 1)
	}
	return uint32(2 * before)
}

// RankRoom is the scratch of [Set.Rank], for few enough rows that their bytes stay in the first-level cache.
type RankRoom struct {
	places [256][2]uint32 // where each string starts and ends
	stops  [256]uint32    // where it first differs from its value
}

// manyRows is the fewest rows in one call for which a trie is worth its memory.
const manyRows = 32

// Rank sets the rank of each of some ascending rows of the strings between sound offsets.
func (s *Set) Rank(ranks, rows []uint32, offsets []int32, data []byte, l *Lexicon, room *RankRoom) {
	one, n := l.Rank, 0
	var t *trie
	if len(rows) >= manyRows {
		l.once.Do(l.growTrie)
		t = l.trie
	}
	if t != nil {
		readable, _ := slices.BinarySearch(rows, uint32(wholeStrings(s, offsets, data, t.reach)))
		one, n = t.rank, s.whole(readable)
		for from := 0; from < n; from += len(room.places) {
			to := min(from+len(room.places), n)
			s.descend(ranks[from:to], rows[from:to], room.places[:], offsets, data, t.columns[:], t.steps, t.root, t.depth)
			s.compare(ranks[from:to], room.stops[:], room.places[:], data, t.padded, t.starts, t.ranks)
		}
	}
	for i := n; i < len(rows); i++ {
		ranks[i] = one(data[offsets[rows[i]]:offsets[rows[i]+1]])
	}
	if t != nil && l.stride > 1 {
		for i, row := range rows {
			ranks[i] = l.refine(data[offsets[row]:offsets[row+1]], ranks[i])
		}
	}
}
