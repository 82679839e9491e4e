package cpu

import (
	"encoding/binary"
	"sort"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A keyColumn finds the values of one key, or of a field or the element within one. It checks every index, view and
// offset before it follows it.
type keyColumn struct {
	*routing.Key
	column   *batch.Column
	hops     []array // the structs that have nulls, the dictionaries and the runs that lie before the values
	array            // the values
	children []keyColumn
}

// An array is the buffers of one column, from its row 0 on.
type array struct {
	layout.Layout
	first    int    // the column's offset
	validity bitmap // with no bytes if there are no nulls
	offsets  []byte
	values   []byte       // for Runs, their ends
	sources  [][]byte     // Viewed: the views themselves, and then the buffers that they number
	items    int          // the length of the dictionary, or of a list's child
	indexKey *routing.Key // Indexed: its indices, as if they were a key
}

// newKeyColumn reads a column that has passed its batch's Check with this many rows.
func newKeyColumn(key *routing.Key, c *batch.Column, rows int) keyColumn {
	k := keyColumn{Key: key, column: c}
	if rows == 0 {
		return k // its buffers are unchecked, and nothing can reach them
	}
	for _, field := range key.Path {
		if parent := newArray(c); parent.validity.bytes != nil {
			parent.items = rows
			k.hops = append(k.hops, parent)
		}
		c = reshape.Aligned(c, field)
	}
	for c.Shape == layout.Indexed || c.Shape == layout.Runs {
		k.hops = append(k.hops, newArray(c))
		values := &c.Children[len(c.Children)-1]
		if values.Len == 0 {
			return k
		}
		c = &values.Column
	}
	k.array = newArray(c)
	for i := range key.Children {
		child := &c.Children[i].Column
		if c.Shape == layout.Struct || c.Shape == layout.FixedList {
			child = reshape.Aligned(c, i)
		}
		k.children = append(k.children, newKeyColumn(&key.Children[i], child, c.Children[i].Len))
	}
	return k
}

func newArray(c *batch.Column) array {
	a := array{Layout: c.Layout, first: c.Offset, validity: bitmapOf(c, c.Validity), values: bytesOf(c.Values)}
	if len(c.Children) > 0 {
		a.items = c.Children[0].Len
	}
	switch skipped := c.Offset * c.Width; c.Shape {
	case layout.Variable, layout.List:
		a.offsets = bytesOf(c.Offsets)[skipped:]
	case layout.ListView:
		a.offsets, a.values = bytesOf(c.Offsets)[skipped:], a.values[skipped:]
	case layout.Fixed:
		a.values = a.values[skipped:]
	case layout.Viewed:
		a.values = a.values[skipped:]
		a.sources = [][]byte{a.values}
		for _, buffer := range c.Data {
			a.sources = append(a.sources, bytesOf(buffer))
		}
	case layout.Indexed:
		a.values = a.values[skipped:]
		a.indexKey = &routing.Key{Type: scalar.Type{Class: scalar.Signed, Width: c.Width}}
		if reshape.IsUnsigned(c) {
			a.indexKey.Type.Class = scalar.Unsigned
		}
	case layout.Runs:
		a.values = bytesOf(c.Children[0].Values)[c.Children[0].Offset*c.Width:]
	}
	return a
}

// bytesOf returns a slice that is not nil, and whose capacity is safe to read.
func bytesOf(buffer batch.Buffer) []byte {
	if b := batch.Bytes(buffer); b != nil {
		return b[:len(b):len(b)]
	}
	return []byte{}
}

// integerAt returns element i of an array of signed integers.
func integerAt(numbers []byte, width, i int) int {
	switch width {
	case 1:
		return int(int8(numbers[i]))
	case 2:
		return int(int16(binary.LittleEndian.Uint16(numbers[2*i:])))
	case 4:
		return int(int32(binary.LittleEndian.Uint32(numbers[4*i:])))
	default:
		return int(binary.LittleEndian.Uint64(numbers[8*i:]))
	}
}

func (a *array) isNull(row int) bool {
	bit := a.first + row
	return a.validity.bytes != nil && a.validity.bytes[bit>>3]>>(bit&7)&1 == 0
}

// What locate returns in place of a row.
const (
	nullRow = -1
	badRow  = -2
)

// locate follows a row through the hops, to its place among the values.
func (k *keyColumn) locate(row int) int {
	for i := range k.hops {
		hop := &k.hops[i]
		switch {
		case hop.Shape == layout.Runs:
			row = hop.runOf(row)
		case hop.isNull(row):
			return nullRow
		case hop.Shape == layout.Indexed:
			row = integerAt(hop.values, hop.Width, row)
			if hop.indexKey.Type.Class == scalar.Unsigned && hop.Width < 8 {
				row &= 1<<(8*hop.Width) - 1
			}
		}
		if row < 0 || row >= hop.items {
			return badRow
		}
	}
	return row
}

func (a *array) runOf(row int) int {
	return sort.Search(a.items, func(run int) bool { return integerAt(a.values, a.Width, run) > a.first+row })
}

// bitBytes holds a bool as [routing.Key.Append] takes it.
var bitBytes = [2]byte{0, 1}

// value returns a row of a key that is not nested as Arrow stores it, or nil for null. It returns false if the row
// points outside its buffers.
func (k *keyColumn) value(row int) (stored []byte, ok bool) {
	if k.hops != nil {
		row = k.locate(row)
		if row < 0 {
			return nil, row == nullRow
		}
	}
	switch {
	case k.Shape == layout.Variable:
		start, end, ok := k.extent(row, len(k.values))
		if !ok || k.isNull(row) {
			return nil, ok
		}
		return k.values[start:end], true
	case k.Shape == layout.Empty || k.isNull(row):
		return nil, true
	case k.Shape == layout.Viewed:
		return k.view(row)
	case k.Shape == layout.Bits:
		bit := k.first + row
		return bitBytes[k.values[bit>>3]>>(bit&7)&1:][:1], true
	default:
		return k.values[row*k.Width:][:k.Width], true
	}
}

// extent returns where a string or a list lies among size bytes or elements.
func (a *array) extent(row, size int) (start, end int, ok bool) {
	switch a.Shape {
	case layout.FixedList:
		return row * a.Width, (row + 1) * a.Width, true
	case layout.ListView:
		start = integerAt(a.offsets, a.Width, row)
		end = start + integerAt(a.values, a.Width, row)
	default:
		start, end = integerAt(a.offsets, a.Width, row), integerAt(a.offsets, a.Width, row+1)
	}
	return start, end, 0 <= start && start <= end && end <= size
}

func (a *array) view(row int) (stored []byte, ok bool) {
	view := a.values[16*row:][:16]
	length := uint(binary.LittleEndian.Uint32(view))
	if length <= layout.MaxInline {
		return view[4:][:length], true
	}
	buffer, start := uint(binary.LittleEndian.Uint32(view[8:])), uint(binary.LittleEndian.Uint32(view[12:]))
	data := a.sources[1:]
	if buffer >= uint(len(data)) || (start|length)>>31 != 0 || start+length > uint(len(data[buffer])) {
		return nil, false
	}
	return data[buffer][start : start+length], true
}

func (k *keyColumn) blame(row int, err error) error {
	return &batch.ColumnError{Column: k.Name, Row: row, Err: err}
}
