package batch

import (
	"errors"
	"fmt"

	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/wire"
)

// The errors about a batch match one of these with [errors.Is].
var (
	// ErrMalformed marks a batch that breaks Arrow's rules, such as one whose offsets point outside its data.
	ErrMalformed = errors.New("malformed batch")
	// ErrUnsupported marks a column of a type that cannot be moved.
	ErrUnsupported = layout.ErrUnsupported
	// ErrLimit marks a batch or a partition count that passes one of the limits in docs/library.md.
	ErrLimit = errors.New("limit exceeded")
	// ErrOverflow marks rows that no one batch of their schema can hold: their offsets, run ends or dictionary
	// indices would overflow, or their ordered dictionaries disagree. Fewer rows at a time may fit.
	ErrOverflow = errors.New("the rows do not fit one batch")
	// ErrIDs marks ids that do not suit their batch or their partition count.
	ErrIDs = errors.New("invalid partition ids")
	// ErrPacked marks a packed batch that is damaged, or of a version that this release cannot read.
	ErrPacked = wire.ErrInvalid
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
