// Package reference says, a row at a time and as simply as it can, what the backends must produce. It shares no code
// with them.
package reference

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
)

// ID returns the partition of one row, by single-key routing.
func ID(plan *scheme.Plan, record arrow.RecordBatch, row int) (uint32, error) {
	return plan.StartingAt(uint64(plan.First) + uint64(row)).Route(Key(record, plan.Columns(), row)...)
}

// CheckIDs compares every stride-th id with single-key routing.
func CheckIDs(plan *scheme.Plan, record arrow.RecordBatch, ids []uint32, stride int) error {
	if len(ids) != int(record.NumRows()) {
		return fmt.Errorf("%d ids for %d rows", len(ids), record.NumRows())
	}
	for row := 0; row < len(ids); row += stride {
		want, err := ID(plan, record, row)
		if err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		if ids[row] != want {
			return fmt.Errorf("row %d, with the key %#v, is in partition %d, not %d",
				row, Key(record, plan.Columns(), row), ids[row], want)
		}
	}
	return nil
}

// CheckMove reports an error unless moved and offsets are the rows of record, sorted stably by their ids.
func CheckMove(record arrow.RecordBatch, ids []uint32, moved arrow.RecordBatch, offsets []int32) error {
	starts := make([]int32, len(offsets))
	for _, id := range ids {
		starts[id+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	if !slices.Equal(offsets, starts) {
		return fmt.Errorf("the offsets are not those of the ids")
	}
	if moved.NumRows() != record.NumRows() {
		return fmt.Errorf("%d rows became %d", record.NumRows(), moved.NumRows())
	}
	places := make([]int, len(ids))
	for row, id := range ids {
		places[row] = int(starts[id])
		starts[id]++
	}
	return CheckRows(moved, places, record) // this way round, it reads each partition in order
}

// CheckRows reports an error unless row i of got is row origins[i] of record, bit for bit, under the same schema.
func CheckRows(record arrow.RecordBatch, origins []int, got arrow.RecordBatch) error {
	want := record.Schema()
	if !got.Schema().Equal(want) || !got.Schema().Metadata().Equal(want.Metadata()) || int(got.NumRows()) != len(origins) {
		return fmt.Errorf("got %d rows of %s, not %d of %s", got.NumRows(), got.Schema(), len(origins), want)
	}
	var before, after []byte
	for k, column := range got.Columns() {
		for row, origin := range origins {
			before = AppendValue(before[:0], record.Column(k).Data(), origin)
			if after = AppendValue(after[:0], column.Data(), row); !bytes.Equal(before, after) {
				return fmt.Errorf("column %s (%s): row %d is %q, but its counterpart, row %d, is %q",
					got.ColumnName(k), column.DataType(), row, after, origin, before)
			}
		}
	}
	return nil
}
