// Package cast converts Arrow arrays to other types without changing any value.
package cast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A LossError gives the first row that has a value which the new type cannot hold.
type LossError struct{ Row int }

func (e *LossError) Error() string { return fmt.Sprintf("the value in row %d would change", e.Row) }

// Exact returns the values of a in another type, or a [*LossError]. What lies under a null does not count. It fails
// with [batch.ErrUnsupported] unless the conversion is [Possible], and with [batch.ErrOverflow] if the offsets of the
// new type are too narrow. An array that has the type already is returned as it is. Release the result.
func Exact(a arrow.Array, to arrow.DataType, allocator memory.Allocator) (arrow.Array, error) {
	if !Possible(a.DataType(), to) {
		return nil, fmt.Errorf("%w: %s cannot become %s", batch.ErrUnsupported, a.DataType(), to)
	}
	caster := Caster{Allocator: allocator, Room: math.MaxInt}
	defer caster.Release()
	return caster.Convert(a, to)
}

// A Caster converts a series of arrays, and a dictionary that they share only once. Release it.
type Caster struct {
	Allocator memory.Allocator
	// Room is the bytes that it may still allocate. Rather than pass that, it fails with [batch.ErrOverflow].
	Room int

	dictionaries map[*arrow.DictionaryType]converted // the last of each new type
}

type converted struct{ from, to arrow.ArrayData }

func (c converted) release() {
	if c.from != nil {
		c.from.Release()
		c.to.Release()
	}
}

// Release lets go of the dictionaries. Results stay valid.
func (c *Caster) Release() {
	for _, last := range c.dictionaries {
		last.release()
	}
	c.dictionaries = nil
}

// Convert is [Exact] for a conversion that is known to be possible, but for the zones of timestamps.
func (c *Caster) Convert(a arrow.Array, to arrow.DataType) (arrow.Array, error) {
	if Same(a.DataType(), to) {
		a.Retain()
		return a, nil
	}
	if err := Validate(a); err != nil {
		return nil, err
	}
	one := &converter{Caster: c}
	defer one.held.Release()
	data, err := one.convert(a.Data(), selection{}.with(0, a.Len()), to)
	if err != nil {
		return nil, err
	}
	return array.MakeFromData(data), nil
}

// Validate fails unless a can be read without a check.
func Validate(a arrow.Array) error {
	schema := arrow.NewSchema([]arrow.Field{{Type: a.DataType(), Nullable: true}}, nil)
	record := array.NewRecordBatch(schema, []arrow.Array{a}, int64(a.Len()))
	defer record.Release()
	b, err := batch.FromRecord(record)
	if err == nil {
		defer b.Release()
		host := reshape.NewHost(context.Background(), memory.DefaultAllocator, 1)
		defer host.Release()
		reshape.Validate(host, &b.Columns[0], b.Rows)
		err = host.Err()
	}
	if e, ok := errors.AsType[*batch.ColumnError](err); ok {
		return e.Err // the column has no name here
	}
	return err
}

// A converter converts one array. It holds a reference to all that it makes.
type converter struct {
	*Caster
	held     mem.Held
	overflow error // set once a buffer has not fitted in the room
}

func (c *converter) hold(data arrow.ArrayData) arrow.ArrayData {
	c.held = append(c.held, data)
	return data
}

// zeros returns a buffer of n elements. Check c.overflow before using it.
func (c *converter) zeros(n, width int) *memory.Buffer {
	if width > 0 && n > c.Room/width {
		c.overflow = batch.ErrOverflow
		return nil
	}
	c.Room -= n * width
	buffer := memory.NewResizableBuffer(c.Allocator)
	c.held = append(c.held, buffer)
	buffer.Resize(n * width)
	clear(buffer.Bytes())
	return buffer
}

// A body is an array in the making, with buffers of zeros for a conversion to fill.
type body struct {
	layout.Layout
	rows            selection
	offsets, values *memory.Buffer
	data            []*memory.Buffer // of views
	children        []arrow.ArrayData
	dictionary      arrow.ArrayData
}

func (c *converter) newBody(rows selection, to arrow.DataType) (*body, error) {
	own, err := layout.Of(to)
	n := rows.len()
	offsetWidth, valueWidth := own.RowSizes()
	b := &body{Layout: own, rows: rows, offsets: c.zeros(n+1, offsetWidth), values: c.zeros(n, valueWidth)}
	if own.Shape == layout.Bits {
		b.values = c.zeros((n+7)/8, 1)
	}
	return b, cmp.Or(err, c.overflow)
}

// nothing is the source of rows that are all null.
var nothing arrow.ArrayData = array.NewData(arrow.Null, 0, []*memory.Buffer{nil}, nil, 0, 0)

// convert returns some rows of from. The row of a [LossError] counts among those.
func (c *converter) convert(from arrow.ArrayData, rows selection, to arrow.DataType) (arrow.ArrayData, error) {
	if len(rows) == 1 && rows[0].first != null && Same(from.DataType(), to) {
		return c.hold(array.NewSliceData(from, int64(rows[0].first), int64(rows[0].first+rows[0].n))), nil
	}
	target := arrowtype.Storage(to)
	valid := rows.masked(from)
	source := arrowtype.Storage(from.DataType())
	switch {
	case source.ID() == arrow.RUN_END_ENCODED && !Same(source, target):
		return c.convert(from.Children()[1], valid.runs(from), to)
	case source.ID() == arrow.DICTIONARY && target.ID() != arrow.DICTIONARY:
		return c.convert(from.Dictionary(), valid.entries(from), to)
	}
	b, err := c.newBody(valid, to)
	if err != nil {
		return nil, err
	}
	switch t := target.(type) {
	case *arrow.NullType:
	case *arrow.BooleanType:
		for at, s := range valid.spans() {
			bitutil.CopyBitmap(layout.BytesOf(from, 1), from.Offset()+s.first, s.n, b.values.Bytes(), at)
		}
	case *arrow.DictionaryType:
		err = c.dictionary(b, from, t)
	case *arrow.RunEndEncodedType:
		err = c.runs(b, from, t)
	case arrow.UnionType:
		err = c.variants(b, from, t)
	case *arrow.StructType:
		err = c.fields(b, from, rows, t, Match(arrowtype.Children(source), t.Fields()))
	case arrow.ListLikeType:
		err = c.lists(b, from, t)
	default:
		if _, ok := numberOf(t); ok && !Same(source, t) {
			err = rescale(b, from, source, t)
		} else {
			err = c.strings(b, from, t)
		}
	}
	if err != nil {
		return nil, err
	}
	return c.finish(b, to)
}

// finish gives a body the nulls of its rows, unless its children have those.
func (c *converter) finish(b *body, to arrow.DataType) (arrow.ArrayData, error) {
	n, nulls := b.rows.len(), 0
	for _, s := range b.rows {
		if s.first == null && (b.Shape.Nullable() || b.Shape == layout.Empty) {
			nulls += s.n
		}
	}
	buffers := slices.Concat([]*memory.Buffer{nil}, layout.InArrowOrder(b.Shape, b.offsets, b.values), b.data)
	if nulls > 0 && b.Shape.Nullable() {
		buffers[0] = c.zeros((n+7)/8, 1)
		if c.overflow != nil {
			return nil, c.overflow
		}
		for at, s := range b.rows.spans() {
			bitutil.SetBitsTo(buffers[0].Bytes(), int64(at), int64(s.n), true)
		}
	}
	data := array.NewData(to, n, buffers, b.children, nulls, 0)
	if b.dictionary != nil {
		data.SetDictionary(b.dictionary)
	}
	return c.hold(data), nil
}
