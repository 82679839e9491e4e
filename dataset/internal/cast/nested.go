package cast

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// extentReader returns a function that gives where the bytes or the items of a row start, and their number.
func extentReader(data arrow.ArrayData) func(row int) (first, n int) {
	bounds, offset := layout.BoundsOf(data), data.Offset()
	return func(row int) (int, int) {
		start, end := bounds(offset + row)
		return start, end - start
	}
}

// setOffsets lays the rows end to end. A list view gets their sizes too.
func (b *body) setOffsets(sizeOf func(row int) int) error {
	setOffset, at, end := writer(b.offsets.Bytes(), b.Width), 0, int64(0)
	for row := range b.rows.each() {
		size := 0
		if row != null {
			size = sizeOf(row)
		}
		if b.Shape == layout.ListView {
			layout.SetOffset(b.values.Bytes(), b.Width, at, size)
		}
		at++
		end += int64(size)
		setOffset(at, end)
	}
	if b.Width == 4 && end > math.MaxInt32 {
		return batch.ErrOverflow
	}
	return nil
}

func (c *converter) lists(b *body, from arrow.ArrayData, to arrow.ListLikeType) (err error) {
	extent := extentReader(from)
	items, misfit := b.items(extent)
	b.children = make([]arrow.ArrayData, 1)
	if to.ID() == arrow.MAP {
		b.children[0], err = c.pairs(childOf(from, 0), items, to.Elem().(*arrow.StructType))
	} else {
		b.children[0], err = c.convert(childOf(from, 0), items, to.Elem())
	}
	if loss, ok := errors.AsType[*LossError](err); ok {
		return &LossError{b.rowOfItem(extent, loss.Row)}
	}
	if err != nil || b.Shape == layout.FixedList {
		return cmp.Or(err, misfit)
	}
	return b.setOffsets(func(row int) int { _, n := extent(row); return n })
}

// items returns those that the lists need, up to any row that has the wrong number for a list of a fixed size.
func (b *body) items(extent func(int) (int, int)) (items selection, misfit error) {
	at := 0
	for _, s := range b.rows {
		if s.first == null && b.Shape == layout.FixedList {
			items = items.with(null, s.n*b.Width)
		}
		for i := 0; i < s.n && s.first != null; i++ {
			first, n := extent(s.first + i)
			if b.Shape == layout.FixedList && n != b.Width {
				return items, &LossError{at + i}
			}
			items = items.with(first, n)
		}
		at += s.n
	}
	return items, nil
}

// rowOfItem returns the row that has one of the [body.items].
func (b *body) rowOfItem(extent func(int) (int, int), item int) (at int) {
	if b.Shape == layout.FixedList {
		return item / b.Width
	}
	for place, row := range b.rows.all() {
		_, n := extent(row)
		at = place
		item -= n
		if item < 0 {
			break
		}
	}
	return at
}

// childOf returns a child, which an array of nulls lacks.
func childOf(data arrow.ArrayData, k int) arrow.ArrayData {
	if k < 0 || k >= len(data.Children()) {
		return nothing
	}
	return data.Children()[k]
}

// pairs converts the entries of a map, whose key and value go by place and not by name.
func (c *converter) pairs(from arrow.ArrayData, rows selection, to *arrow.StructType) (arrow.ArrayData, error) {
	b := &body{Layout: layout.Layout{Shape: layout.Struct}, rows: rows}
	if err := c.fields(b, from, rows, to, []int{0, 1}); err != nil {
		return nil, err
	}
	keys := array.MakeFromData(b.children[0])
	defer keys.Release()
	if keys.NullN() != 0 {
		return nil, fmt.Errorf("%w: a map has a null key", batch.ErrMalformed)
	}
	return c.finish(b, to)
}

// fields makes each field of a struct from its match. One that keeps its type also keeps what lies under the struct's
// nulls, so that it need not be copied: it takes the rows as they were before those were masked.
func (c *converter) fields(b *body, from arrow.ArrayData, rows selection, to *arrow.StructType, matches []int) (first error) {
	rows, valid := rows.shifted(from.Offset()), b.rows.shifted(from.Offset())
	lost := math.MaxInt
	for i, k := range matches {
		source, wanted, t := childOf(from, k), valid, to.Field(i).Type
		if source == nothing {
			wanted = nulls(rows.len())
		} else if Same(source.DataType(), t) {
			wanted = rows
		}
		child, err := c.convert(source, wanted, t)
		loss, isLoss := errors.AsType[*LossError](err)
		if err != nil && !isLoss {
			return err
		}
		if isLoss && loss.Row < lost { // the earliest row of any field
			first, lost = loss, loss.Row
		}
		b.children = append(b.children, child)
	}
	return first
}

