// Package reference says, a row at a time and as simply as it can, what the backends must produce. It shares no code
// with them.
package reference

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// KeyOf is [Key] for a plan's keys, which may be fields within its columns.
func KeyOf(plan *scheme.Plan, record arrow.RecordBatch, row int) []any {
	values := Key(record, plan.Columns(), row)
	for k, path := range routing.Of(plan).Paths() {
		for _, field := range path {
			if values[k] != nil {
				values[k] = values[k].([]any)[field]
			}
		}
	}
	return values
}

// Label returns that of one row of a record, which stands at a position in its stream, by single-key routing.
func Label(plan *scheme.Plan, position uint64, record arrow.RecordBatch, row int) (scheme.Label, error) {
	label, err := routing.Of(plan).StartingAt(position).Locate(KeyOf(plan, record, row)...)
	return scheme.Label(label), err
}

// Labels is [Label] for a plan that may replicate the row.
func Labels(plan *scheme.Plan, position uint64, record arrow.RecordBatch, row int) ([]scheme.Label, error) {
	if routing.Of(plan).Replicates() {
		return plan.LocateAll(KeyOf(plan, record, row)...)
	}
	label, err := Label(plan, position, record, row)
	return []scheme.Label{label}, err
}

// CheckIDs compares every stride-th id with single-key routing, for a record that starts at row first of its stream.
// Only a sparse plan needs the batch's slots.
func CheckIDs(plan *scheme.Plan, first uint64, record arrow.RecordBatch, ids []uint32, slots []int64, stride int) error {
	if len(ids) != int(record.NumRows()) {
		return fmt.Errorf("%d ids for %d rows", len(ids), record.NumRows())
	}
	for row := 0; row < len(ids); row += stride {
		want, err := Label(plan, first+uint64(row), record, row)
		if err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		if got := plan.Label(int(ids[row]), slots); got != want {
			return fmt.Errorf("row %d, with the key %#v, is in partition %v, not %v",
				row, KeyOf(plan, record, row), got, want)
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
		return errors.New("the offsets are not those of the ids")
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
			after = AppendValue(after[:0], column.Data(), row)
			if !bytes.Equal(before, after) {
				return fmt.Errorf("column %s (%s): row %d is %q, but its counterpart, row %d, is %q",
					got.ColumnName(k), column.DataType(), row, after, origin, before)
			}
		}
	}
	return nil
}
