package routing

import (
	"fmt"

	"github.com/cleave-go/cleave/internal/scalar"
)

// Boundaries is the table of a range: one column for each key, and one row fewer than there are partitions.
type Boundaries struct {
	types []scalar.Type
	rows  []Row
}

// NewBoundaries takes over rows whose values have the given types.
func NewBoundaries(types []scalar.Type, rows []Row) *Boundaries { return &Boundaries{types, rows} }

// Contents returns what [NewBoundaries] was given, which must not be changed.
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
