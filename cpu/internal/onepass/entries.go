package onepass

import (
	"bytes"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// An entry is a value of a dictionary as it is stored, with a byte for a bool. Nil is null.
type entry []byte

var boolEntries = [2]entry{{0}, {1}}

// entryOf reads a flat column whose offsets are sound.
func entryOf(c *batch.Child, i int) entry {
	values := batch.Bytes(c.Values)
	switch at := c.Offset + i; {
	case c.Shape == layout.Empty, c.Validity != nil && bitutil.BitIsNotSet(batch.Bytes(c.Validity), at):
		return nil
	case len(values) == 0:
		return entry{}
	case c.Shape == layout.Bits:
		return boolEntries[values[at/8]>>(at%8)&1]
	case c.Shape == layout.Variable:
		return values[reshape.OffsetAt(&c.Column, i):reshape.OffsetAt(&c.Column, i+1)]
	default:
		return values[at*c.Width:][:c.Width]
	}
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
	size := c.Len * c.Width
	if c.Shape == layout.Variable && c.Len > 0 {
		size += int(min(max(reshape.OffsetAt(&c.Column, c.Len)-reshape.OffsetAt(&c.Column, 0), 0), int64(mem.Len(c.Values))))
	}
	return size
}

// sameMemory reports whether two flat columns are one.
func sameMemory(a, b *batch.Child) bool {
	for i, slot := range reshape.Buffers(&a.Column) {
		x, y := batch.Bytes(*slot), batch.Bytes(*reshape.Buffers(&b.Column)[i])
		if unsafe.SliceData(x) != unsafe.SliceData(y) || len(x) != len(y) {
			return false
		}
	}
	return a.Offset == b.Offset && a.Len == b.Len
}

// startAlike reports whether the shorter of two sound flat columns is the start of the other.
func startAlike(a, b *batch.Child) bool {
	for i := range min(a.Len, b.Len) {
		if x, y := entryOf(a, i), entryOf(b, i); (x == nil) != (y == nil) || !bytes.Equal(x, y) {
			return false
		}
	}
	return true
}

// setTight gives a flat column that has no buffers yet all the entries of another, at offset 0 and with no bytes to spare.
// It shares them if they already start so.
func setTight(c *batch.Child, allocator memory.Allocator, from *batch.Child) {
	switch plain := from.Offset == 0 && from.Validity == nil && from.Values != nil && from.Len > 0; {
	case plain && from.Shape == layout.Fixed:
		c.Len, c.Values = from.Len, mem.Slice(from.Values, 0, from.Len*c.Width)
	case plain && from.Shape == layout.Variable && reshape.OffsetAt(&from.Column, 0) == 0:
		c.Len, c.Offsets = from.Len, mem.Slice(from.Offsets, 0, (from.Len+1)*c.Width)
		c.Values = mem.Slice(from.Values, 0, int(reshape.OffsetAt(&from.Column, from.Len)))
	default:
		setEntries(c, allocator, from.Len, func(i int) entry { return entryOf(from, i) })
	}
}

// setEntries gives a flat column that has no buffers yet n entries.
func setEntries(c *batch.Child, allocator memory.Allocator, n int, at func(i int) entry) {
	allocate := func(slot *batch.Buffer, size int) []byte {
		buffer := batch.NewBuffer(allocator, size)
		*slot = buffer
		return buffer.Bytes()
	}
	size := 0
	for i := range n {
		e := at(i)
		if size += len(e); e == nil {
			c.Nulls++
		}
	}
	if c.Len = n; c.Nulls > 0 && c.Shape != layout.Empty {
		setBits(allocate(&c.Validity, (n+7)/8), n, func(i int) bool { return at(i) != nil })
	}
	switch c.Shape {
	case layout.Bits:
		setBits(allocate(&c.Values, (n+7)/8), n, func(i int) bool { return bytes.Equal(at(i), boolEntries[1]) })
	case layout.Fixed:
		values := allocate(&c.Values, n*c.Width)
		clear(values)
		for i := range n {
			copy(values[i*c.Width:], at(i))
		}
	case layout.Variable:
		offsets, values, end := allocate(&c.Offsets, (n+1)*c.Width), allocate(&c.Values, size), 0
		for i := range n {
			setInteger(offsets, c.Width, i, end)
			end += copy(values[end:], at(i))
		}
		setInteger(offsets, c.Width, n, end)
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
