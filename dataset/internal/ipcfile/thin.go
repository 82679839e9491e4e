package ipcfile

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// sweepBytes is how much of a mapped dictionary is passed between two sheddings.
const sweepBytes = 2 << 20

// A thinning gives out a record some rows at a time, each time with a copy of the dictionary entries that those use.
// It is for dictionaries in a mapped file, which reading at random would bring into memory whole.
type thinning struct {
	progress
	mapper  stash.Mapper
	record  arrow.RecordBatch
	columns map[int]*stored // those that have such a dictionary, at any depth
}

// newThinning takes over the record, or returns nil if that has no column to thin.
func newThinning(record arrow.RecordBatch, budget stash.Budget, mapper stash.Mapper) *thinning {
	if mapper == nil || record.NumRows() == 0 {
		return nil
	}
	t := &thinning{progress{budget: budget, rows: record.NumRows()}, mapper, record, map[int]*stored{}}
	for i, column := range record.Columns() {
		if t.holdsLarge(column.Data()) {
			t.columns[i] = storedOf(column.Data())
		}
	}
	if len(t.columns) == 0 {
		return nil
	}
	const guessedRowBytes = 256
	t.expect(1, guessedRowBytes)
	return t
}

func (t *thinning) holdsLarge(data arrow.ArrayData) bool {
	return t.isLarge(data) || slices.ContainsFunc(data.Children(), t.holdsLarge)
}

// isLarge reports whether an array has a dictionary that is to be thinned: a mapped one, flat and without an order.
func (t *thinning) isLarge(data arrow.ArrayData) bool {
	d, ok := arrowtype.Storage(data.DataType()).(*arrow.DictionaryType)
	if !ok || d.Ordered {
		return false
	}
	if own, _ := layout.Of(d.ValueType); !slices.Contains(flatShapes, own.Shape) {
		return false
	}
	mapped := 0
	for _, buffer := range data.Dictionary().Buffers() {
		if buffer != nil && buffer.Len() > 0 && t.mapper.Maps(buffer.Bytes()) {
			mapped += buffer.Len()
		}
	}
	return mapped > t.budget.Total/16
}

var flatShapes = []layout.Shape{layout.Fixed, layout.Variable, layout.Viewed}

// storedOf lets a cutter read an array that is in memory, at offset 0.
func storedOf(data arrow.ArrayData) *stored {
	s := &stored{node: node{Len: int64(data.Len()), Nulls: int64(data.NullN())}}
	for _, buffer := range data.Buffers() {
		s.buffers = append(s.buffers, sectionOf(contentsOf(buffer)))
	}
	if len(s.buffers) == 0 || s.buffers[0].Size() == 0 {
		s.Nulls = 0 // it has no validity bitmap to read
	}
	for _, child := range data.Children() {
		s.children = append(s.children, storedOf(child))
	}
	return s
}

func (t *thinning) next() (arrow.RecordBatch, error) {
	return t.advance(func(c *cutter, from, to int64) (arrow.RecordBatch, error) {
		defer c.release()
		c.thinning = t
		arrays := make([]arrow.Array, t.record.NumCols())
		for i, column := range t.record.Columns() {
			if t.columns[i] == nil {
				arrays[i] = array.NewSlice(column, from, to)
			} else if data := c.cut(column.Data(), t.columns[i], from, to); c.err == nil {
				arrays[i] = array.MakeFromData(data)
			} else {
				return nil, c.err
			}
			c.made = append(c.made, arrays[i])
		}
		return recordLike(t.record, arrays, to-from), nil
	})
}

// thin gives indices that have been cut a dictionary of only the entries that they use, in their order.
func (c *cutter) thin(data *array.Data, whole arrow.ArrayData) {
	indexType := arrowtype.Storage(data.DataType()).(*arrow.DictionaryType).IndexType
	indices := ints{data.Buffers()[1].Bytes(), indexType.(arrow.FixedWidthDataType).Bytes()}
	indexAt := func(i int) int {
		if arrow.IsUnsignedInteger(indexType.ID()) && indices.width < 8 {
			return int(indices.at(i) & (1<<(8*indices.width) - 1))
		}
		return int(indices.at(i))
	}
	var used []int
	for i := range data.Len() {
		if data.NullN() == 0 || bitutil.BitIsSet(data.Buffers()[0].Bytes(), i) {
			used = append(used, indexAt(i))
		}
	}
	slices.Sort(used)
	used = slices.Compact(used)
	entries := c.entries(whole, used)
	if c.err != nil {
		return
	}
	defer entries.Release()
	for i := range data.Len() {
		index, found := slices.BinarySearch(used, indexAt(i))
		if !found { // it lies under a null
			index = 0
		}
		indices.set(i, int64(index))
	}
	data.SetDictionary(entries)
}

