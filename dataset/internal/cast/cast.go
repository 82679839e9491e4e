// Package cast converts Arrow arrays to other types without changing any value.
package cast

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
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
	defer one.release()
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
	held []interface{ Release() }
}

func (c *converter) release() {
	for _, held := range c.held {
		held.Release()
	}
}

func (c *converter) hold(data arrow.ArrayData) arrow.ArrayData {
	c.held = append(c.held, data)
	return data
}

// zeros returns a buffer of n elements.
func (c *converter) zeros(n, width int) (*memory.Buffer, error) {
	if width > 0 && n > c.Room/width {
		return nil, batch.ErrOverflow
	}
	c.Room -= n * width
	buffer := memory.NewResizableBuffer(c.Allocator)
	c.held = append(c.held, buffer)
	buffer.Resize(n * width)
	clear(buffer.Bytes())
	return buffer, nil
}

// A body is an array but for its type and its validity.
type body struct {
	buffers    []*memory.Buffer
	children   []arrow.ArrayData
	dictionary arrow.ArrayData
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
	var b body
	var err error
	switch t := target.(type) {
	case *arrow.NullType:
	case *arrow.BooleanType:
		b, err = c.booleans(from, valid)
	case *arrow.DictionaryType:
		b, err = c.dictionary(from, valid, t)
	case *arrow.RunEndEncodedType:
		b, err = c.runs(from, valid, t)
		valid = selection{}.with(0, rows.len()) // its children have the nulls
	case arrow.UnionType:
		b, err = c.variants(from, valid, t)
		valid = selection{}.with(0, rows.len())
	case *arrow.StructType:
		b, err = c.fields(from, rows, valid, t)
	case arrow.ListLikeType:
		b, err = c.lists(from, valid, t)
	default:
		if _, ok := numberOf(t); ok && !Same(arrowtype.Storage(from.DataType()), t) {
			b, err = c.numbers(from, valid, t)
		} else {
			b, err = c.strings(from, valid, t)
		}
	}
	if err != nil {
		return nil, err
	}
	return c.finish(b, valid, to)
}

// finish gives a body the nulls of its rows.
func (c *converter) finish(b body, rows selection, to arrow.DataType) (_ arrow.ArrayData, err error) {
	n, nulls := rows.len(), rows.len()
	for _, s := range rows.spans() {
		nulls -= s.n
	}
	buffers := append([]*memory.Buffer{nil}, b.buffers...)
	if nulls > 0 && arrowtype.Storage(to).ID() != arrow.NULL {
		if buffers[0], err = c.zeros((n+7)/8, 1); err != nil {
			return nil, err
		}
		for at, s := range rows.spans() {
			bitutil.SetBitsTo(buffers[0].Bytes(), int64(at), int64(s.n), true)
		}
	}
	data := array.NewData(to, n, buffers, b.children, nulls, 0)
	if b.dictionary != nil {
		data.SetDictionary(b.dictionary)
	}
	return c.hold(data), nil
}

func (c *converter) booleans(from arrow.ArrayData, rows selection) (body, error) {
	bits, err := c.zeros((rows.len()+7)/8, 1)
	if err != nil {
		return body{}, err
	}
	for at, s := range rows.spans() {
		bitutil.CopyBitmap(bytesOf(from, 1), from.Offset()+s.first, s.n, bits.Bytes(), at)
	}
	return body{buffers: []*memory.Buffer{bits}}, nil
}

// bytesOf returns a buffer, which may be missing.
func bytesOf(data arrow.ArrayData, buffer int) []byte {
	if buffers := data.Buffers(); buffer < len(buffers) && buffers[buffer] != nil {
		return buffers[buffer].Bytes()
	}
	return nil
}
