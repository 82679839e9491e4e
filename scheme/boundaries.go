package scheme

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// Boundaries is the table of a [Range]: one column for each key, and one row fewer than there are partitions. It is
// immutable and owns its values, so schemes can share it and nothing needs releasing.
type Boundaries struct {
	types []Type
	rows  []Row
}

// NewBoundaries copies a boundary table out of a record. Its columns go by position: their names are ignored.
func NewBoundaries(record arrow.RecordBatch) (*Boundaries, error) {
	if record == nil {
		return nil, fmt.Errorf("%w: the record of boundaries is nil", ErrInvalid)
	}
	keys := make([]Key, record.NumCols())
	if err := checkKeyCount(len(keys)); err != nil {
		return nil, err
	}
	for k := range keys {
		t, err := flatTypeOf(record.Column(k).DataType())
		if err != nil {
			return nil, fmt.Errorf("boundary column %q: %w", record.ColumnName(k), err)
		}
		keys[k] = Key{Name: record.ColumnName(k), Column: k, Type: t}
	}
	if err := checkPartitions(int(record.NumRows()) + 1); err != nil {
		return nil, err
	}
	order := Order{keys}
	var rows []Row
	for i := range int(record.NumRows()) {
		row, err := order.Row(record, i)
		if err != nil {
			return nil, fmt.Errorf("boundary %w", err)
		}
		rows = append(rows, row)
	}
	return order.Boundaries(rows), nil
}

// BoundariesOf makes a boundary table with the given column types from the Go values that [Plan.Route] lists.
func BoundariesOf(columns []arrow.DataType, rows ...[]any) (*Boundaries, error) {
	return buildBoundaries(columns, flatTypeOf, rows, Type.fromValue)
}

// buildBoundaries makes a table from types and values in any representation.
func buildBoundaries[T, V any](
	columns []T, toType func(T) (Type, error), rows [][]V, toCell func(Type, V) (cell, error),
) (*Boundaries, error) {
	b := &Boundaries{types: make([]Type, len(columns)), rows: make([]Row, len(rows))}
	var err error
	for k, column := range columns {
		if b.types[k], err = toType(column); err != nil {
			return nil, fmt.Errorf("boundary column %d: %w", k, err)
		}
	}
	for i, values := range rows {
		if len(values) != len(b.types) {
			return nil, fmt.Errorf("%w: boundary %d has %d values for %d columns", ErrInvalid, i, len(values), len(columns))
		}
		b.rows[i] = make(Row, len(values))
		for k, v := range values {
			if b.rows[i][k], err = toCell(b.types[k], v); err != nil {
				return nil, fmt.Errorf("boundary %d, column %d: %w", i, k, err)
			}
		}
	}
	return b, nil
}

// Len returns the number of boundary rows.
func (b *Boundaries) Len() int { return len(b.rows) }

// convertTo returns the rows in the types of keys.
func (b *Boundaries) convertTo(keys []Key) ([]Row, error) {
	for k, from := range b.types {
		if !from.convertsTo(keys[k].Type) {
			return nil, fmt.Errorf("%w: key column %q is %s, but its boundaries are %s",
				ErrType, keys[k].Name, keys[k].Type, from)
		}
	}
	rows := make([]Row, len(b.rows))
	for i, row := range b.rows {
		rows[i] = make(Row, len(row))
		for k, c := range row {
			var ok bool
			if rows[i][k], ok = keys[k].Type.convert(c, b.types[k]); !ok {
				return nil, fmt.Errorf("%w: key column %q is %s, which cannot hold boundary %d (%s %q) exactly",
					ErrType, keys[k].Name, keys[k].Type, i, b.types[k], b.types[k].format(c))
			}
		}
	}
	return rows, nil
}

// equal compares two tables by value, whatever their types.
func (b *Boundaries) equal(other *Boundaries) bool {
	if len(b.types) != len(other.types) || len(b.rows) != len(other.rows) {
		return false
	}
	for k, t := range b.types {
		key := Key{Type: t}
		for i := range b.rows {
			c, ok := t.convert(other.rows[i][k], other.types[k])
			if !ok || key.compare(b.rows[i][k], c) != 0 {
				return false
			}
		}
	}
	return true
}
