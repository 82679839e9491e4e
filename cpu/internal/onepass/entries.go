package onepass

import (
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// An entry is a value of a dictionary, as [reshape.Entries.At] returns it.
type entry = []byte

// held is the entries of a dictionary that the stream keeps.
type held struct {
	batch.Child
	entries reshape.Entries
}

// hold replaces them with some whose offsets are sound.
func (h *held) hold(c *batch.Child) {
	h.drop()
	h.Child, h.entries = retained(c), reshape.EntriesOf(c)
}

func (h *held) drop() {
	reshape.Release(&h.Column)
	*h = held{}
}

func (h *held) is(c *batch.Child) bool { return reshape.SameMemory(&h.Child, c) }

// startsLike reports whether the shorter of h and a sound column is the start of the other.
func (h *held) startsLike(c *batch.Child) bool {
	other := reshape.EntriesOf(c)
	return h.entries.StartWith(&other, 0, min(h.Len, c.Len))
}

func retained(c *batch.Child) batch.Child {
	return batch.Child{Column: reshape.Retained(c.Column), Len: c.Len}
}

// checkEntries reports an error unless a flat column's offsets are sound.
func checkEntries(c *batch.Child) error {
	if c.Shape != layout.Variable || c.Len == 0 {
		return nil
	}
	offsets := batch.Bytes(c.Offsets)[c.Offset*c.Width:][:(c.Len+1)*c.Width]
	if bad := reshape.FirstBadRow(offsets, c.Width, mem.Len(c.Values)); bad >= 0 {
		return reshape.OffsetsError(&c.Column, bad)
	}
	return nil
}

// entryBytes returns the size of all of a flat column's values and offsets, which may be unsound.
func entryBytes(c *batch.Child) int {
	if c.Shape == layout.Variable && c.Len > 0 {
		return c.Len*c.Width + stringSize(&c.Column, c.Len)
	}
	return c.Len * c.Width
}

// stringSize returns the bytes of a string column's first rows, whose offsets may be unsound.
func stringSize(c *batch.Column, rows int) int {
	return int(min(max(reshape.OffsetAt(c, rows)-reshape.OffsetAt(c, 0), 0), int64(mem.Len(c.Values))))
}

// setTight gives a flat column that has no buffers yet all the entries of another, at offset 0 and with no bytes to spare.
// It shares them if they already start so.
func setTight(c *batch.Child, allocator memory.Allocator, from *held) {
	switch plain := from.Offset == 0 && from.Validity == nil && from.Values != nil && from.Len > 0; {
	case plain && from.Shape == layout.Fixed:
		c.Len, c.Values = from.Len, mem.Slice(from.Values, 0, from.Len*c.Width)
	case plain && from.Shape == layout.Variable && reshape.OffsetAt(&from.Column, 0) == 0:
		c.Len, c.Offsets = from.Len, mem.Slice(from.Offsets, 0, (from.Len+1)*c.Width)
		c.Values = mem.Slice(from.Values, 0, int(reshape.OffsetAt(&from.Column, from.Len)))
	default:
		setEntries(c, allocator, from.Len, from.entries.At)
	}
}

// setEntries gives a flat column that has no buffers yet n entries.
func setEntries(c *batch.Child, allocator memory.Allocator, n int, at func(i int) entry) {
	allocate := func(field *batch.Buffer, size int) []byte {
		buffer := batch.NewBuffer(allocator, size)
		*field = buffer
		return buffer.Bytes()
	}
	size := 0
	for i := range n {
		e := at(i)
		size += len(e)
		if e == nil {
			c.Nulls++
		}
	}
	c.Len = n
	if c.Nulls > 0 && c.Shape != layout.Empty {
		setBits(allocate(&c.Validity, (n+7)/8), n, func(i int) bool { return at(i) != nil })
	}
	switch c.Shape {
	case layout.Bits:
		setBits(allocate(&c.Values, (n+7)/8), n, func(i int) bool { return at(i) != nil && at(i)[0] == 1 })
	case layout.Fixed:
		values := allocate(&c.Values, n*c.Width)
		clear(values)
		for i := range n {
			copy(values[i*c.Width:], at(i))
		}
	case layout.Variable:
		offsets, values, end := allocate(&c.Offsets, (n+1)*c.Width), allocate(&c.Values, size), 0
		for i := range n {
			layout.SetOffset(offsets, c.Width, i, end)
			end += copy(values[end:], at(i))
		}
		layout.SetOffset(offsets, c.Width, n, end)
	}
}

func setBits(bitmap []byte, n int, isSet func(i int) bool) {
	clear(bitmap)
	for i := range n {
		if isSet(i) {
			bitutil.SetBit(bitmap, i)
		}
	}
}
