package scheme

import (
	"fmt"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
)

// Range places a row by comparing its key columns with sorted boundary rows: partition i holds the keys from
// boundary i-1 up to, but not including, boundary i. Equal neighbours give an empty partition.
//
// A boundary of another type than its key is converted when that loses nothing, and refused otherwise.
type Range struct {
	Keys       []SortKey
	Boundaries *Boundaries

	// UpperInclusive is Spark's rule: a key that equals a boundary goes to the partition below it.
	UpperInclusive bool
	// Strict promises that each piece of a stream laid out by this scheme lies within one partition. It describes
	// the stream, and counts for [Range.BoundariesAlignedWith]; it changes no row's partition.
	Strict bool
}

// Validate implements [Scheme].
func (r Range) Validate() error {
	if err := checkSortKeys(r.Keys); err != nil {
		return err
	}
	if r.Boundaries == nil {
		return fmt.Errorf("%w: no boundaries; for one partition, give a table with no rows", ErrInvalid)
	}
	types, rows := r.Boundaries.types, r.Boundaries.rows
	if len(types) != len(r.Keys) {
		return fmt.Errorf("%w: %d key columns, but %d boundary columns", ErrInvalid, len(r.Keys), len(types))
	}
	order := Order{make([]Key, len(r.Keys))}
	for k, key := range r.Keys {
		order.keys[k] = Key{Type: types[k], Descending: key.Descending, NullsFirst: key.nullsFirst()}
	}
	for i := 1; i < len(rows); i++ {
		if order.Compare(rows[i-1], rows[i]) > 0 {
			return fmt.Errorf("%w: in the keys' order, boundary %d comes before boundary %d", ErrUnsorted, i, i-1)
		}
	}
	return nil
}

// Bind implements [Scheme].
func (r Range) Bind(schema *arrow.Schema) (*Plan, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	order, err := NewOrder(r.Keys, schema)
	if err != nil {
		return nil, err
	}
	rows, err := r.Boundaries.convertTo(order.keys)
	if err != nil {
		return nil, err
	}
	plan := rangePlan(order.keys, rows)
	plan.UpperInclusive = r.UpperInclusive
	return plan, nil
}

func rangePlan(keys []Key, boundaries []Row) *Plan {
	n := len(boundaries) + 1
	return &Plan{Kind: ByRange, Partitions: n, Buckets: n, Keys: keys, Table: newTable(keys, boundaries), boundaries: boundaries}
}

// WithKeys returns a scheme over other keys, such as the same columns renamed, that shares r's boundaries. It is
// validated afresh, so a direction or null order in which the boundaries are not sorted is an error.
func (r Range) WithKeys(keys ...SortKey) (Range, error) {
	r.Keys = slices.Clone(keys)
	if err := r.Validate(); err != nil {
		return Range{}, err
	}
	return r, nil
}

// BoundariesAlignedWith reports whether r and other cut their keys at the same places: they agree on strictness, on
// the side of a boundary that has its equals, on each key's direction and null position, and on the value of every
// boundary. Column names and storage types do not count. Null equals null and NaN equals NaN, so a scheme is always
// aligned with itself.
func (r Range) BoundariesAlignedWith(other Range) bool {
	sameOrder := func(a, b SortKey) bool { return a.Descending == b.Descending && a.nullsFirst() == b.nullsFirst() }
	switch {
	case r.Strict != other.Strict, r.UpperInclusive != other.UpperInclusive, !slices.EqualFunc(r.Keys, other.Keys, sameOrder):
		return false
	case r.Boundaries == other.Boundaries:
		return true
	default:
		return r.Boundaries != nil && other.Boundaries != nil && r.Boundaries.equal(other.Boundaries)
	}
}

func (p *Plan) bucketByRange(values []any) (uint32, error) {
	if last := len(p.Keys) - 1; p.Keys[last].From != nil {
		id, err := p.Keys[last].From.Route(values...)
		if err != nil {
			return 0, err
		}
		values = append(values[:last:last], id)
	}
	row, err := rowOfValues(p.Keys, values)
	if err != nil {
		return 0, err
	}
	return uint32(sort.Search(len(p.boundaries), func(i int) bool {
		order := Order{p.Keys}.Compare(p.boundaries[i], row)
		return order > 0 || order == 0 && p.UpperInclusive
	})), nil
}
