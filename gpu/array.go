package gpu

import (
	"fmt"
	"math"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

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
