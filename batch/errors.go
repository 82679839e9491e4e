package batch

import (
	"errors"
	"fmt"
)

// The errors about a batch match one of these with [errors.Is].
var (
	// ErrMalformed marks a batch that breaks Arrow's rules, such as one whose offsets point outside its data.
	ErrMalformed = errors.New("malformed batch")
	// ErrUnsupported marks a column of a type that cannot be moved.
	ErrUnsupported = errors.New("unsupported type")
	// ErrLimit marks a batch or a partition count that passes one of the limits.
	ErrLimit = errors.New("limit exceeded")
	// ErrOverflow marks rows that no one batch of their schema can hold: their offsets, run ends or dictionary
	// indices would overflow, or their ordered dictionaries disagree. Fewer rows at a time may fit.
	ErrOverflow = errors.New("the rows do not fit one batch")
	// ErrIDs marks ids that do not suit their batch or their partition count.
	ErrIDs = errors.New("invalid partition ids")
	// ErrDevice marks data that is not in the memory where the call needs it.
	ErrDevice = errors.New("data is in the wrong memory")
)

// NoRow is the row of a [ColumnError] about a whole column.
const NoRow = -1

// A ColumnError says where in a batch a fault lies. Of several faulty rows in a column, it names the first.
type ColumnError struct {
	Column string
	Row    int // counted from 0, or NoRow
	Err    error
}

func (e *ColumnError) Error() string {
	if e.Row == NoRow {
		return fmt.Sprintf("column %q: %v", e.Column, e.Err)
	}
	return fmt.Sprintf("column %q, row %d: %v", e.Column, e.Row, e.Err)
}

func (e *ColumnError) Unwrap() error { return e.Err }

func (c *Column) malformed(format string, args ...any) error {
	return &ColumnError{c.Name, NoRow, fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))}
}

// OffsetsError is the error for a row, null or not, whose offsets fail 0 <= start <= end <= the size of what they point into.
func (c *Column) OffsetsError(row int) error {
	return &ColumnError{c.Name, row, fmt.Errorf("%w: the offsets decrease or point outside the data", ErrMalformed)}
}

// ReferenceError is the error for a row of a key that leads, at any depth, to somewhere outside its buffers.
func (c *Column) ReferenceError(row int) error {
	if c.Shape == Variable {
		return c.OffsetsError(row)
	}
	return &ColumnError{c.Name, row, fmt.Errorf("%w: an index, a view or an offset points outside the data", ErrMalformed)}
}

// RangeError is the error for a row whose id is not below the partition count.
func (ids *IDs) RangeError(row int) error {
	return &ColumnError{"ids", row, fmt.Errorf("%w: the id is not below the partition count, %d", ErrIDs, ids.Partitions)}
}
