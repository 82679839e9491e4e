package ipcfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sort"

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

var (
	errTooManyRows = errors.New("the rows take too much memory")
	errOutside     = errors.New("an array points outside its buffers")
)

// arrayBytes is about what an array takes beside its buffers.
const arrayBytes = 1 << 10

// A cutter reads some rows of stored arrays, which arrow-go can only read whole. It checks only the offsets that it
// follows. After its first error it reads nothing more, and what it returns is of no use.
type cutter struct {
	budget stash.Budget
	alone  bool // there is one row, which may take more than a record should
	size   int64
	made   []interface{ Release() } // held until the record is made
	err    error
}

// record returns rows from up to to of some columns, with the types, dictionaries and metadata of like.
func (c *cutter) record(like arrow.RecordBatch, columns []*stored, from, to int64) arrow.RecordBatch {
	defer func() {
		for _, made := range c.made {
			made.Release()
		}
	}()
	arrays := make([]arrow.Array, len(columns))
	for i, column := range columns {
		data := c.cut(like.Column(i).Data(), column, from, to)
		if c.err != nil {
			return nil
		}
		arrays[i] = array.MakeFromData(data)
		c.made = append(c.made, arrays[i])
	}
	return array.NewRecordBatchWithMetadata(like.Schema(), arrays, to-from, metadataOf(like))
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

func (c *cutter) readAt(into []byte, buffer *io.SectionReader, at int64) {
	if c.require(at >= 0 && int64(len(into)) <= buffer.Size()-at) && len(into) > 0 {
		_, err := buffer.ReadAt(into, at)
		c.err = unexpected(err)
	}
}

// read returns elements from up to to of a buffer.
func (c *cutter) read(buffer *io.SectionReader, from, to int64, width int) *memory.Buffer {
	w := int64(width)
	if !c.require(0 <= from && from <= to && (w == 0 || to <= buffer.Size()/w)) {
		return nil
	}
	b := c.buffer((to - from) * w)
	if b != nil {
		c.readAt(b.Bytes(), buffer, from*w)
	}
	return b
}

func (c *cutter) readBits(buffer *io.SectionReader, from, to int64) *memory.Buffer {
	b := c.read(buffer, from/8, bitutil.BytesForBits(to), 1)
	if shift := from % 8; b != nil && shift > 0 && from < to {
		bits := b.Bytes()
		for i, next := range bits[1:] {
			bits[i] = bits[i]>>shift | next<<(8-shift)
		}
		bits[len(bits)-1] >>= shift
	}
	return b
}

// cut returns the values from up to to of an array, which has the type and any dictionary of like.
func (c *cutter) cut(like arrow.ArrayData, s *stored, from, to int64) arrow.ArrayData {
	t := arrowtype.Storage(like.DataType())
	own, err := layout.Of(t)
	c.err = cmp.Or(c.err, err)
	if !c.require(0 <= from && from <= to && to <= s.Len) {
		return nil
	}
	buffers := []*memory.Buffer{nil}
	if s.Nulls != 0 && s.buffers[0] != nil {
		buffers[0] = c.readBits(s.buffers[0], from, to)
	}
	children := make([]arrow.ArrayData, len(s.children))
	child := func(k int, from, to int64) { children[k] = c.cut(like.Children()[k], s.children[k], from, to) }
	switch width := own.Width; own.Shape {
	case layout.Empty:
	case layout.Bits:
		buffers = append(buffers, c.readBits(s.buffers[1], from, to))
	case layout.Variable:
		offsets, start, end := c.offsets(s.buffers[1], from, to, width)
		buffers = append(buffers, offsets, c.read(s.buffers[2], start, end, 1))
	case layout.Viewed:
		views := c.read(s.buffers[1], from, to, width)
		buffers = append(buffers, views, c.longStrings(s, buffers[0], views))
	case layout.List:
		offsets, start, end := c.offsets(s.buffers[1], from, to, width)
		buffers = append(buffers, offsets)
		child(0, start, end)
	case layout.ListView:
		buffers = append(buffers, c.read(s.buffers[1], from, to, width), c.read(s.buffers[2], from, to, width))
		if c.err == nil {
			offsets, sizes := ints{buffers[1].Bytes(), width}, ints{buffers[2].Bytes(), width}
			children[0] = c.items(like.Children()[0], s.children[0], offsets, sizes)
		}
	case layout.FixedList:
		c.require(to <= math.MaxInt64/int64(width+1))
		child(0, from*int64(width), to*int64(width))
	case layout.SparseUnion:
		buffers = append(buffers, c.read(s.buffers[1], from, to, 1))
		fallthrough
	case layout.Struct:
		for k := range children {
			child(k, from, to)
		}
	case layout.DenseUnion:
		buffers = append(buffers, c.read(s.buffers[1], from, to, 1), c.read(s.buffers[2], from, to, 4))
		for k := 0; k < len(children) && c.err == nil; k++ {
			code := t.(arrow.UnionType).TypeCodes()[k]
			start, end := rebaseMember(byte(code), buffers[1].Bytes(), mem.View[int32](buffers[2].Bytes()))
			child(k, start, end)
		}
	case layout.Runs:
		start, end := c.runs(s.children[0], from, to, width)
		child(1, start, end)
		child(0, start, end)
		if c.err == nil {
			ends := ints{children[0].Buffers()[1].Bytes(), width}
			for i := range ends.len() {
				ends.set(i, min(ends.at(i), to)-from)
			}
		}
	default:
		buffers = append(buffers, c.read(s.buffers[1], from, to, width))
	}
	data := c.data(like, int(to-from), buffers, children)
	switch {
	case c.err != nil:
	case s.entries != nil:
		c.thin(data, like.Dictionary(), s)
	case own.Shape == layout.Indexed:
		data.SetDictionary(like.Dictionary())
	}
	return data
}

// data returns an array of n values, with the type of like.
func (c *cutter) data(like arrow.ArrayData, n int, buffers []*memory.Buffer, children []arrow.ArrayData) *array.Data {
	nulls := 0
	switch {
	case c.err != nil:
		return nil
	case arrowtype.Storage(like.DataType()).ID() == arrow.NULL:
		nulls = n
	case buffers[0] != nil:
		nulls = n - bitutil.CountSetBits(buffers[0].Bytes(), 0, n)
	}
	data := array.NewData(like.DataType(), n, buffers, children, nulls, 0)
	c.made = append(c.made, data)
	return data
}

// join returns the values of one or more arrays as one.
func (c *cutter) join(arrays []arrow.ArrayData) (joined arrow.ArrayData) {
	if c.err != nil || len(arrays) == 1 {
		return arrays[0]
	}
	joined, c.err = concatenate(arrays...)
	if c.err == nil {
		c.made = append(c.made, joined)
	}
	return joined
}

// ints are signed integers of up to 8 bytes.
type ints struct {
	bytes []byte
	width int
}

func (v ints) len() int { return len(v.bytes) / v.width }

func (v ints) at(i int) int64 {
	var word [8]byte
	copy(word[8-v.width:], v.bytes[i*v.width:])
	return int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*v.width)
}

