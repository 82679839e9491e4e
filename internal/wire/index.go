package wire

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/layout"
)

// A Packing says what some packed parts hold. Its lists are running sums: part i has what lies between entries i and
// i+1. The parts are partitions, in order, but empty ones may be left out. If any is empty, so is the last part.
type Packing struct {
	Rows    []int
	Bodies  []int // in bytes
	Columns []Division
}

// A Division is what a [Packing] says of one column.
type Division struct {
	layout.Layout
	Rows     []int
	Nulls    []int // may be nil if there are none
	Items    []int // what offsets or views point to: bytes, or rows of the child
	Children []Division
	Shared   bool // whether there is only a part 0, of which every part has a copy
}

func amount(sums []int, part int) int {
	if sums == nil {
		return 0
	}
	return sums[part+1] - sums[part]
}

// Sizes returns the bytes that a part has in the column's Validity, Offsets, Values and only Data buffer.
func (d *Division) Sizes(part int) [4]int {
	rows := amount(d.Rows, part)
	offsetSize, valueSize := d.RowSizes()
	offsets, values := rows*offsetSize, rows*valueSize
	var validity, data int
	if amount(d.Nulls, part) > 0 && d.Shape.Nullable() {
		validity = (rows + 7) / 8
	}
	switch d.Shape {
	case layout.Bits:
		values = (rows + 7) / 8
	case layout.Variable:
		offsets, values = offsets+d.Width, amount(d.Items, part)
	case layout.List:
		offsets += d.Width
	case layout.Viewed:
		data = amount(d.Items, part)
	}
	return [4]int{validity, offsets, values, data}
}

func (e *Encoder) division(d *Division, part int) {
	if sizes := d.Sizes(part); sizes[3] > 0 {
		e.Column(amount(d.Nulls, part), sizes[:])
	} else {
		e.Column(amount(d.Nulls, part), sizes[:3])
	}
	for k := range d.Children {
		child, part := &d.Children[k], part
		if child.Shared {
			part = 0
		}
		e.Number(amount(child.Rows, part))
		e.division(child, part)
	}
}

// An Index has the header of each partition of some packed parts, and where its body lies.
type Index struct {
	offsets  []int32
	packing  Packing
	preamble Encoder // with which every header starts
	checksum uint32  // of the preamble
}

// NewIndex describes the parts of a batch that lie between offsets.
func NewIndex(schema *arrow.Schema, metadata arrow.Metadata, offsets []int32, packing Packing) *Index {
	preamble := Preamble(schema, metadata)
	return &Index{offsets, packing, preamble, crc32.ChecksumIEEE(preamble)}
}

// Len returns the number of partitions, empty ones included.
func (x *Index) Len() int { return len(x.offsets) - 1 }

// Rows returns the number of rows in partition i.
func (x *Index) Rows(i int) int { return int(x.offsets[i+1] - x.offsets[i]) }

// Header returns a new header for partition i, and the start and size of its body.
func (x *Index) Header(i int) (header []byte, start, size int) {
	const usualColumn = 10 // bytes of a header
	part := len(x.packing.Rows) - 2
	if x.Rows(i) > 0 {
		part = sort.SearchInts(x.packing.Rows, int(x.offsets[i]-x.offsets[0])+1) - 1
	}
	e := slices.Grow(slices.Clip(x.preamble), usualColumn*(len(x.packing.Columns)+1))
	e.Number(x.Rows(i))
	for k := range x.packing.Columns {
		e.division(&x.packing.Columns[k], part)
	}
	header = binary.LittleEndian.AppendUint32(e, crc32.Update(x.checksum, crc32.IEEETable, e[len(x.preamble):]))
	return header, x.packing.Bodies[part], amount(x.packing.Bodies, part)
}
