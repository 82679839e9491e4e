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
	return &Boundaries{types, rows}
}

// Boundaries is the table of a range: one column for each key, and one row fewer than there are partitions.
type Boundaries struct {
	types []scalar.Type
	rows  []Row
}

// Contents returns the type of each column, and the rows. They must not be changed.
func (b *Boundaries) Contents() ([]scalar.Type, []Row) { return b.types, b.rows }

// In returns the rows in the types of keys.
func (b *Boundaries) In(keys []Key) ([]Row, error) {
	for k, from := range b.types {
		if !from.ConvertsTo(keys[k].Type) {
			return nil, fmt.Errorf("%w: key column %q is %s, but its boundaries are %s",
				scalar.ErrType, keys[k].Name, keys[k].Type, from)
		}
	}
	rows := make([]Row, len(b.rows))
	for i, row := range b.rows {
		rows[i] = make(Row, len(row))
		for k, c := range row {
			var ok bool
			if rows[i][k], ok = keys[k].Type.Convert(c, b.types[k]); !ok {
				return nil, fmt.Errorf("%w: key column %q is %s, which cannot hold boundary %d (%s %q) exactly",
					scalar.ErrType, keys[k].Name, keys[k].Type, i, b.types[k], b.types[k].Format(c))
			}
		}
	}
	return rows, nil
}

// Equal compares two tables by value, whatever their types.
func (b *Boundaries) Equal(other *Boundaries) bool {
	if len(b.types) != len(other.types) || len(b.rows) != len(other.rows) {
		return false
	}
	for k, t := range b.types {
		key := Key{Type: t}
		for i := range b.rows {
			c, ok := t.Convert(other.rows[i][k], other.types[k])
			if !ok || key.Compare(b.rows[i][k], c) != 0 {
				return false
			}
		}
	}
	return true
}
