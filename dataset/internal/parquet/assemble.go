package parquet

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/mem"
)

// An assembler builds Arrow arrays from the first rows that columns have read ahead. It holds a reference to all
// that it makes. It panics with an error if the levels or the values do not suit the types.
type assembler struct {
	rows      int
	allocator memory.Allocator
	made      mem.Held
}

// buffer returns one whose every byte must be written.
func (a *assembler) buffer(size int) *memory.Buffer {
	b := batch.NewBuffer(a.allocator, size)
	a.made = append(a.made, b)
	return b
}

func (a *assembler) data(t arrow.DataType, s nullness, buffers []*memory.Buffer, children ...arrow.ArrayData) *array.Data {
	data := array.NewData(t, s.count, append([]*memory.Buffer{s.validity}, buffers...), children, s.nulls, 0)
	a.made = append(a.made, data)
	return data
}

// nullness says which of an array's values are null.
type nullness struct {
	count, nulls int
	validity     *memory.Buffer // nil without nulls
}

func (s nullness) valid(i int) bool {
	return s.validity == nil || bitutil.BitIsSet(s.validity.Bytes(), i)
}

// starts reports whether level i is the first of a value or a null of a node.
func (l levels) starts(def, rep []uint8, i int) bool {
	return def[i] >= l.present && (rep == nil || rep[i] <= l.rep)
}

// build returns the array of a node, whose parent expects so many values and nulls.
func (a *assembler) build(n *node, expected int) *array.Data {
	c := n.leaves[0].column
	def, rep := c.front(a.rows)
	s := a.nullness(n, def, rep, expected)
	if s.count != expected {
		panic(corrupt("its levels disagree with those of the columns beside it"))
	}
	t, shown := arrowtype.Storage(n.field.Type), s
	if !n.optional && t.ID() != arrow.DICTIONARY { // it is null only beneath a null struct, which hides it
		shown = nullness{count: s.count}
	}
	var buffers []*memory.Buffer
	var children []arrow.ArrayData
	switch {
	case n.isList:
		buffers, children = a.list(n, s, def, rep)
	case n.children != nil:
		for _, child := range n.children {
			children = append(children, a.build(child, s.count))
		}
	case s.count-s.nulls != count(def, n.def):
		panic(corrupt("its levels are out of range"))
	case t.ID() == arrow.NULL:
		shown = nullness{count: s.count, nulls: s.count}
	case t.ID() == arrow.DICTIONARY:
		return a.dictionary(n.field.Type, c, s)
	default:
		buffers = a.leaf(t, &c.values, s)
	}
	return a.data(n.field.Type, shown, buffers, children...)
}

func (a *assembler) nullness(n *node, def, rep []uint8, expected int) (s nullness) {
	if rep == nil && count(def, n.leaves[0].def) == len(def) {
		return nullness{count: len(def)}
	}
	s.validity = a.buffer(int(bitutil.BytesForBits(int64(expected))))
	bitmap := s.validity.Bytes()
	clear(bitmap)
	for i := range def {
		if !n.starts(def, rep, i) {
			continue
		}
		if def[i] < n.def {
			s.nulls++
		} else if s.count < expected {
			bitutil.SetBit(bitmap, s.count)
		}
		s.count++
	}
	if s.nulls == 0 {
		s.validity = nil
	}
	return s
}

func (a *assembler) list(n *node, s nullness, def, rep []uint8) ([]*memory.Buffer, []arrow.ArrayData) {
	offsets, items, inner := make([]uint32, 0, s.count+1), 0, n.inList()
	for i := range def {
		if n.starts(def, rep, i) {
			offsets = append(offsets, uint32(items))
		}
		if inner.starts(def, rep, i) {
			items++
		}
	}
	offsets = append(offsets, uint32(items))
	child := a.build(n.children[0], items)
	t := arrowtype.Storage(n.field.Type)
	if fixed, ok := t.(*arrow.FixedSizeListType); ok {
		return nil, []arrow.ArrayData{a.pad(child, s, offsets, int(fixed.Len()))}
	}
	return []*memory.Buffer{a.offsets(t, offsets, nullness{count: s.count})}, []arrow.ArrayData{child}
}

// pad adds the items that Arrow has, and Parquet has not, for each null list of a fixed size.
func (a *assembler) pad(items arrow.ArrayData, s nullness, offsets []uint32, size int) arrow.ArrayData {
	for i := range s.count {
		if s.valid(i) && int(offsets[i+1]-offsets[i]) != size {
			panic(corrupt("a list has not the fixed size of its type, %d", size))
		}
	}
	if s.nulls == 0 {
		return items
	}
	builder := array.NewBuilder(a.allocator, items.DataType())
	builder.AppendEmptyValues(size)
	all, filler := array.MakeFromData(items), builder.NewArray()
	a.made = append(a.made, builder, all, filler)
	var spans []arrow.Array
	for from, to := range runsOf(s.validity.Bytes(), 0, s.count) {
		if !s.valid(from) {
			fill(extend(&spans, to-from), filler)
			continue
		}
		span := array.NewSlice(all, int64(offsets[from]), int64(offsets[to]))
		spans = append(spans, span)
		a.made = append(a.made, span)
	}
	padded := must(array.Concatenate(spans, a.allocator))
	a.made = append(a.made, padded)
	return padded.Data()
}

