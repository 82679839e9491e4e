// Package scheme says which partition each row belongs to.
//
// A [Scheme] is a declaration. [Hash], [Range], [RoundRobin], [Time], [Value] and [Mongrel] are
// terms, each of which turns keys into a value. [Composed] combines terms, and [Mapped] gives a scheme's partitions to
// workers. [Spread] and [Replicate] are a hash for the two sides of a join that has hot keys. Binding a scheme to a schema
// gives a [Plan], which the backends execute and which also places single keys.
package scheme

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
	"github.com/cleave-go/cleave/internal/strictjson"
)

// The errors of this package match one of these with [errors.Is].
var (
	// ErrInvalid marks a scheme that is wrong whatever the data.
	ErrInvalid = routing.ErrInvalid
	// ErrUnsorted marks boundaries that are not in key order. It also matches [ErrInvalid].
	ErrUnsorted = fmt.Errorf("%w: the boundaries are not sorted", ErrInvalid)
	// ErrLimit marks more than 2^32-1 partitions, 256 keys, 4,096 hot keys or 64 levels of nesting, or a file above 256 MiB.
	ErrLimit = routing.ErrLimit
	// ErrColumn marks a key column that the schema lacks, or has twice.
	ErrColumn = routing.ErrColumn
	// ErrType marks a type that cannot be a key, or a boundary or value that its key's type cannot hold exactly.
	ErrType = scalar.ErrType
	// ErrValue marks a key that its system has no place for, such as a time before MongrelDB's first slot.
	ErrValue = routing.ErrValue
	// ErrCollision marks a batch or a stream that has two different tuples with one label: see [Label].
	ErrCollision = routing.ErrCollision
)

// A Scheme is a rule that gives each row a partition. Schemes are immutable values, safe to share.
type Scheme interface {
	// Bind validates the scheme and resolves its keys in schema.
	Bind(schema *arrow.Schema) (*Plan, error)
	// MarshalJSON writes the versioned form that [Parse] reads.
	MarshalJSON() ([]byte, error)
}

// A declaration is one of this package's schemes.
type declaration interface {
	Scheme
	kind() string // in JSON
	validate() error
	plan(*arrow.Schema) (*routing.Plan, error) // only if it is valid
}

// Validate reports what is wrong with a scheme whatever the schema.
func Validate(s Scheme) error { return validateWithin(s, nil) }

// refusals has the error for each kind of scheme that cannot lie within another.
type refusals map[string]error

func validateWithin(s Scheme, refused refusals) error {
	switch s := s.(type) {
	case nil:
		return fmt.Errorf("%w: it is nil", ErrInvalid)
	case declaration:
		if err := refused[s.kind()]; err != nil {
			return err
		}
		return s.validate()
	default: // another package's, which wraps one of ours
		var h header
		data, err := s.MarshalJSON()
		_ = strictjson.UnmarshalKnown(data, &h) // with no header it is of no kind
		return cmp.Or(err, refused[h.Kind])
	}
}

func bind(d declaration, schema *arrow.Schema) (*Plan, error) {
	if err := d.validate(); err != nil {
		return nil, err
	}
	plan, err := d.plan(schema)
	if err != nil {
		return nil, err
	}
	return &Plan{Partitions: plan.Partitions, handle: plan.Handle()}, nil
}

func checkPartitions(n int) error {
	switch {
	case n < 1:
		return fmt.Errorf("%w: %d partitions; there must be at least one", ErrInvalid, n)
	case int64(n) > routing.MaxPartitions:
		return fmt.Errorf("%w: %d partitions; the most is %d", ErrLimit, n, int64(routing.MaxPartitions))
	}
	return nil
}

func checkKeyCount(n int) error {
	switch {
	case n == 0:
		return fmt.Errorf("%w: no key columns", ErrInvalid)
	case n > routing.MaxKeys:
		return fmt.Errorf("%w: %d key columns; the most is %d", ErrLimit, n, routing.MaxKeys)
	}
	return nil
}
