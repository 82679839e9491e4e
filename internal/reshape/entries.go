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

// Entries reads the values of a column that has no children, and whose offsets and views are sound.
type Entries struct {
	layout.Layout
	firstBit                        int
	validity, offsets, values, data []byte // values is never nil
}

// EntriesOf reads a flat host column.
func EntriesOf(c *batch.Child) Entries {
	e := Entries{Layout: c.Layout, firstBit: c.Offset, values: []byte{}}
	if c.Len == 0 { // its buffers are unchecked
		return e
	}
	offsetSize, valueSize := c.RowSizes()
	e.validity, e.offsets = batch.Bytes(c.Validity), batch.Bytes(c.Offsets)[c.Offset*offsetSize:]
	if mem.Len(c.Values) > 0 {
		e.values = batch.Bytes(c.Values)[c.Offset*valueSize:]
	}
	return e
}

// fetch brings a gathered column to the host.
func (g gatherer) fetch(c batch.Child) *Entries {
	buffers, contents := ownBuffers(&c.Column), [4][]byte{}
	g.Each(len(buffers), func(i int) { contents[i] = g.Download(buffers[i], 0, mem.Len(buffers[i])) })
	if contents[2] == nil {
		contents[2] = []byte{}
	}
	return &Entries{c.Layout, 0, contents[0], contents[1], contents[2], contents[3]}
}

var bitValues = []byte{0, 1}

// At returns entry i as it is stored, with a byte of 0 or 1 for a bool. Only a null is nil.
func (e *Entries) At(i int) []byte {
	bit := e.firstBit + i
	if e.Shape == layout.Empty || len(e.validity) > 0 && bitutil.BitIsNotSet(e.validity, bit) {
		return nil
	}
	switch e.Shape {
	case layout.Bits:
		return bitValues[e.values[bit/8]>>(bit%8)&1:][:1]
	case layout.Variable:
		return e.values[e.offset(i):e.offset(i+1)]
	case layout.Viewed:
		return viewAt(e.values, i).bytes(e.data)
	default:
		return e.values[i*e.Width:][:e.Width]
	}
}

func (e *Entries) offset(i int) int64 { return layout.OffsetAt(e.offsets, e.Width, i) }

func (e *Entries) equal(i int, other *Entries, j int) bool {
	a, b := e.At(i), other.At(j)
	return (a == nil) == (b == nil) && bytes.Equal(a, b)
}

// StartWith reports whether entries 0 to n of e equal entries from to from+n of other.
func (e *Entries) StartWith(other *Entries, from, n int) bool {
	if n > 0 && e.Shape == layout.Variable && len(e.validity)+len(other.validity) == 0 {
		shift := other.offset(from) - e.offset(0)
		for i := 1; i <= n; i++ {
			if e.offset(i)+shift != other.offset(from+i) {
				return false
			}
		}
		return bytes.HasPrefix(other.values[other.offset(from):], e.values[e.offset(0):e.offset(n)])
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
			if !g.ok() || !want.StartWith(got, at, other.Len) {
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

// distinct returns the first entry to have each value: entry i equals entry firsts[indexOf[i]].
func (e *Entries) distinct(n int) (indexOf, firsts []uint32) {
	indexOf = make([]uint32, n+1)
	table, count := make(Table, n+n/2+1), uint32(0)
	for i := range n {
		cell := table.Cell(e.At(i), func(j int) bool { return e.equal(i, e, j) })
		if *cell == 0 {
			*cell, indexOf[i] = uint32(i+1), count
			count++
		} else {
			indexOf[i] = indexOf[*cell-1]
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

// A Table is a hash table of the entries of a dictionary, which lie elsewhere. A cell has the position of one, counted
// from 1, or else 0. A map would take many times the memory of short entries.
type Table []uint32

var tableSeed = maphash.MakeSeed()

// Cell returns the cell of the entry that has a value, or else the free one for it. Equal reports whether the entry at
// a position has that value. The table must not be full.
func (t Table) Cell(value []byte, equal func(position int) bool) *uint32 {
	at, _ := bits.Mul64(maphash.Bytes(tableSeed, value), uint64(len(t)))
	for t[at] != 0 && !equal(int(t[at]-1)) {
		at++
		if at == uint64(len(t)) {
			at = 0
		}
	}
	return &t[at]
}
