package ipcfile

import (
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
	"github.com/cleave-go/cleave/internal/mem"
)

var errTooManyRows = errors.New("the rows take too much memory")

// A cutter reads some rows of stored arrays, which arrow-go can only read whole. It checks only the offsets that it
// follows. It panics on damage, and with [errTooManyRows] once the rows take too much memory.
type cutter struct {
	budget stash.Budget
	alone  bool // there is one row, which may take more than a record should
	size   int64
	bits   []byte   // scratch
	made   mem.Held // until the record is made
}

// record returns some rows of some columns, with the types, dictionaries and metadata of like. It returns nil if they
// take too much memory.
func (c *cutter) record(like arrow.RecordBatch, columns []*stored, rows span) arrow.RecordBatch {
	defer c.made.Release()
	defer func() {
		if cause := recover(); cause != nil && cause != errTooManyRows { //nolint:errorlint // nothing wraps it
			panic(cause)
		}
	}()
	arrays := make([]arrow.Array, len(columns))
	for i, column := range columns {
		arrays[i] = array.MakeFromData(c.cut(like.Column(i).Data(), column, []span{rows}))
		c.made = append(c.made, arrays[i])
	}
	return array.NewRecordBatchWithMetadata(like.Schema(), arrays, rows.Size, arrowtype.MetadataOf(like))
}

// buffer allocates memory for the rows, unless they would then take too much.
func (c *cutter) buffer(size int64) *memory.Buffer {
	c.size += size
	if c.alone {
		check(c.budget.Check("one row", c.size, 2))
	} else if c.size > 2*int64(c.budget.Record) {
		panic(errTooManyRows)
	}
	b := batch.NewBuffer(c.budget.Allocator, int(size))
	c.made = append(c.made, b)
	return b
}

// require panics unless the data is sound.
func require(sound bool) {
	if !sound {
		panic("an array points outside its buffers")
	}
}

// count returns the elements in some spans, which must lie within so many.
func count(spans []span, limit int64) (n int64) {
	for _, s := range spans {
		require(0 <= s.At && 0 <= s.Size && s.Size <= limit-s.At && s.Size <= layout.MaxOffset-n)
		n += s.Size
	}
	return n
}

func readAt(into []byte, buffer *io.SectionReader, at int64) {
	require(at >= 0 && int64(len(into)) <= buffer.Size()-at)
	if len(into) > 0 {
		_, err := buffer.ReadAt(into, at)
		check(err)
	}
}

// read returns some spans of a buffer whose elements have a width, end to end.
func (c *cutter) read(buffer *io.SectionReader, spans []span, width int64) *memory.Buffer {
	if width == 0 {
		return c.buffer(0)
	}
	b := c.buffer(width * count(spans, buffer.Size()/width))
	rest := b.Bytes()
	for _, s := range spans {
		readAt(rest[:s.Size*width], buffer, s.At*width)
		rest = rest[s.Size*width:]
	}
	return b
}

func (c *cutter) readBits(buffer *io.SectionReader, spans []span) *memory.Buffer {
	b := c.buffer(bitutil.BytesForBits(count(spans, 8*buffer.Size())))
	clear(b.Bytes())
	done := 0
	for _, s := range spans {
		size := int(bitutil.BytesForBits(s.At%8 + s.Size))
		c.bits = slices.Grow(c.bits[:0], size)[:size]
		readAt(c.bits, buffer, s.At/8)
		bitutil.CopyBitmap(c.bits, int(s.At%8), int(s.Size), b.Bytes(), done)
		done += int(s.Size)
	}
	return b
}

// cut returns some spans of an array, end to end. It has the type and any dictionary of like.
func (c *cutter) cut(like arrow.ArrayData, s *stored, spans []span) arrow.ArrayData {
	own, err := layout.Of(like.DataType())
	check(err)
	n, nulls := int(count(spans, s.Len)), 0
	var validity *memory.Buffer
	if own.Shape == layout.Empty {
		nulls = n
	} else if s.Nulls != 0 && s.buffers[0] != nil {
		validity = c.readBits(s.buffers[0], spans)
		nulls = n - bitutil.CountSetBits(validity.Bytes(), 0, n)
	}
	buffers, children := c.cutInside(like, own, s, spans, validity)
	data := array.NewData(like.DataType(), n, buffers, children, nulls, 0)
	c.made = append(c.made, data)
	if s.dictionary != nil && s.dictionary.onDisk != nil {
		data.SetDictionary(c.entries(like.Dictionary(), s.dictionary, thin(data)))
	} else if s.dictionary != nil {
		data.SetDictionary(like.Dictionary())
	}
	return data
}

// cutInside returns the buffers and the children of a cut array.
func (c *cutter) cutInside(
	like arrow.ArrayData, own layout.Layout, s *stored, spans []span, validity *memory.Buffer,
) (buffers []*memory.Buffer, children []arrow.ArrayData) {
	width := int64(own.Width)
	buffers = []*memory.Buffer{validity}
	read := func(buffer int, spans []span, width int64) []byte {
		buffers = append(buffers, c.read(s.buffers[buffer], spans, width))
		return buffers[buffer].Bytes()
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
		offsets, sizes := read(1, spans, width), read(2, spans, width)
		child(0, viewedItems(ints{offsets, own.Width}, ints{sizes, own.Width}, s.children[0].Len))
	case layout.FixedList:
		items := make([]span, len(spans))
		for k, lists := range spans {
			require(lists.At+lists.Size <= math.MaxInt64/(width+1))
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
			child(k, members(byte(code), codes, mem.View[int32](offsets)))
		}
	case layout.Runs:
		runs := runsHolding(s.children[0], spans, own.Width)
		child(0, runs)
		child(1, runs)
		rebaseEnds(ints{children[0].Buffers()[1].Bytes(), own.Width}, spans, runs)
	default:
		read(1, spans, width)
	}
	return buffers, children
}
