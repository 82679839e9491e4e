package reshape

// These are the errors about a column, so that every backend words them alike.

import (
	"fmt"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
)

func malformed(c *batch.Column, row int, cause string) error {
	return &batch.ColumnError{Column: c.Name, Row: row, Err: fmt.Errorf("%w: %s", batch.ErrMalformed, cause)}
}

func because(cause string) func(*batch.Column, int) error {
	return func(c *batch.Column, row int) error { return malformed(c, row, cause) }
}

// OffsetsError is for a row, null or not, whose offsets fail 0 <= start <= end <= the size of what they point into.
func OffsetsError(c *batch.Column, row int) error {
	return malformed(c, row, "the offsets decrease or point outside the data")
}

// ReferenceError is for a row of a key that leads, at any depth, to somewhere outside its buffers.
func ReferenceError(c *batch.Column, row int) error {
	if c.Shape == layout.Variable {
		return OffsetsError(c, row)
	}
	return malformed(c, row, "an index, a view or an offset points outside the data")
}

// RangeError is for a row whose id is not below the partition count.
func RangeError(ids *batch.IDs, row int) error {
	err := fmt.Errorf("%w: the id is not below the partition count, %d", batch.ErrIDs, ids.Partitions)
	return &batch.ColumnError{Column: idsName, Row: row, Err: err}
}

// OverflowError is for a column in which something, such as its offsets, would pass the most that it can hold.
func OverflowError(c *batch.Column, what string, most int) error {
	return overflowed(c, "its %s would pass %d, which is the most", what, most)
}

func overflowed(c *batch.Column, format string, args ...any) error {
	err := fmt.Errorf("%w: %s", batch.ErrOverflow, fmt.Sprintf(format, args...))
	return &batch.ColumnError{Column: c.Name, Row: batch.NoRow, Err: err}
}

func (m vectors) overflow(c *batch.Column, format string, args ...any) {
	m.Fail(overflowed(c, format, args...))
}
