package batch

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// Check reports an error unless every buffer is where the batch says and long enough for its rows. It reads no
// data: offsets, indices and views are checked by whoever follows them.
func (b *Batch) Check() error {
	if err := checkRows(b.Rows); err != nil {
		return err
	}
	if len(b.Columns) != b.Schema.NumFields() {
		return fmt.Errorf("%w: %d columns for %d fields", ErrMalformed, len(b.Columns), b.Schema.NumFields())
	}
	for i := range b.Columns {
		if err := b.Columns[i].checkTree(b.Schema.Field(i).Type, b.Rows, b.Device != nil, 1); err != nil {
			return err
		}
	}
	return nil
}

func checkRows(rows int) error {
	switch {
	case rows < 0:
		return fmt.Errorf("%w: %d rows", ErrMalformed, rows)
	case rows > layout.MaxRows:
		return fmt.Errorf("%w: %d rows in one batch; the most is %d", ErrLimit, rows, layout.MaxRows)
	}
	return nil
}

func (c *Column) checkTree(want arrow.DataType, rows int, onDevice bool, depth int) error {
	if c.Type != want && !arrow.TypeEqual(c.Type, want) {
		return c.malformed("it is %s, but its field is %s", c.Type, want)
	}
	if own, err := layout.Of(c.Type); err != nil || own != c.Layout {
		return c.malformed("its layout is not that of %s", c.Type)
	}
	fields := arrowtype.Children(c.Type)
	switch {
	case len(c.Children) != len(fields):
		return c.malformed("it has %d children, not %d", len(c.Children), len(fields))
	case len(fields) > 0 && depth > layout.MaxDepth:
		return c.tooDeep()
	}
	for k := range c.Children {
		if err := c.Children[k].checkTree(fields[k].Type, c.Children[k].Len, onDevice, depth+1); err != nil {
			return err
		}
	}
	return c.check(rows, onDevice)
}

func (c *Column) tooDeep() error {
	return &ColumnError{c.Name, NoRow, fmt.Errorf("%w: types may be nested %d deep at most", ErrLimit, layout.MaxDepth)}
}

// check looks at a column's own buffers, and at the lengths of its children.
func (c *Column) check(rows int, onDevice bool) error {
	misplaced := func(b Buffer) bool { return b != nil && !mem.LivesOn(b, onDevice) }
	switch {
	case misplaced(c.Validity) || misplaced(c.Offsets) || misplaced(c.Values) || slices.ContainsFunc(c.Data, misplaced):
		return c.malformed("a buffer is not in the same memory as its batch")
	case c.Offset < 0 || int64(c.Offset) > layout.MaxOffset || rows < 0:
		return c.malformed("its offset is %d and its length %d", c.Offset, rows)
	case int64(rows) > layout.MaxItems:
		err := fmt.Errorf("%w: %d items in one batch; the most is %d", ErrLimit, rows, int64(layout.MaxItems))
		return &ColumnError{c.Name, NoRow, err}
	case rows == 0 || c.Shape == layout.Empty:
		return nil
	}

	end := c.Offset + rows
	bitmapSize := int(bitutil.BytesForBits(int64(end)))
	offsets, values := c.RowSizes()
	short := func(b Buffer, width, elements int) bool { return width > 0 && mem.Len(b)/width < elements }
	switch {
	case c.Validity == nil && c.Nulls > 0:
		return c.malformed("it has %d nulls but no validity bitmap", c.Nulls)
	case c.Validity != nil && !c.Shape.Nullable():
		return c.malformed("%s cannot have a validity bitmap", c.Type)
	case c.Validity != nil && c.Validity.Len() < bitmapSize:
		return c.malformed("its validity bitmap is too short for %d rows", end)
	case short(c.Offsets, offsets, end), (c.Shape == layout.Variable || c.Shape == layout.List) && short(c.Offsets, offsets, end+1):
		return c.malformed("its offsets buffer is missing or too short for %d rows", end)
	case short(c.Values, values, end), c.Shape == layout.Bits && mem.Len(c.Values) < bitmapSize:
		return c.malformed("its values buffer is missing or too short for %d rows", end)
	}
	return c.checkChildLengths(end)
}

func (c *Column) checkChildLengths(end int) error {
	switch c.Shape {
	case layout.Struct, layout.SparseUnion, layout.FixedList:
		for k := range c.Children {
			if items := c.ItemsPerRow(); items > 0 && c.Children[k].Len/items < end {
				return c.Children[k].malformed("it is too short for its parent's %d rows", end)
			}
		}
	case layout.Runs:
		if ends, values := c.Children[0].Len, c.Children[1].Len; ends == 0 || values < ends {
			return c.malformed("it has %d runs and %d values", ends, values)
		}
	}
	return nil
}
