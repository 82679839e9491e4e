package cast

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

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
	own, _ := layout.Of(data.DataType())
	offset, width := data.Offset(), own.Width
	at := func(buffer int) func(int) int {
		narrow, wide := mem.View[int32](bytesOf(data, buffer)), mem.View[int64](bytesOf(data, buffer))
		return func(row int) int {
			if width == 4 {
				return int(narrow[offset+row])
			}
			return int(wide[offset+row])
		}
	}
	starts, sizes := at(1), at(2)
	switch own.Shape {
	case layout.FixedList:
		return func(row int) (int, int) { return (offset + row) * width, width }
	case layout.ListView:
		return func(row int) (int, int) { return starts(row), sizes(row) }
	default:
		return func(row int) (int, int) { first := starts(row); return first, starts(row+1) - first }
	}
}

// offsets returns those of rows that lie end to end.
func (c *converter) offsets(rows selection, width int, size func(row int) int) (*memory.Buffer, error) {
	out, err := c.zeros(rows.len()+1, width)
	if err != nil {
		return nil, err
	}
	write, at, end := number{width: width}.writer(out.Bytes()), 0, int64(0)
	for _, s := range rows {
		for i := range s.n {
			if s.first != null {
				end += int64(size(s.first + i))
			}
			at++
			write(at, end)
		}
	}
	if width == 4 && end > math.MaxInt32 {
		return nil, batch.ErrOverflow
	}
	return out, nil
}

func (c *converter) lists(from arrow.ArrayData, rows selection, to arrow.ListLikeType) (b body, err error) {
	own, err := layout.Of(to)
	if err != nil {
		return b, err
	}
	extent := extentReader(from)
	items, misfit := itemsOf(rows, extent, own)
	var child arrow.ArrayData
	if m, ok := to.(*arrow.MapType); ok {
		child, err = c.pairs(childOf(from, 0), items, m)
	} else {
		child, err = c.convert(childOf(from, 0), items, to.Elem())
	}
	if loss, ok := errors.AsType[*LossError](err); ok {
		return b, &LossError{rowOfItem(rows, extent, own, loss.Row)}
	}
	if err = cmp.Or(err, misfit); err != nil {
		return b, err
	}
	b.children = []arrow.ArrayData{child}
	if own.Shape == layout.FixedList {
		return b, nil
	}
	size := func(row int) int { _, n := extent(row); return n }
	offsets, err := c.offsets(rows, own.Width, size)
	b.buffers = []*memory.Buffer{offsets}
	if err != nil || own.Shape != layout.ListView {
		return b, err
	}
	sizes, err := c.zeros(rows.len(), own.Width)
	if err != nil {
		return b, err
	}
	write := number{width: own.Width}.writer(sizes.Bytes())
	for at, row := range rows.all() {
		write(at, int64(size(row)))
	}
	b.buffers = append(b.buffers, sizes)
	return b, nil
}

// itemsOf returns the items that lists of a layout need, up to any row that has the wrong number for it.
func itemsOf(rows selection, extent func(int) (int, int), to layout.Layout) (items selection, misfit error) {
	at := 0
	for _, s := range rows {
		if s.first == null && to.Shape == layout.FixedList {
			items = items.with(null, s.n*to.Width)
		}
		for i := 0; i < s.n && s.first != null; i++ {
			first, n := extent(s.first + i)
			if to.Shape == layout.FixedList && n != to.Width {
				return items, &LossError{at + i}
			}
			items = items.with(first, n)
		}
		at += s.n
	}
	return items, nil
}

