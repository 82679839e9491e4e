// Package rebatch has the rules for a table that comes as a stream of batches: gathering those that are small, halving
// those that are too large, and counting an error's row from the start of the table.
package rebatch

import (
	"errors"
	"fmt"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gpu"
)

// TooLarge reports whether a call that failed might succeed on fewer rows.
func TooLarge(err error) bool {
	return errors.Is(err, batch.ErrOverflow) || errors.Is(err, gpu.ErrOutOfMemory)
}

// A Divisible is consecutive rows, in whatever form. Halves reports false if they cannot be cut in two.
type Divisible[D any] interface {
	Halves() (front, back D, ok bool)
}

// InHalves is what try returns when its work on whole has failed with cause, and has had no effect. If whole was
// [TooLarge] and can be cut, it tries the front half and then the back. Otherwise it returns the cause.
func InHalves[D Divisible[D]](whole D, cause error, try func(D) error) error {
	if !TooLarge(cause) {
		return cause
	}
	front, back, ok := whole.Halves()
	if !ok {
		return cause
	}
	if err := try(front); err != nil {
		return err
	}
	return try(back)
}

// JoinError returns the cause to give [InHalves] when so many batches could not be joined. A fault in a column does not
// say which batch has it, so several count as too many: the fault then comes back from that batch alone.
func JoinError(err error, batches int) error {
	if _, inColumn := errors.AsType[*batch.ColumnError](err); inColumn && batches > 1 {
		return fmt.Errorf("%w: %w", batch.ErrOverflow, err)
	}
	return err
}
