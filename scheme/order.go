package scheme

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// NullOrder is the final position of nulls: it does not flip with the direction.
type NullOrder uint8

// The null orders.
const (
	NullsSmallest NullOrder = iota // first when ascending, last when descending
	NullsFirst
	NullsLast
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

func checkSortKeys(keys []SortKey) error {
	for _, key := range keys {
		if key.Nulls > NullsLast {
			return fmt.Errorf("%w: key column %q has an unknown null order", ErrInvalid, key.Column)
		}
	}
	return checkKeyCount(len(keys))
}

// An Order is a list of sort keys bound to a schema. It has what it takes to choose boundaries from data: it reads
// rows, compares them, and makes boundaries of them.
type Order struct {
	keys []Key
}

// NewOrder resolves keys in schema.
func NewOrder(keys []SortKey, schema *arrow.Schema) (Order, error) {
	if err := checkSortKeys(keys); err != nil {
		return Order{}, err
	}
	bound := make([]Key, len(keys))
	for i, key := range keys {
		var err error
		if bound[i], err = bindKey(key.Column, schema); err != nil {
			return Order{}, err
		}
		if _, err = flatTypeOf(bound[i].DataType); err != nil {
			return Order{}, bound[i].blame(err)
		}
		bound[i].Descending, bound[i].NullsFirst = key.Descending, key.nullsFirst()
	}
	return Order{bound}, nil
}

// Accepts is [Plan.Accepts] for an order.
func (o Order) Accepts(schema *arrow.Schema) error { return checkKeys(o.keys, schema) }

// Row copies the keys of row i out of a record whose schema the order accepts.
func (o Order) Row(record arrow.RecordBatch, i int) (Row, error) {
	row := make(Row, len(o.keys))
	for k := range o.keys {
		key := &o.keys[k]
		var err error
		if row[k], err = key.Type.read(record.Column(key.Column).Data(), i); err != nil {
			return nil, fmt.Errorf("column %q, row %d: %w", key.Name, i, err)
		}
	}
	return row, nil
}

// Compare returns -1, 0 or +1 as a comes before b, with it or after it. The first unequal column decides.
func (o Order) Compare(a, b Row) int {
	for k := range o.keys {
		if order := o.keys[k].compare(a[k], b[k]); order != 0 {
			return order
		}
	}
	return 0
}

// Boundaries returns the given rows as a boundary table.
func (o Order) Boundaries(rows []Row) *Boundaries {
	b := &Boundaries{rows: append([]Row(nil), rows...)}
	for k := range o.keys {
		b.types = append(b.types, o.keys[k].Type)
	}
	return b
}

func (k *Key) compare(a, b cell) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil || b == nil:
		if (a == nil) == k.NullsFirst {
			return -1
		}
		return +1
	case k.Descending:
		return k.Type.compare(b, a)
	default:
		return k.Type.compare(a, b)
	}
}
