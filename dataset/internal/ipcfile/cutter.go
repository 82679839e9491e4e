package ipcfile

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

var (
	errTooManyRows = errors.New("the rows take too much memory")
	errOutside     = errors.New("an array points outside its buffers")
)

// A cutter reads some rows of stored arrays, which arrow-go can only read whole. It checks only the offsets that it
// follows. After its first error it reads nothing more, and what it returns is of no use.
type cutter struct {
	budget stash.Budget
	alone  bool // there is one row, which may take more than a record should
	size   int64
	bits   []byte                   // scratch
	made   []interface{ Release() } // held until the record is made
	err    error
}

// record returns some rows of some columns, with the types, dictionaries and metadata of like.
func (c *cutter) record(like arrow.RecordBatch, columns []*stored, rows span) arrow.RecordBatch {
	defer func() {
		for _, made := range c.made {
			made.Release()
		}
	}()
	arrays := make([]arrow.Array, len(columns))
	for i, column := range columns {
		data := c.cut(like.Column(i).Data(), column, []span{rows})
		if c.err != nil {
			return nil
		}
		arrays[i] = array.MakeFromData(data)
		c.made = append(c.made, arrays[i])
	}
	return array.NewRecordBatchWithMetadata(like.Schema(), arrays, rows.Size, metadataOf(like))
}

// charge counts memory that the rows take, and fails if they now take too much.
func (c *cutter) charge(size int64) {
	c.size += size
	switch {
	case c.err != nil:
	case c.alone:
		c.err = c.budget.Check("one row", c.size, 2)
	case c.size > 2*int64(c.budget.Record):
		c.err = errTooManyRows
	}
}

// buffer returns nil if there is no room for it.
func (c *cutter) buffer(size int64) *memory.Buffer {
	c.charge(size)
	if c.err != nil {
		return nil
	}
	b := batch.NewBuffer(c.budget.Allocator, int(size))
	c.made = append(c.made, b)
	return b
}

// require fails unless the data is sound, and reports whether there has been no error.
func (c *cutter) require(sound bool) bool {
	if !sound {
		c.err = cmp.Or(c.err, errOutside)
	}
	return c.err == nil
}

// count returns the elements in some spans, which must lie within so many.
func (c *cutter) count(spans []span, limit int64) (n int64) {
	for _, s := range spans {
		if c.require(0 <= s.At && 0 <= s.Size && s.Size <= limit-s.At && s.Size <= layout.MaxOffset-n) {
			n += s.Size
		}
	}
	return n
}

func (c *cutter) readAt(into []byte, buffer *io.SectionReader, at int64) {
	if c.require(at >= 0 && int64(len(into)) <= buffer.Size()-at) && len(into) > 0 {
		_, err := buffer.ReadAt(into, at)
		c.err = unexpected(err)
	}
}

// read returns some spans of a buffer whose elements have a width, end to end.
func (c *cutter) read(buffer *io.SectionReader, spans []span, width int64) *memory.Buffer {
	if width == 0 {
		return c.buffer(0)
	}
	b := c.buffer(width * c.count(spans, buffer.Size()/width))
	for k, done := 0, int64(0); k < len(spans) && c.err == nil; k++ {
		c.readAt(b.Bytes()[done:][:spans[k].Size*width], buffer, spans[k].At*width)
		done += spans[k].Size * width
	}
	return b
}

func (c *cutter) readBits(buffer *io.SectionReader, spans []span) *memory.Buffer {
	b := c.buffer(bitutil.BytesForBits(c.count(spans, 8*buffer.Size())))
	if c.err != nil {
		return nil
	}
	clear(b.Bytes())
	done := 0
	for _, s := range spans {
		size := int(bitutil.BytesForBits(s.At%8 + s.Size))
		c.bits = slices.Grow(c.bits[:0], size)[:size]
		c.readAt(c.bits, buffer, s.At/8)
		bitutil.CopyBitmap(c.bits, int(s.At%8), int(s.Size), b.Bytes(), done)
		done += int(s.Size)
	}
	return b
}

// cut returns some spans of an array, end to end. It has the type and any dictionary of like.
func (c *cutter) cut(like arrow.ArrayData, s *stored, spans []span) arrow.ArrayData {
	own, err := layout.Of(like.DataType())
	c.err = cmp.Or(c.err, err)
	n := int(c.count(spans, s.Len))
	if c.err != nil {
		return nil
	}
	var validity *memory.Buffer
	if s.Nulls != 0 && s.buffers[0] != nil {
		validity = c.readBits(s.buffers[0], spans)
	}
	buffers, children := c.cutInside(like, own, s, spans, validity)
	nulls := 0
	switch {
	case c.err != nil:
		return nil
	case own.Shape == layout.Empty:
		nulls = n
	case validity != nil:
		nulls = n - bitutil.CountSetBits(validity.Bytes(), 0, n)
	}
	data := array.NewData(like.DataType(), n, append([]*memory.Buffer{validity}, buffers...), children, nulls, 0)
	c.made = append(c.made, data)
	if s.entries != nil {
		c.thin(data, like.Dictionary(), s)
	} else if own.Shape == layout.Indexed {
		data.SetDictionary(like.Dictionary())
	}
	return data
}

// cutInside returns what a cut array has beside its validity bitmap and its dictionary.
func (c *cutter) cutInside(
	like arrow.ArrayData, own layout.Layout, s *stored, spans []span, validity *memory.Buffer,
) (buffers []*memory.Buffer, children []arrow.ArrayData) {
	width := int64(own.Width)
	read := func(buffer int, spans []span, width int64) *memory.Buffer {
		buffers = append(buffers, c.read(s.buffers[buffer], spans, width))
		return buffers[len(buffers)-1]
	}
	child := func(k int, spans []span) {
		children = append(children, c.cut(like.Children()[k], s.children[k], spans))
	}
	switch own.Shape {
	case layout.Empty:
	case layout.Bits:
		buffers = append(buffers, c.readBits(s.buffers[1], spans))
	case layout.Variable:
		offsets, strings := c.offsets(s.buffers[1], spans, width)
		buffers = append(buffers, offsets)
		read(2, strings, 1)
	case layout.Viewed:
		strings := c.longStrings(s.buffers[2:], validity, read(1, spans, width))
		buffers = append(buffers, strings)
	case layout.List:
		offsets, items := c.offsets(s.buffers[1], spans, width)
		buffers = append(buffers, offsets)
		child(0, items)
	case layout.ListView:
		child(0, c.items(read(1, spans, width), read(2, spans, width), own.Width, s.children[0].Len))
	case layout.FixedList:
		items := make([]span, len(spans))
		for k, lists := range spans {
			c.require(lists.At+lists.Size <= math.MaxInt64/(width+1))
			items[k] = span{lists.At * width, lists.Size * width}
		}
		child(0, items)
	case layout.SparseUnion:
		read(1, spans, 1)
		fallthrough
	case layout.Struct:
		for k := range s.children {
			child(k, spans)
		}
	case layout.DenseUnion:
		codes, offsets := read(1, spans, 1), read(2, spans, 4)
		for k, code := range arrowtype.Storage(like.DataType()).(arrow.UnionType).TypeCodes() {
			child(k, c.members(byte(code), codes, offsets))
		}
	case layout.Runs:
		runs := c.runs(s.children[0], spans, own.Width)
		child(0, runs)
		child(1, runs)
		if c.err == nil {
			rebaseEnds(ints{children[0].Buffers()[1].Bytes(), own.Width}, spans, runs)
		}
	default:
		read(1, spans, width)
	}
	return buffers, children
}