func (v ints) set(i int, value int64) {
	copy(v.bytes[i*v.width:][:v.width], binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(value)))
}

// offsets returns the offsets of some values, rebased to 0, and the first and last as they are stored.
func (c *cutter) offsets(buffer *io.SectionReader, from, to int64, width int) (_ *memory.Buffer, start, end int64) {
	if from == to { // an empty array may have none
		buffer, from, to = sectionOf(make([]byte, width)), 0, 0
	}
	b := c.read(buffer, from, to+1, width)
	switch {
	case c.err != nil:
	case width == 4:
		start, end = rebase(mem.View[int32](b.Bytes()))
	default:
		start, end = rebase(mem.View[int64](b.Bytes()))
	}
	return b, start, end
}

func rebase[T int32 | int64](offsets []T) (start, end int64) {
	first, last := offsets[0], offsets[len(offsets)-1]
	for i := range offsets {
		offsets[i] -= first
	}
	return int64(first), int64(last)
}

// items returns the items of some list views, and points their offsets at them. Views that were sorted or sampled can lie
// all over their items, so only those that lie close are read together.
func (c *cutter) items(like arrow.ArrayData, s *stored, offsets, sizes ints) arrow.ArrayData {
	const widestGap = 64
	var spans []arrow.ArrayData
	var before, start, end int64 // the items in those, and the bounds of the next span
	endSpan := func() {
		spans, before = append(spans, c.cut(like, s, start, end)), before+end-start
		c.charge(arrayBytes)
	}
	for i := 0; i < offsets.len() && c.err == nil; i++ {
		at, size := offsets.at(i), sizes.at(i)
		if size == 0 {
			offsets.set(i, 0)
			continue
		}
		c.require(at >= 0 && size > 0 && size <= s.Len-at)
		if start == end {
			start, end = at, at
		} else if at < start || at-end > widestGap {
			endSpan()
			start, end = at, at
		}
		end = max(end, at+size)
		offsets.set(i, before+at-start)
	}
	endSpan()
	return c.join(spans)
}

