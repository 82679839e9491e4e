package scheme

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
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

// NullOrder is the final position of nulls: it does not flip with the direction.
type NullOrder uint8

// The null orders. Stored samples hold their values, which never change.
const (
	NullsSmallest NullOrder = 0 // first when ascending, last when descending
	NullsFirst    NullOrder = 1
	NullsLast     NullOrder = 2
)

// A SortKey is a column and the order of its values. NaN is above +Inf, -0.0 equals 0.0, and strings compare as bytes.
type SortKey struct {
	Column     string
	Descending bool
	Nulls      NullOrder
}

// CuDFSortKey converts one of cuDF's, whose null order says whether null is the smallest value (BEFORE) or the
// largest (AFTER), and so flips with the direction.
func CuDFSortKey(column string, descending, nullsBefore bool) SortKey {
	key := SortKey{Column: column, Descending: descending, Nulls: NullsLast}
	if nullsBefore != descending {
		key.Nulls = NullsFirst
	}
	return key
}

func (k SortKey) nullsFirst() bool {
	return k.Nulls == NullsFirst || k.Nulls == NullsSmallest && !k.Descending
}

// Bind implements [Scheme].
func (r Range) Bind(schema *arrow.Schema) (*Plan, error) { return bind(r, schema) }

// MarshalJSON implements [Scheme].
func (r Range) MarshalJSON() ([]byte, error) {
	if err := r.validate(); err != nil { // only a valid one has a document
		return nil, err
	}
	d := rangeDocument{nil, r.Strict, r.UpperInclusive, r.Boundaries.document()}
	for _, key := range r.Keys {
		d.Keys = append(d.Keys, sortKeyDocument{key.Column, key.Descending, nullOrderNames[key.Nulls]})
	}
	return marshal(r, d)
}

// UnmarshalJSON is [Parse] for JSON that must hold a Range.
func (r *Range) UnmarshalJSON(data []byte) error { return unmarshal(data, r) }

func init() { register[rangeDocument](Range{}) }

func (Range) kind() string { return "range" }

func (r Range) validate() error {
	if err := checkKeyCount(len(r.Keys)); err != nil {
		return err
	}
	if r.Boundaries == nil {
		return fmt.Errorf("%w: no boundaries; for one partition, give a table with no rows", ErrInvalid)
	}
	types, rows := r.Boundaries.table().Contents()
	if len(types) != len(r.Keys) {
		return fmt.Errorf("%w: %d key columns, but %d boundary columns", ErrInvalid, len(r.Keys), len(types))
	}
	order := routing.Order{Keys: make([]routing.Key, len(r.Keys))}
	for k, key := range r.Keys {
		if key.Nulls > NullsLast {
			return fmt.Errorf("%w: key column %q has an unknown null order", ErrInvalid, key.Column)
		}
		order.Keys[k] = routing.Key{Type: types[k], Descending: key.Descending, NullsFirst: key.nullsFirst()}
	}
	for i := 1; i < len(rows); i++ {
		if order.Compare(rows[i-1], rows[i]) > 0 {
			return fmt.Errorf("%w: in the keys' order, boundary %d comes before boundary %d", ErrUnsorted, i, i-1)
		}
	}
	return nil
}

func (r Range) plan(schema *arrow.Schema) (*routing.Plan, error) {
	keys := make([]routing.Key, len(r.Keys))
	for i, sortKey := range r.Keys {
		key, err := routing.BindKey(sortKey.Column, schema)
		if err != nil {
			return nil, err
		}
		if _, err := scalar.FlatTypeOf(key.DataType); err != nil {
			return nil, key.Blame(err)
		}
		key.Descending, key.NullsFirst = sortKey.Descending, sortKey.nullsFirst()
		keys[i] = key
	}
	rows, err := r.Boundaries.table().In(keys)
	if err != nil {
		return nil, err
	}
	term := routing.RangeTerm(keys, rows)
	term.UpperInclusive = r.UpperInclusive
	return term.Plan(), nil
}

// WithKeys returns a scheme over other keys, such as the same columns renamed, that shares r's boundaries. It is
// validated afresh, so a direction or null order in which the boundaries are not sorted is an error.
func (r Range) WithKeys(keys ...SortKey) (Range, error) {
	r.Keys = slices.Clone(keys)
	if err := r.validate(); err != nil {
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
		return r.Boundaries != nil && other.Boundaries != nil && r.Boundaries.table().Equal(other.Boundaries.table())
	}
}

type rangeDocument struct {
	Keys           []sortKeyDocument  `json:"keys"`
	Strict         bool               `json:"strict"`
	UpperInclusive bool               `json:"upper_inclusive,omitempty"`
	Boundaries     boundariesDocument `json:"boundaries"`
}

type sortKeyDocument struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending"`
	Nulls      string `json:"nulls,omitempty"`
}

var nullOrderNames = []string{NullsSmallest: "", NullsFirst: "first", NullsLast: "last"}

func (d rangeDocument) scheme() (Scheme, error) {
	r := Range{Strict: d.Strict, UpperInclusive: d.UpperInclusive}
	for _, key := range d.Keys {
		nulls := slices.Index(nullOrderNames, key.Nulls)
		if nulls < 0 {
			return nil, fmt.Errorf(`%w: "nulls" is %q; it must be "first" or "last"`, ErrInvalid, key.Nulls)
		}
		r.Keys = append(r.Keys, SortKey{Column: key.Column, Descending: key.Descending, Nulls: NullOrder(nulls)})
	}
	if d.Boundaries.Rows == nil {
		return r, nil // which is not valid
	}
	var err error
	r.Boundaries, err = d.Boundaries.parse()
	return r, err
}