// entries copies those of a flat dictionary at some ascending indices.
func (c *cutter) entries(from arrow.ArrayData, used []int) *array.Data {
	const slotBytes = 16 // the most that an offset or a view takes
	own, _ := layout.Of(from.DataType())
	valid := make([]byte, bitutil.BytesForBits(int64(len(used))))
	ends, views := ints{make([]byte, (len(used)+1)*own.Width), own.Width}, []arrow.ViewHeader(nil)
	var values []byte
	sweep := sweep{mapper: c.thinning.mapper}
	defer sweep.mapper.Shed()
	for k, i := range used {
		if !c.require(0 <= i && i < from.Len()) {
			return nil
		}
		i += from.Offset()
		isValid := from.NullN() == 0 || bitutil.BitIsSet(from.Buffers()[0].Bytes(), i)
		bitutil.SetBitTo(valid, k, isValid)
		source, start, end := entryAt(from.Buffers(), own, i, isValid)
		c.require(0 <= start && start <= end && end <= int64(len(source)))
		if c.charge(end - start + slotBytes); c.err != nil {
			return nil
		}
		sweep.touch(int64(i)*slotBytes, start, end)
		switch entry := source[start:end]; own.Shape {
		case layout.Viewed:
			var view arrow.ViewHeader
			if view.SetBytes(entry); !view.IsInline() {
				view.SetIndexOffset(0, int32(len(values)))
				values = append(values, entry...)
			}
			views = append(views, view)
		case layout.Variable:
			values = append(values, entry...)
			ends.set(k+1, int64(len(values)))
		default:
			values = append(values, entry...)
		}
	}
	copied := []*memory.Buffer{memory.NewBufferBytes(valid), memory.NewBufferBytes(values)}
	switch own.Shape {
	case layout.Variable:
		copied = slices.Insert(copied, 1, memory.NewBufferBytes(ends.bytes))
	case layout.Viewed:
		c.require(len(values) <= math.MaxInt32)
		copied = slices.Insert(copied, 1, memory.NewBufferBytes(arrow.GetBytes(views)))
	}
	return array.NewData(from.DataType(), len(used), copied, nil, len(used)-bitutil.CountSetBits(valid, 0, len(used)), 0)
}

// entryAt returns the buffer that has the bytes of a flat array's slot, and their bounds, which it does not check.
func entryAt(buffers []*memory.Buffer, own layout.Layout, i int, valid bool) (source []byte, start, end int64) {
	switch width := int64(own.Width); {
	case own.Shape == layout.Fixed:
		return contentsOf(buffers[1]), int64(i) * width, int64(i+1) * width
	case !valid:
		return nil, 0, 0
	case own.Shape == layout.Variable:
		offsets := ints{buffers[1].Bytes(), own.Width}
		return contentsOf(buffers[2]), offsets.at(i), offsets.at(i + 1)
	}
	view := &mem.View[arrow.ViewHeader](buffers[1].Bytes())[i]
	if view.IsInline() {
		return view.InlineBytes(), 0, int64(view.Len())
	}
	if data := buffers[2:]; uint(view.BufferIndex()) < uint(len(data)) {
		source = contentsOf(data[view.BufferIndex()])
	}
	return source, int64(view.BufferOffset()), int64(view.BufferOffset()) + int64(view.Len())
}

// A sweep sheds a mapping as its entries are read, so that little of it is in memory at once.
type sweep struct {
	mapper    stash.Mapper
	slot, end int64 // of the last entry
	touched   int64 // about the bytes that have come in since the last shedding
}

// touch notes the reading of an entry, given where its slot and its bytes lie in their buffers.
func (s *sweep) touch(slot, start, end int64) {
	const faultBytes = 64 << 10 // what the system brings in around a page
	s.touched += min(slot-s.slot, faultBytes) + min(max(start-s.end, s.end-start), faultBytes) + end - start
	if s.slot, s.end = slot, end; s.touched > sweepBytes {
		s.mapper.Shed()
		s.touched = 0
	}
}
