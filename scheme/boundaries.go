package scheme

import (
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// Boundaries is the table of a [Range]: one column for each key, and one row fewer than there are partitions. It is
// immutable and owns its values, so schemes can share it and nothing needs releasing.
type Boundaries routing.Boundaries

func (b *Boundaries) table() *routing.Boundaries { return (*routing.Boundaries)(b) }

// NewBoundaries copies a boundary table out of a record. Its columns go by position: their names are ignored.
func NewBoundaries(record arrow.RecordBatch) (*Boundaries, error) {
	if record == nil {
		return nil, fmt.Errorf("%w: the record of boundaries is nil", ErrInvalid)
	}
	keys := make([]routing.Key, record.NumCols())
	if err := checkKeyCount(len(keys)); err != nil {
		return nil, err
	}
	for k := range keys {
		t, err := scalar.FlatTypeOf(record.Column(k).DataType())
		if err != nil {
			return nil, fmt.Errorf("boundary column %q: %w", record.ColumnName(k), err)
		}
		keys[k] = routing.Key{Name: record.ColumnName(k), Column: k, Type: t}
	}
	if err := checkPartitions(int(record.NumRows()) + 1); err != nil {
		return nil, err
	}
	order := routing.Order{Keys: keys}
	var rows []routing.Row
	for i := range int(record.NumRows()) {
		row, err := order.Row(record, i)
		if err != nil {
			return nil, fmt.Errorf("boundary %w", err)
		}
		rows = append(rows, row)
	}
	return (*Boundaries)(order.Boundaries(rows)), nil
}

// BoundariesOf makes a boundary table with the given column types from the Go values that [Plan.Route] lists.
func BoundariesOf(columns []arrow.DataType, rows ...[]any) (*Boundaries, error) {
	return buildBoundaries(columns, scalar.FlatTypeOf, slices.Values(rows), scalar.Type.FromValue)
}

// buildBoundaries makes a table from types and values in any representation.
func buildBoundaries[T, V any](
	columns []T, toType func(T) (scalar.Type, error), rows iter.Seq[[]V], toCell func(scalar.Type, V) (scalar.Cell, error),
) (*Boundaries, error) {
	types := make([]scalar.Type, len(columns))
	var err error
	for k, column := range columns {
		if types[k], err = toType(column); err != nil {
			return nil, fmt.Errorf("boundary column %d: %w", k, err)
		}
	}
	var cells []routing.Row
	for values := range rows {
		i := len(cells)
		if len(values) != len(types) {
			return nil, fmt.Errorf("%w: boundary %d has %d values for %d columns", ErrInvalid, i, len(values), len(columns))
		}
		cells = append(cells, make(routing.Row, len(values)))
		for k, v := range values {
			if cells[i][k], err = toCell(types[k], v); err != nil {
				return nil, fmt.Errorf("boundary %d, column %d: %w", i, k, err)
			}
		}
	}
	return (*Boundaries)(routing.NewBoundaries(types, cells)), nil
}

// Len returns the number of boundary rows.
func (b *Boundaries) Len() int {
	_, rows := b.table().Contents()
	return len(rows)
}
