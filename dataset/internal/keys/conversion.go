package keys

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/scheme"
)

// A conversion makes the key that places a row out of a column.
type conversion struct {
	column   int
	from, to manifest.KeyType
	calendar *oldCalendar // if any of the column's values are in it

	stored arrow.Field // the column
	plain  arrow.Field // the same, without its encodings
	value  arrow.Field // the key
	hashed arrow.Field // the same, with its durations as integers if they are to be
}

// newConversion takes a key that names just one column of the schema.
func newConversion(schema *arrow.Schema, k key) (c conversion, err error) {
	column := schema.FieldIndices(k.Name)[0]
	field, to := schema.Field(column), k.KeyType
	c = conversion{column: column, stored: field, from: manifest.KeyTypeOf(field, nil), to: to}
	c.calendar = oldCalendarOf(schema, field, k.calendar)
	if !c.changes() {
		return c, nil
	}
	if c.plain, err = c.from.Field(false); err != nil {
		return c, fmt.Errorf("%w: key column %q is %s, which cannot be a key", scheme.ErrType, field.Name, field.Type)
	}
	c.hashed, _ = to.Field(true) // it fails as the next does
	c.value, err = to.Field(false)
	return c, err
}

func (c *conversion) changes() bool { return !c.from.Equal(c.to) || c.calendar != nil }

// apply converts a column. Release the result.
func (c *conversion) apply(column arrow.Array, allocator memory.Allocator) (arrow.Array, error) {
	blame := func(row int, err error) error { return &batch.ColumnError{Column: c.to.Name, Row: row, Err: err} }
	if c.calendar != nil {
		plain, err := cast.Exact(column, c.plain.Type, allocator)
		if err != nil {
			return nil, blame(batch.NoRow, err)
		}
		defer plain.Release()
		rebased, err := c.calendar.rebase(plain.Data(), c.stored, allocator)
		if err != nil {
			return nil, blame(batch.NoRow, err)
		}
		defer rebased.Release()
		column = array.MakeFromData(rebased)
		defer column.Release()
	}
	key, err := cast.Exact(column, c.value.Type, allocator)
	if loss, ok := errors.AsType[*cast.LossError](err); ok {
		return nil, blame(loss.Row, fmt.Errorf(
			"%w: %.80s is not a value of %s, as which the key is placed; leave the row out, or use a type that holds it",
			scheme.ErrValue, column.ValueStr(loss.Row), c.to))
	}
	if err != nil {
		return nil, blame(batch.NoRow, err)
	}
	defer key.Release()
	data := retyped(key.Data(), c.hashed.Type)
	defer data.Release()
	return array.MakeFromData(data), nil
}

// retyped returns the same buffers under a type of the same layout. Release the result.
func retyped(data arrow.ArrayData, to arrow.DataType) arrow.ArrayData {
	var children []arrow.ArrayData
	for i, item := range manifest.ItemsOf(to) {
		child := retyped(data.Children()[i], item.Type)
		defer child.Release()
		children = append(children, child)
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
