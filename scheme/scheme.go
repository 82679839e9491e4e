// Package scheme says what goes where.
//
// A [Scheme] is a declaration: [Hash], [Range], [RoundRobin], [Time], [Mongrel] or [Mapped]. Binding it to a schema
// validates it and gives a [Plan], the plain data that the backends execute. [Plan.Route] places one key in
// row-at-a-time Go; it is the definition of each rule, against which the vector and CUDA code is tested.
package scheme

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// Limits on a scheme. Passing one is an error that matches [ErrLimit].
const (
	MaxPartitions = 1<<32 - 1
	MaxKeys       = 256
	MaxDepth      = 64 // of the types within a key
	MaxFileSize   = 256 << 20
)

// The errors of this package match one of these with [errors.Is].
var (
	// ErrInvalid marks a scheme that is wrong whatever the data.
	ErrInvalid = errors.New("invalid scheme")
	// ErrUnsorted marks boundaries that are not in key order. It also matches [ErrInvalid].
	ErrUnsorted = fmt.Errorf("%w: the boundaries are not sorted", ErrInvalid)
	// ErrLimit marks a scheme that passes one of the limits.
	ErrLimit = errors.New("limit exceeded")
	// ErrColumn marks a key column that the schema lacks, or has twice.
	ErrColumn = errors.New("cannot find the key column")
	// ErrType marks a type that cannot be a key, or a boundary or value that its key's type cannot hold exactly.
	ErrType = errors.New("incompatible type")
	// ErrValue marks a key that its system has no place for, such as a time before MongrelDB's first slot.
	ErrValue = errors.New("cannot place the key")
)

// A Scheme is a rule that gives each row a partition. Schemes are immutable values, safe to share.
type Scheme interface {
	// Validate reports what is wrong with the scheme whatever the schema.
	Validate() error
	// Bind validates the scheme and resolves its keys in schema.
	Bind(schema *arrow.Schema) (*Plan, error)
	// MarshalJSON writes the versioned form that [Parse] reads.
	json.Marshaler
}

func checkPartitions(n int) error {
	switch {
	case n < 1:
		return fmt.Errorf("%w: %d partitions; there must be at least one", ErrInvalid, n)
	case int64(n) > MaxPartitions:
		return fmt.Errorf("%w: %d partitions; the most is %d", ErrLimit, n, int64(MaxPartitions))
	}
	return nil
}

func checkKeyCount(n int) error {
	switch {
	case n == 0:
		return fmt.Errorf("%w: no key columns", ErrInvalid)
	case n > MaxKeys:
		return fmt.Errorf("%w: %d key columns; the most is %d", ErrLimit, n, MaxKeys)
	}
	return nil
}
