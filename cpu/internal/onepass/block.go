package onepass

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// An extent is a number of rows, and their bytes in each string column.
type extent struct {
	rows  int
	bytes []int
}

func (e *extent) set(to extent) { e.rows, e.bytes = to.rows, append(e.bytes[:0], to.bytes...) }

// content is what a region holds.
type content uint8

const (
	validity content = iota
	booleans
	values
	offsets
	stringBytes
)

// A region is where one buffer of one column lies in a block.
type region struct {
	content
	column int
	width  int // of a value or an offset
	text   int // the column's number among the string columns
}

func (r *region) size(e extent) int {
	switch r.content {
	case validity, booleans:
		return (e.rows + 7) / 8
	case values:
		return e.rows * r.width
	case offsets:
		return (e.rows + 1) * r.width
	default:
		return e.bytes[r.text]
	}
}

// fieldOf returns the buffer of a column that the region is for.
func (r *region) fieldOf(c *batch.Column) *batch.Buffer {
	switch r.content {
	case validity:
		return &c.Validity
	case offsets:
		return &c.Offsets
	default:
		return &c.Values
	}
}

// A block is the one allocation that holds a piece: the regions in turn, each padded.
type block struct {
	memory   *memory.Buffer
	capacity extent
}

// A format says how the flat columns of a piece lie in its block, and what they count for against the target.
type format struct {
	like      *batch.Batch
	allocator memory.Allocator
	regions   []region
	texts     []int // the string columns
	alike     []alike
	blockBits int // that a row takes in a block, apart from its strings' bytes

	// Every block has room for every validity bitmap, but those of columns that have had no null are never touched.
	nulled []bool
	inUse  int // regions

	indexBits int // that a row's dictionary indices have more than the numbers that stand for them
	rowBits   int // that a row counts for, apart from its strings' bytes
	target    int // the bytes that a piece's rows may count for

	blanks [][]batch.Column // see retire
	unused []batch.Batch
}

// alike is so many regions whose size, like that of one of them, depends only on the rows.
type alike struct {
	region
	count int
}

func newFormat(like *batch.Batch, indexBits int, allocator memory.Allocator) *format {
	f := &format{like: like, indexBits: indexBits, allocator: allocator, nulled: make([]bool, len(like.Columns))}
	for i, c := range like.Columns {
		add := func(what content, bits int) {
			f.regions = append(f.regions, region{what, i, c.Width, len(f.texts)})
			f.blockBits += bits
			f.tally(region{content: what, width: c.Width})
		}
		if c.Shape != layout.Empty {
			add(validity, 1)
		}
		switch c.Shape {
		case layout.Bits:
			add(booleans, 1)
		case layout.Fixed:
			add(values, 8*c.Width)
		case layout.Variable:
			add(offsets, 8*c.Width)
			add(stringBytes, 0)
			f.texts = append(f.texts, i)
		}
	}
	return f
}

func (f *format) tally(r region) {
	switch i := slices.IndexFunc(f.alike, func(a alike) bool { return a.region == r }); {
	case i >= 0:
		f.alike[i].count++
	case r.content != stringBytes:
		f.alike = append(f.alike, alike{r, 1})
	}
}

// used reports whether a region has anything in it.
func (f *format) used(r *region) bool { return r.content != validity || f.nulled[r.column] }

// admit notes the columns of b that have nulls, whose bitmaps count from now on, and sets the target.
func (f *format) admit(b *batch.Batch, target int) {
	f.target = target
	f.rowBits, f.inUse = f.blockBits+f.indexBits, len(f.regions)
	for i := range b.Columns {
		c := &b.Columns[i]
		f.nulled[i] = f.nulled[i] || hasNulls(c)
		if !f.nulled[i] && c.Shape != layout.Empty {
			f.rowBits, f.inUse = f.rowBits-1, f.inUse-1
		}
	}
}

func hasNulls(c *batch.Column) bool {
	return c.Validity != nil && c.Nulls != 0 && c.Shape != layout.Empty
}

// bits returns what rows count for against the target.
func (f *format) bits(e extent) int64 {
	bits := int64(e.rows) * int64(f.rowBits)
	for _, bytes := range e.bytes {
		bits += 8 * int64(bytes)
	}
	return bits
}

// blockSize returns the bytes of a block with a capacity. One line is to spare, for an allocator that does not align.
func (f *format) blockSize(capacity extent) int {
	size := mem.Alignment
	for i := range f.alike {
		size += f.alike[i].count * mem.Padded(f.alike[i].size(capacity))
	}
	for _, bytes := range capacity.bytes {
		size += mem.Padded(bytes)
	}
	return size
}

// allocate gives a block memory for its capacity.
func (f *format) allocate(b *block) { b.memory = batch.NewBuffer(f.allocator, f.blockSize(b.capacity)) }

