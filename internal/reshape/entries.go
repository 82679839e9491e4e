package reshape

// The entries of dictionaries are compared on the host.

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// entries are a gathered column that has no children, on the host.
type entries struct {
	layout.Layout
	validity, offsets, values, data []byte
}

func (g gatherer) fetch(c batch.Child) *entries {
	buffers, contents := append([]batch.Buffer{c.Validity, c.Offsets, c.Values}, c.Data...), [4][]byte{}
	g.Each(len(buffers), func(i int) { contents[i] = g.Download(buffers[i], 0, mem.Len(buffers[i])) })
	return &entries{c.Layout, contents[0], contents[1], contents[2], contents[3]}
}

var bitValues = []byte{0, 1}

// at returns bytes that are equal where the values are.
func (e *entries) at(i int) (value []byte, valid bool) {
	if e.Shape == layout.Empty || len(e.validity) > 0 && bitutil.BitIsNotSet(e.validity, i) {
		return nil, false
	}
	switch e.Shape {
	case layout.Bits:
		return bitValues[e.values[i/8]>>(i%8)&1:][:1], true
	case layout.Variable:
		return e.values[loadInt(e.offsets, e.Width, i):loadInt(e.offsets, e.Width, i+1)], true
	case layout.Viewed:
		return viewAt(e.values, i).bytes(e.data), true
	default:
		return e.values[i*e.Width:][:e.Width], true
	}
}

func (e *entries) equal(i int, other *entries, j int) bool {
	a, validA := e.at(i)
	b, validB := other.at(j)
	return validA == validB && bytes.Equal(a, b)
}

// startWith reports whether entries 0 to n of e equal entries from to from+n of other.
func (e *entries) startWith(other *entries, from, n int) bool {
	if e.Shape == layout.Variable && len(e.validity)+len(other.validity) == 0 {
		start := loadInt(other.offsets, e.Width, from)
		for i := 1; i <= n; i++ {
			if loadInt(e.offsets, e.Width, i) != loadInt(other.offsets, e.Width, from+i)-start {
				return false
			}
		}
		return bytes.HasPrefix(other.values[start:], e.values[:loadInt(e.offsets, e.Width, n)])
	}
	for i := range n {
		if !e.equal(i, other, from+i) {
			return false
		}
	}
	return true
}

// mostCompared is about the most bytes of dictionaries that come to the host at a time.
const mostCompared = 256 << 20

// areStartsOf reports whether the entries of each dictionary are the first of the longest.
func (g gatherer) areStartsOf(all []*batch.Child, longest *batch.Child) bool {
	if len(longest.Children) > 0 {
		return false
	}
	size := max(Size(longest.Column), 1)
	g.alias = true
	want := g.fetch(g.gather(&longest.Column, whole(longest)).Child)
	others := slices.DeleteFunc(slices.Clone(all), func(c *batch.Child) bool { return c == longest })
	for some := range slices.Chunk(others, max(mostCompared/size, 1)) {
		got, at := g.fetch(g.gather(&longest.Column, whole(some...)).Child), 0
		for _, other := range some {
			if !g.ok() || !want.startWith(got, at, other.Len) {
				return false
			}
			at += other.Len
		}
	}
	return true
}

// unify drops the repeated entries of a dictionary that was made of several, since many readers refuse those. It
// returns the new index of each entry and one to spare, or nothing if it changed nothing.
func (g gatherer) unify(dictionary *gathered, several bool) Ints {
	if !several || len(dictionary.Children) > 0 {
		return Ints{}
	}
	all := g.fetch(dictionary.Child)
	if !g.ok() {
		return Ints{}
	}
	indexOf, kept := all.distinct(dictionary.Len)
	if len(kept) == dictionary.Len {
		return Ints{}
	}
	repeated := dictionary.Column
	*dictionary = g.gather(&repeated, picked([]*batch.Column{&repeated}, []int{0, len(kept)}, g.positionsOf(kept)))
	return g.positionsOf(indexOf)
}

func (m vectors) positionsOf(list []uint32) Ints {
	return Ints{Buffer: m.Upload(mem.View[byte](list)), Len: len(list), Width: positionWidth, Unsigned: true}
}

// distinct returns the first entry to have each value: entry i equals entry firsts[indexOf[i]]. It has a table of its
// own, since a map would take many times the memory of short entries.
func (e *entries) distinct(n int) (indexOf, firsts []uint32) {
	indexOf, seed := make([]uint32, n+1), maphash.MakeSeed()
	table, count := make([]uint32, n+n/2+1), uint32(0) // entries, counted from 1
	for i := range n {
		value, _ := e.at(i)
		slot, _ := bits.Mul64(maphash.Bytes(seed, value), uint64(len(table)))
		for table[slot] != 0 && !e.equal(i, e, int(table[slot]-1)) {
			if slot++; slot == uint64(len(table)) {
				slot = 0
			}
		}
		if table[slot] == 0 {
			table[slot], indexOf[i] = uint32(i+1), count
			count++
		} else {
			indexOf[i] = indexOf[table[slot]-1]
		}
	}
	firsts = table[:0]
	for i, index := range indexOf[:n] {
		if int(index) == len(firsts) {
			firsts = append(firsts, uint32(i))
		}
	}
	return indexOf, firsts
}