// dictionary converts the indices, and keeps every entry.
func (c *converter) dictionary(b *body, from arrow.ArrayData, to *arrow.DictionaryType) (err error) {
	b.dictionary = nothing
	if t, ok := arrowtype.Storage(from.DataType()).(*arrow.DictionaryType); ok {
		b.dictionary = from.Dictionary()
		err = rescale(b, from, t.IndexType, to.IndexType)
	}
	if err == nil && !Same(b.dictionary.DataType(), to.ValueType) {
		b.dictionary, err = c.entries(b.dictionary, to)
	}
	return err
}

func (c *converter) entries(from arrow.ArrayData, to *arrow.DictionaryType) (arrow.ArrayData, error) {
	last := c.dictionaries[to]
	if last.from == from {
		return last.to, nil
	}
	all := array.MakeFromData(from)
	defer all.Release()
	if err := Validate(all); err != nil { // so far, only the entries that rows use may have been checked
		return nil, err
	}
	defer func(room int) { c.Room = room }(c.Room)
	c.Room = math.MaxInt // fewer rows would not make it smaller
	entries, err := c.convert(from, selection{}.with(0, from.Len()), to.ValueType)
	if err != nil {
		return nil, err
	}
	last.release()
	if c.dictionaries == nil {
		c.dictionaries = map[*arrow.DictionaryType]converted{}
	}
	from.Retain()
	entries.Retain()
	c.dictionaries[to] = converted{from, entries}
	return entries, nil
}

// runs makes one for each stretch of rows that are null or come from the same run.
func (c *converter) runs(b *body, from arrow.ArrayData, to *arrow.RunEndEncodedType) (err error) {
	rows := b.rows
	if len(from.Children()) > 0 {
		rows = rows.runs(from)
	}
	var values selection
	var ends []int64
	var end int64
	last := null - 1 // which no row has
	for run := range rows.each() {
		end++
		if run != last {
			values, ends = values.with(run, 1), append(ends, 0)
			last = run
		}
		ends[len(ends)-1] = end
	}
	endData := array.NewData(arrow.PrimitiveTypes.Int64, len(ends),
		[]*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(ends))}, nil, 0, 0)
	b.children = make([]arrow.ArrayData, 2)
	if b.children[0], err = c.convert(endData, selection{}.with(0, len(ends)), to.RunEnds()); err != nil {
		return batch.ErrOverflow
	}
	b.children[1], err = c.convert(childOf(from, 1), values, to.Encoded())
	return err
}

// variants copies the rows of a union. Its nulls are those of its first field.
func (c *converter) variants(b *body, from arrow.ArrayData, to arrow.UnionType) (err error) {
	if to.NumFields() == 0 {
		return fmt.Errorf("%w: a union with no fields has no nulls", batch.ErrUnsupported)
	}
	rows, dense := b.rows.shifted(from.Offset()), b.Shape == layout.DenseUnion
	codes, offsets := b.values.Bytes()[:0], mem.View[int32](b.offsets.Bytes())[:0]
	chosen, counts := make([]selection, to.NumFields()), make([]int32, to.NumFields())
	for row := range rows.each() {
		code := to.TypeCodes()[0]
		if row != null {
			code = arrow.UnionTypeCode(layout.BytesOf(from, 1)[row])
		}
		codes = append(codes, byte(code))
		if dense {
			if row != null {
				row = int(mem.View[int32](layout.BytesOf(from, 2))[row])
			}
			k := to.ChildIDs()[code]
			offsets = append(offsets, counts[k])
			chosen[k] = chosen[k].with(row, 1)
			counts[k]++
		}
	}
	b.children = make([]arrow.ArrayData, len(chosen))
	for k, field := range to.Fields() {
		if dense {
			rows = chosen[k]
		}
		if b.children[k], err = c.convert(childOf(from, k), rows, field.Type); err != nil {
			return err
		}
	}
	return nil
}