// A span is where a region starts in its block's memory, and its padded size.
type span struct{ start, size int }

func (b *block) bytes(s span) []byte { return b.memory.Bytes()[s.start:][:s.size] }

// spans yields the number and the span of each region of a block that is used.
func (f *format) spans(b *block) iter.Seq2[int, span] {
	return func(yield func(int, span) bool) {
		at := span{start: b.memory.Len() - len(kernel.Aligned(b.memory.Bytes()))}
		for i := range f.regions {
			at = span{at.start + at.size, mem.Padded(f.regions[i].size(b.capacity))}
			if f.used(&f.regions[i]) && !yield(i, at) {
				return
			}
		}
	}
}

// blank returns a batch with no buffers.
func (f *format) blank(rows int) *batch.Batch {
	if len(f.unused) == 0 {
		f.unused = make([]batch.Batch, 32) // several at a time, since allocating each would slow small pieces
	}
	b := &f.unused[0]
	f.unused = f.unused[1:]
	b.Schema, b.Rows = f.like.Schema, rows
	if last := len(f.blanks) - 1; last >= 0 {
		b.Columns, f.blanks = f.blanks[last], f.blanks[:last]
	} else {
		b.Columns = slices.Clone(f.like.Columns)
	}
	return b
}

// retire releases a piece, and keeps its list of columns for another, since a wide one is nearly as large as the rows.
// A sink that has wrongly kept the piece finds no columns in it.
func (f *format) retire(piece *batch.Batch) {
	piece.Release()
	f.blanks, piece.Columns = append(f.blanks, piece.Columns), nil
}

// seal completes the buffers of a block that holds some rows, and returns them as a batch, which shares its memory.
func (f *format) seal(b *block, held extent) *batch.Batch {
	piece := f.blank(held.rows)
	for i := range piece.Columns {
		if c := &piece.Columns[i]; c.Shape == layout.Empty {
			c.Nulls = held.rows
		}
	}
	buffers := make([]memory.Buffer, 0, f.inUse) // one allocation, since many would slow wide pieces
	for i, at := range f.spans(b) {
		r := &f.regions[i]
		c, size := &piece.Columns[r.column], r.size(held)
		buffer := b.bytes(at)[:size]
		switch r.content {
		case offsets:
			layout.SetOffset(buffer, r.width, held.rows, held.bytes[r.text])
		case validity, booleans:
			buffer[size-1] &= 0xFF >> (-held.rows & 7)
		}
		if r.content == validity {
			c.Nulls = held.rows - bitutil.CountSetBits(buffer, 0, held.rows)
			if c.Nulls == 0 {
				continue
			}
		}
		buffers = append(buffers, *memory.SliceBuffer(b.memory, at.start, size))
		*r.fieldOf(c) = &buffers[len(buffers)-1]
	}
	return piece
}

// extentOf measures rows from up to to of a batch whose offsets are sound. It reuses the memory of e.
func (f *format) extentOf(b *batch.Batch, from, to int, e extent) extent {
	e.rows, e.bytes = to-from, e.bytes[:0]
	for _, i := range f.texts {
		e.bytes = append(e.bytes, int(reshape.OffsetAt(&b.Columns[i], to)-reshape.OffsetAt(&b.Columns[i], from)))
	}
	return e
}

// copyOut returns rows from up to to of a batch as a piece that has no memory to spare.
func (f *format) copyOut(src *batch.Batch, from, to int) *batch.Batch {
	b := block{capacity: f.extentOf(src, from, to, extent{})}
	f.allocate(&b)
	defer b.memory.Release()
	for i, at := range f.spans(&b) {
		r := &f.regions[i]
		c, dst := &src.Columns[r.column], b.bytes(at)
		data, first := batch.Bytes(*r.fieldOf(c)), c.Offset+from
		switch {
		case r.content == validity && data == nil:
			memory.Set(dst, 0xFF)
		case r.content == validity, r.content == booleans:
			bitutil.CopyBitmap(data, first, to-from, dst, 0)
		case r.content == values:
			copy(dst, data[first*r.width:][:(to-from)*r.width])
		case r.content == stringBytes:
			copy(dst, data[reshape.OffsetAt(c, from):reshape.OffsetAt(c, to)])
		case r.width == 4:
			rebase(mem.View[int32](dst), mem.View[int32](data)[first:][:to-from])
		default:
			rebase(mem.View[int64](dst), mem.View[int64](data)[first:][:to-from])
		}
	}
	piece := f.seal(&b, b.capacity)
	piece.Metadata = src.Metadata
	return piece
}

func rebase[O kernel.Offset](dst, src []O) {
	for i, offset := range src {
		dst[i] = offset - src[0]
	}
}
