package routing

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/scalar"
)

// A Row holds a copy of the key columns of one row. Only the [Order] that read it can interpret it.
type Row []scalar.Cell

// An Order is the keys of a range. It reads rows, and compares them.
type Order struct{ Keys []Key }

// Accepts is [Plan.Accepts] for an order.
func (o Order) Accepts(schema *arrow.Schema) error { return checkKeys(o.Keys, schema) }

// Row copies the keys of row i out of a record whose schema the order accepts.
func (o Order) Row(record arrow.RecordBatch, i int) (Row, error) {
	row := make(Row, len(o.Keys))
	for k := range o.Keys {
		key := &o.Keys[k]
		var err error
		if row[k], err = key.Type.Read(record.Column(key.Column).Data(), i); err != nil {
			return nil, fmt.Errorf("column %q, row %d: %w", key.Name, i, err)
		}
	}
	return row, nil
}

// Compare returns -1, 0 or +1 as a comes before b, with it or after it. The first unequal column decides.
func (o Order) Compare(a, b Row) int {
	for k := range o.Keys {
		if order := o.Keys[k].Compare(a[k], b[k]); order != 0 {
			return order
		}
	}
	return 0
}

// Compare orders two values of a range key, either of which may be null.
func (k *Key) Compare(a, b scalar.Cell) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil || b == nil:
		if (a == nil) == k.NullsFirst {
			return -1
		}
		return +1
	case k.Descending:
		return k.Type.Compare(b, a)
	default:
		return k.Type.Compare(a, b)
	}
}

// Boundaries takes over rows that the order has read.
func (o Order) Boundaries(rows []Row) *Boundaries {
	types := make([]scalar.Type, len(o.Keys))
	for k := range o.Keys {
		types[k] = o.Keys[k].Type
	}
	return NewBoundaries(types, rows)
}