// leaf returns the buffers of an array with the first values of v wherever it is not null.
func (a *assembler) leaf(t arrow.DataType, v *values, s nullness) []*memory.Buffer {
	switch {
	case t.ID() == arrow.BOOL:
		flags, bits := make([]byte, s.count), a.buffer(int(bitutil.BytesForBits(int64(s.count))))
		spread(flags, v, s)
		packBits(bits.Bytes(), flags)
		return []*memory.Buffer{bits}
	case v.width > 0:
		fixed := a.buffer(s.count * v.width)
		spread(fixed.Bytes(), v, s)
		return []*memory.Buffer{fixed}
	}
	data := a.buffer(int(v.offsets[s.count-s.nulls]))
	copy(data.Bytes(), v.data)
	return a.byteArrays(t, v, s, data)
}

// byteArrays returns the buffers of values whose bytes are in data.
func (a *assembler) byteArrays(t arrow.DataType, v *values, s nullness, data *memory.Buffer) []*memory.Buffer {
	if is[arrow.BinaryViewDataType](t) {
		return []*memory.Buffer{a.views(v, s), data}
	}
	return []*memory.Buffer{a.offsets(t, v.offsets, s), data}
}

func spread(dst []byte, v *values, s nullness) {
	if s.nulls == 0 {
		copy(dst, v.data)
		return
	}
	src := v.data
	for from, to := range runsOf(s.validity.Bytes(), 0, s.count) {
		if run := dst[from*v.width : to*v.width]; s.valid(from) {
			src = src[copy(run, src):]
		} else {
			clear(run)
		}
	}
}

// offsets returns the offsets buffer for t, given those of the values that are not null.
func (a *assembler) offsets(t arrow.DataType, dense []uint32, s nullness) *memory.Buffer {
	width := t.Layout().Buffers[1].ByteWidth
	b := a.buffer((s.count + 1) * width)
	if width == 4 {
		spreadOffsets(mem.View[uint32](b.Bytes()), dense, s)
	} else {
		spreadOffsets(mem.View[uint64](b.Bytes()), dense, s)
	}
	return b
}

func spreadOffsets[T uint32 | uint64](dst []T, dense []uint32, s nullness) {
	if same, ok := any(dst).([]uint32); ok && s.nulls == 0 {
		copy(same, dense)
		return
	}
	if s.nulls == 0 {
		for i := range dst {
			dst[i] = T(dense[i])
		}
		return
	}
	dst[0] = 0
	bitmap, seen := s.validity.Bytes(), 0
	for i := range s.count {
		seen += int(bitmap[i/8] >> (i % 8) & 1)
		dst[i+1] = T(dense[seen])
	}
}

func (a *assembler) views(v *values, s nullness) *memory.Buffer {
	b := a.buffer(s.count * arrow.ViewHeaderSizeBytes)
	clear(b.Bytes())
	views, seen := mem.View[arrow.ViewHeader](b.Bytes()), 0
	for i := range views {
		if s.valid(i) {
			views[i].SetBytes(v.at(seen))
			if !views[i].IsInline() {
				views[i].SetIndexOffset(0, int32(v.offsets[seen]))
			}
			seen++
		}
	}
	return b
}

// dictionary encodes the values again, keeping the order of the chunk's dictionary, which an ordered type needs.
func (a *assembler) dictionary(t arrow.DataType, c *column, s nullness) *array.Data {
	d := arrowtype.Storage(t).(*arrow.DictionaryType)
	c.prepareEntries()
	found, _ := c.entries.encode(nil, &c.values, s.count-s.nulls, math.MaxInt)
	width := widthOf(d.IndexType)
	if limit := ipcfile.MaxEntries(d); c.entries.len() > limit || len(c.entries.data) > math.MaxInt32 {
		panic(fmt.Errorf("a row group has more distinct values than %s can hold", d))
	}
	indices := values{width: width}
	wide := make([]int64, 1)
	for _, index := range found {
		wide[0] = int64(index)
		indices.add(mem.View[byte](wide)[:width])
	}
	if c.shared == nil || c.shared.Len() != c.entries.len() {
		c.dropShared()
		all, entries := nullness{count: c.entries.len()}, memory.NewBufferBytes(slices.Clip(c.entries.data))
		c.shared = a.data(d.ValueType, all, a.byteArrays(d.ValueType, &c.entries.values, all, entries))
		c.shared.Retain()
	}
	data := a.data(t, s, a.leaf(d.IndexType, &indices, s))
	data.SetDictionary(c.shared)
	return data
}
