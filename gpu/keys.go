package gpu

import (
	"fmt"
	"math"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A keyList is a term's keys as the kernels take them, with what it takes to explain their faults.
type keyList struct {
	*call
	term    *routing.Term
	all     []launch.Key
	sources []keySource // of each
	depth   int         // the greatest of their nesting
}

type keySource struct {
	key    *routing.Key
	column *batch.Column // of the batch, however deep the key lies in it
}

// listKeys is for a batch that has rows. It routes them first if a key is another term's ids.
func (c *call) listKeys(term *routing.Term, b *batch.Batch) *keyList {
	l := &keyList{call: c, term: term}
	for k := range term.Keys {
		key := &term.Keys[k]
		column := &b.Columns[key.Column]
		if key.From != nil {
			ids := c.take(c.source, b.Rows*idSize, &c.borrowed)
			c.fail(c.routeAlone(c.termRouter(key.From, b), b.Rows, ids.address))
			column = reshape.IDColumn(&batch.IDs{Buffer: ids})
		}
		reshape.ValidateRunEnds(machine{c}, column)
		l.add(keySource{key, column}, column, b.Rows, 0, 0)
		if len(l.all) > launch.MaxKeys {
			c.refuse(key.Name, batch.ErrLimit, "on a GPU, the keys may have %d fields at most", launch.MaxKeys)
		}
	}
	return l
}

// add lists a key whose values are rows of a column, and all that lie within it.
func (l *keyList) add(source keySource, column *batch.Column, rows, parent, depth int) {
	key, e, d := source.key, &source.key.Encoding, &source.key.Domain
	var hops []launch.Hop
	for _, field := range key.Path {
		if hasValidity(column) {
			hops = append(hops, launch.Hop{Array: l.numbersOf(column), Validity: validityOf(column), IsStruct: true})
		}
		column = reshape.Aligned(column, field)
	}
	for column.Shape == layout.Indexed || column.Shape == layout.Runs {
		hops = append(hops, l.hopOf(column))
		values := &column.Children[len(column.Children)-1]
		column, rows = &values.Column, values.Len
	}
	out := launch.Key{
		Validity: validityOf(column), Hops: uploaded(l.call, hops), HopCount: uint32(len(hops)),
		Encoding: launch.Encoding{
			Form: launch.Enum[routing.Form](e.Form), Prefix: affixOf(e.Prefix), Suffix: affixOf(e.Suffix), Size: uint32(e.Size),
			Divisor: e.Divisor, Multiplier: e.Multiplier, Flip: e.Flip,
			Scale: int32(e.Scale), Minutes: int32(e.Minutes),
		},
		Domain: launch.Domain{
			Min: d.Min, Max: d.Max, Bounded: d.Bounded(), NotNull: d.Null != nil,
		},
		CanFail: hops != nil || key.Type.Class == scalar.Bytes || d.Bounded() || d.Null != nil,
		Parent:  uint32(parent), Depth: uint32(depth), Descending: key.Descending, NullsFirst: key.NullsFirst,
	}
	l.describeValues(&out, key, column, rows)

	at := len(l.all)
	l.all, l.sources = append(l.all, out), append(l.sources, source)
	l.depth = max(l.depth, depth)
	for i := range key.Children {
		child := &column.Children[i].Column
		if column.Shape == layout.Struct || column.Shape == layout.FixedList {
			child = reshape.Aligned(column, i)
		}
		rows := max(column.Children[i].Len-(child.Offset-column.Children[i].Offset), 0)
		l.add(keySource{&key.Children[i], source.column}, child, rows, at, depth+1)
	}
	l.all[at].End = uint32(len(l.all))
}

var (
	flatClasses = map[scalar.Class]launch.Class{
		scalar.Null: launch.ClassNull, scalar.Bit: launch.ClassBit,
		scalar.Signed: launch.ClassSigned, scalar.Unsigned: launch.ClassUnsigned, scalar.Float: launch.ClassFloat,
		scalar.FixedBytes: launch.ClassFixedBytes, scalar.Bytes: launch.ClassBytes,
	}
	otherClasses = map[layout.Shape]launch.Class{
		layout.Viewed: launch.ClassViewed, layout.Struct: launch.ClassStruct,
		layout.List: launch.ClassList, layout.ListView: launch.ClassListView, layout.FixedList: launch.ClassFixedList,
	}
)

func (l *keyList) describeValues(out *launch.Key, key *routing.Key, column *batch.Column, rows int) {
	if column.Shape.Flat() {
		if column.Shape == layout.Fixed && !key.Type.Wide() {
			l.requireAligned(column.Name, column.Values, column.Width)
		}
		out.Storage, out.Array = flatClasses[key.Type.Class], l.valuesOf(column, rows)
		return
	}
	out.Storage, out.Array = otherClasses[column.Shape], l.numbersOf(column)
	if key.Type.Class == scalar.List {
		out.Items = uint32(column.Children[0].Len)
	}
	if column.Shape == layout.Viewed {
		data := make([]launch.Array, len(column.Data))
		for i, buffer := range column.Data {
			data[i] = launch.Array{Values: launch.In[uint8](addressOf(buffer, 0)), Size: uint64(mem.Len(buffer))}
		}
		out.Array.Size = uint64(rows * column.Width)
		out.Data, out.DataCount = uploaded(l.call, data), uint32(len(data))
	}
}

// numbersOf describes the buffers of a column whose rows are indices, views, offsets or sizes.
func (c *call) numbersOf(column *batch.Column) launch.Array {
	alignment := column.Width
	if column.Shape == layout.Viewed {
		alignment = 4
	}
	start := func(numbers batch.Buffer) launch.In[uint8] {
		if numbers == nil {
			return 0
		}
		c.requireAligned(column.Name, numbers, alignment)
		return launch.In[uint8](addressOf(numbers, column.Offset*column.Width))
	}
	array := launch.Array{Width: uint32(column.Width), FirstBit: uint32(column.Offset % 8)}
	if column.Shape != layout.Struct && column.Shape != layout.FixedList {
		array.Values, array.Offsets = start(column.Values), start(column.Offsets)
	}
	return array
}

func (c *call) hopOf(column *batch.Column) launch.Hop {
	first := &column.Children[0]
	if column.Shape == layout.Runs {
		return launch.Hop{Array: c.numbersOf(&first.Column), First: int64(column.Offset), Items: uint32(first.Len), IsRuns: true}
	}
	return launch.Hop{
		Array: c.numbersOf(column), Validity: validityOf(column), Items: uint32(first.Len), IsUnsigned: reshape.IsUnsigned(column),
	}
}

func validityOf(column *batch.Column) launch.In[uint8] {
	if !hasValidity(column) {
		return 0
	}
	return bitsOf(column.Validity, column.Offset).Values
}

func affixOf(text string) launch.Affix {
	affix := launch.Affix{Size: uint32(len(text))}
	for i := range len(text) {
		affix.Bytes |= uint32(text[i]) << (8 * i)
	}
	return affix
}

// uploaded returns a copy of values that lasts as long as the call.
func uploaded[T any](c *call, values []T) launch.In[T] {
	if len(values) == 0 {
		return 0
	}
	data := mem.View[byte](values)
	address := c.scratch(len(data))
	c.upload(address, data, nil)
	return launch.In[T](address)
}

// blame explains a key's fault.
func (l *keyList) blame(fault uint64) error {
	row, cause := int(fault>>launch.FaultRowShift), launch.Cause(fault&(1<<launch.FaultKeyShift-1))
	if cause == launch.CauseUnowned {
		return &batch.ColumnError{Column: l.term.Keys[0].Name, Row: row, Err: l.term.Unowned}
	}
	source := l.sources[fault>>launch.FaultKeyShift&launch.MaxKeys]
	if cause == launch.CauseReference {
		return reshape.ReferenceError(source.column, row)
	}
	d := &source.key.Domain
	errs := [...]error{launch.CauseNull: d.Null, launch.CauseBelow: d.Below, launch.CauseAbove: d.Above}
	return &batch.ColumnError{Column: source.key.Name, Row: row, Err: errs[cause]}
}

// bitsOf describes a bitmap from a given bit on.
func bitsOf(bitmap batch.Buffer, offset int) launch.Array {
	return launch.Array{Values: launch.In[uint8](addressOf(bitmap, offset/8)), FirstBit: uint32(offset % 8)}
}

// valuesOf describes the values of a column that has rows.
func (c *call) valuesOf(column *batch.Column, rows int) launch.Array {
	if column.Width > math.MaxInt32 {
		c.refuse(column.Name, batch.ErrLimit, "a value has %d bytes; the most is %d", column.Width, math.MaxInt32)
	}
	array := launch.Array{Width: uint32(column.Width), FirstBit: uint32(column.Offset % 8)}
	switch skipped := column.Offset * column.Width; column.Shape {
	case layout.Bits:
		array.Values, array.Width = bitsOf(column.Values, column.Offset).Values, 1
	case layout.Fixed:
		array.Values, array.Size = launch.In[uint8](addressOf(column.Values, skipped)), uint64(rows*column.Width)
	case layout.Variable:
		c.requireAligned(column.Name, column.Offsets, column.Width)
		array.Values, array.Size = launch.In[uint8](addressOf(column.Values, 0)), uint64(mem.Len(column.Values))
		array.Offsets = launch.In[uint8](addressOf(column.Offsets, skipped))
	}
	return array
}

// requireAligned refuses numbers that a kernel could not load: on a GPU, trying would wreck the whole context.
func (c *call) requireAligned(column string, numbers batch.Buffer, width int) {
	if batch.Address(numbers)%uint64(width) != 0 {
		c.refuse(column, batch.ErrMalformed, "a buffer is not aligned to %d bytes", width)
	}
}

func (c *call) refuse(column string, kind error, format string, args ...any) {
	err := fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
	c.fail(&batch.ColumnError{Column: column, Row: batch.NoRow, Err: err})
}
