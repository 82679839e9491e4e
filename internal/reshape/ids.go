package reshape

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// idsName stands for the ids in an error.
const idsName = "ids"

// IDColumn returns the ids as a column that borrows their buffer.
func IDColumn(ids *batch.IDs) *batch.Column {
	words := layout.Layout{Shape: layout.Fixed, Width: 4}
	return &batch.Column{Name: idsName, Type: arrow.PrimitiveTypes.Uint32, Layout: words, Values: ids.Buffer}
}

// CheckIDs reports an error unless the ids can move b. It reads no ids: the backend checks each as it counts it.
func CheckIDs(ids *batch.IDs, b *batch.Batch) error {
	switch {
	case ids.Rows != b.Rows:
		return fmt.Errorf("%w: %d ids for %d rows", batch.ErrIDs, ids.Rows, b.Rows)
	case mem.Len(ids.Buffer)/4 < ids.Rows:
		return fmt.Errorf("%w: their buffer is missing or too short for %d rows", batch.ErrIDs, ids.Rows)
	case ids.Device != b.Device, ids.Buffer != nil && !mem.LivesOn(ids.Buffer, ids.Device != nil):
		return fmt.Errorf("%w: the ids are not where their batch is", batch.ErrDevice)
	case ids.Slots != nil && len(ids.Slots) != ids.Partitions:
		return fmt.Errorf("%w: %d slots for %d partitions", batch.ErrIDs, len(ids.Slots), ids.Partitions)
	case ids.Tuples != nil && len(ids.Tuples) != len(ids.Slots):
		return fmt.Errorf("%w: %d tuples for %d slots", batch.ErrIDs, len(ids.Tuples), len(ids.Slots))
	case ids.Slots != nil && ids.Partitions == 0 && ids.Rows == 0: // a sparse plan has no partitions for no rows
		return nil
	}
	return CheckPartitions(ids.Partitions)
}

// CheckPartitions reports an error unless rows can be moved into n partitions.
func CheckPartitions(n int) error {
	switch {
	case n < 1:
		return fmt.Errorf("%w: %d partitions; there must be at least one", batch.ErrIDs, n)
	case n > layout.MaxPartitions:
		return fmt.Errorf("%w: rows can be moved into at most %d partitions, not %d", batch.ErrLimit, layout.MaxPartitions, n)
	}
	return nil
}