// rebaseMember returns the values that a dense union uses of one member, and counts its offsets from the first of those.
func rebaseMember(code byte, codes []byte, offsets []int32) (start, end int64) {
	start = math.MaxInt64
	for i, offset := range offsets {
		if codes[i] == code {
			start, end = min(start, int64(offset)), max(end, int64(offset)+1)
		}
	}
	start = min(start, end)
	for i := range offsets {
		if codes[i] == code {
			offsets[i] -= int32(start)
		}
	}
	return start, end
}

// runs returns the range of runs that hold the values from up to to.
func (c *cutter) runs(ends *stored, from, to int64, width int) (start, end int64) {
	if from == to {
		return 0, 0
	}
	one := ints{make([]byte, width), width}
	holding := func(position int64) int64 {
		return int64(sort.Search(int(ends.Len), func(run int) bool {
			c.readAt(one.bytes, ends.buffers[1], int64(run)*int64(width))
			return one.at(0) > position
		}))
	}
	return holding(from), holding(to-1) + 1
}

// longStrings returns one buffer with the long strings of some views, and points the views at it. Neighbouring strings
// are read at once.
func (c *cutter) longStrings(s *stored, validity, b *memory.Buffer) *memory.Buffer {
	const widestGap = 256
	type stretch struct{ buffer, start, end, to int64 }
	if c.err != nil {
		return nil
	}
	views, data := mem.View[arrow.ViewHeader](b.Bytes()), s.buffers[2:]
	stretches, last := []stretch(nil), stretch{buffer: -1}
	for i := range views {
		view := &views[i]
		if validity != nil && !bitutil.BitIsSet(validity.Bytes(), i) {
			*view = arrow.ViewHeader{}
		}
		if view.IsInline() {
			continue
		}
		buffer, start := int64(view.BufferIndex()), int64(view.BufferOffset())
		end := start + int64(view.Len())
		if !c.require(0 <= buffer && buffer < int64(len(data)) && start >= 0 && end <= data[buffer].Size()) {
			return nil
		}
		if buffer != last.buffer || start < last.start || start > last.end+widestGap {
			stretches, last = append(stretches, last), stretch{buffer, start, start, last.to + last.end - last.start}
		}
		last.end = max(last.end, end)
		view.SetIndexOffset(0, int32(last.to+start-last.start))
	}
	strings := c.buffer(last.to + last.end - last.start)
	if c.require(strings == nil || strings.Len() <= math.MaxInt32) {
		for _, s := range append(stretches, last)[1:] {
			c.readAt(strings.Bytes()[s.to:][:s.end-s.start], data[s.buffer], s.start)
		}
	}
	return strings
}