// rowOfItem returns the row that has one of [itemsOf].
func rowOfItem(rows selection, extent func(int) (int, int), to layout.Layout, item int) (at int) {
	if to.Shape == layout.FixedList {
		return item / to.Width
	}
	for place, row := range rows.all() {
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
func (c *converter) pairs(from arrow.ArrayData, rows selection, to *arrow.MapType) (arrow.ArrayData, error) {
	b, err := c.children(from, rows, rows, to.Elem().(*arrow.StructType), []int{0, 1})
	if err != nil {
		return nil, err
	}
	keys := array.MakeFromData(b.children[0])
	defer keys.Release()
	if keys.NullN() != 0 {
		return nil, fmt.Errorf("%w: a map has a null key", batch.ErrMalformed)
	}
	return c.finish(b, rows, to.Elem())
}

func (c *converter) fields(from arrow.ArrayData, rows, valid selection, to *arrow.StructType) (body, error) {
	var fields []arrow.Field
	if t, ok := arrowtype.Storage(from.DataType()).(*arrow.StructType); ok {
		fields = t.Fields()
	}
	return c.children(from, rows, valid, to, Match(fields, to.Fields()))
}

// children makes each field of a struct from its match. One that keeps its type also keeps what lies under the
// struct's nulls, so that it need not be copied.
func (c *converter) children(
	from arrow.ArrayData, rows, valid selection, to *arrow.StructType, matches []int,
) (b body, first error) {
	rows, valid = rows.shifted(from.Offset()), valid.shifted(from.Offset())
	lost := math.MaxInt
	for i, k := range matches {
		source, wanted, t := childOf(from, k), valid, to.Field(i).Type
		if source != nothing && Same(source.DataType(), t) {
			wanted = rows
		} else if source == nothing {
			wanted = nulls(rows.len())
		}
		child, err := c.convert(source, wanted, t)
		loss, isLoss := errors.AsType[*LossError](err)
		if err != nil && !isLoss {
			return b, err
		}
		if isLoss && loss.Row < lost { // the earliest row of any field
			first, lost = loss, loss.Row
		}
		b.children = append(b.children, child)
	}
	return b, first
}

// dictionary converts the indices, and keeps every entry.
func (c *converter) dictionary(from arrow.ArrayData, rows selection, to *arrow.DictionaryType) (body, error) {
	var source number
	entries := nothing
	if t, ok := arrowtype.Storage(from.DataType()).(*arrow.DictionaryType); ok {
		source, _ = numberOf(t.IndexType)
		entries = from.Dictionary()
	}
	target, _ := numberOf(to.IndexType)
	b, err := c.rescale(from, rows, source, target)
	if err != nil {
		return b, err
	}
	b.dictionary = entries
	if !Same(entries.DataType(), to.ValueType) {
		b.dictionary, err = c.entries(entries, to)
	}
	return b, err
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
func (c *converter) runs(from arrow.ArrayData, rows selection, to *arrow.RunEndEncodedType) (b body, err error) {
	if len(from.Children()) > 0 {
		rows = rows.runs(from)
	}
	var values selection
	var ends []int64
	var end int64
	last := null - 1 // which no row has
	for _, s := range rows {
		for i := range s.n {
			run := s.first
			if run != null {
				run += i
			}
			end++
			if run != last {
				values, ends = values.with(run, 1), append(ends, 0)
				last = run
			}
			ends[len(ends)-1] = end
		}
	}
	endData := array.NewData(arrow.PrimitiveTypes.Int64, len(ends),
		[]*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(ends))}, nil, 0, 0)
	b.children = make([]arrow.ArrayData, 2)
	if b.children[0], err = c.convert(endData, selection{}.with(0, len(ends)), to.RunEnds()); err != nil {
		return b, batch.ErrOverflow
	}
	b.children[1], err = c.convert(childOf(from, 1), values, to.Encoded())
	return b, err
}

// variants copies the rows of a union. Its nulls are those of its first field.
func (c *converter) variants(from arrow.ArrayData, rows selection, to arrow.UnionType) (b body, err error) {
	dense := to.Mode() == arrow.DenseMode
	if to.NumFields() == 0 {
		return b, fmt.Errorf("%w: a union with no fields has no nulls", batch.ErrUnsupported)
	}
	b.buffers = make([]*memory.Buffer, 2)
	for i, width := range []int{1, 4} {
		if b.buffers[i], err = c.zeros(rows.len(), width); err != nil {
			return b, err
		}
	}
	codes, offsets := b.buffers[0].Bytes()[:0], mem.View[int32](b.buffers[1].Bytes())[:0]
	chosen, counts := make([]selection, to.NumFields()), make([]int32, to.NumFields())
	for _, s := range rows {
		for i := range s.n {
			code, row := to.TypeCodes()[0], null
			if s.first != null {
				row = from.Offset() + s.first + i
				code = arrow.UnionTypeCode(bytesOf(from, 1)[row])
				if dense {
					row = int(mem.View[int32](bytesOf(from, 2))[row])
				}
			}
			k := to.ChildIDs()[code]
			codes, offsets = append(codes, byte(code)), append(offsets, counts[k])
			chosen[k] = chosen[k].with(row, 1)
			counts[k]++
		}
	}
	if !dense {
		b.buffers = b.buffers[:1]
		chosen = slices.Repeat([]selection{rows.shifted(from.Offset())}, len(chosen))
	}
	b.children = make([]arrow.ArrayData, len(chosen))
	for k, field := range to.Fields() {
		if b.children[k], err = c.convert(childOf(from, k), chosen[k], field.Type); err != nil {
			return b, err
		}
	}
	return b, nil
}
