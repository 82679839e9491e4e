package batch

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// IDs is a routed batch: the partition of each row, in host or device memory.
type IDs struct {
	Rows       int
	Partitions int
	Buffer     Buffer // one uint32 a row; may be nil when there are none
	Device     Device // nil on the host
	// Slots is set when the partitions are time slots: it has the number of each, and is always on the host.
	Slots []int64
}

// NewIDs wraps ids that the caller has chosen, without copying them. They are checked when they are used, and must
// not change during that call.
func NewIDs(ids []uint32, partitions int) *IDs {
	return &IDs{Rows: len(ids), Partitions: partitions, Buffer: memory.NewBufferBytes(View[byte](ids))}
}

// Values returns ids that are on the host. With a pooling allocator they last until Release. It panics for ids on a
// device: download those first.
func (ids *IDs) Values() []uint32 {
	if ids.Device != nil {
		panic("batch: the ids are on " + ids.Device.Name() + "; download them first")
	}
	return View[uint32](Bytes(ids.Buffer))[:ids.Rows]
}

// Column returns the ids as a column that borrows their buffer.
func (ids *IDs) Column() *Column {
	return &Column{Name: "ids", Type: arrow.PrimitiveTypes.Uint32, Layout: Layout{Fixed, 4}, Values: ids.Buffer}
}

// Release gives up the buffer. Releasing it again does nothing.
func (ids *IDs) Release() {
	if ids.Buffer != nil {
		ids.Buffer.Release()
		ids.Buffer = nil
	}
}

// Check reports an error unless the ids can move b. It reads no ids: the backend checks each as it counts it.
func (ids *IDs) Check(b *Batch) error {
	switch {
	case ids.Rows != b.Rows:
		return fmt.Errorf("%w: %d ids for %d rows", ErrIDs, ids.Rows, b.Rows)
	case Len(ids.Buffer)/4 < ids.Rows:
		return fmt.Errorf("%w: their buffer is missing or too short for %d rows", ErrIDs, ids.Rows)
	case ids.Device != b.Device, ids.Buffer != nil && !livesOn(ids.Buffer, ids.Device != nil):
		return fmt.Errorf("%w: the ids are not where their batch is", ErrDevice)
	}
	if ids.Slots != nil && len(ids.Slots) != ids.Partitions {
		return fmt.Errorf("%w: %d slots for %d partitions", ErrIDs, len(ids.Slots), ids.Partitions)
	}
	if ids.Slots != nil && ids.Partitions == 0 && ids.Rows == 0 {
		return nil
	}
	return CheckPartitions(ids.Partitions)
}

// CheckPartitions reports an error unless rows can be moved into n partitions.
func CheckPartitions(n int) error {
	switch {
	case n < 1:
		return fmt.Errorf("%w: %d partitions; there must be at least one", ErrIDs, n)
	case n > MaxPartitions:
		return fmt.Errorf("%w: rows can be moved into at most %d partitions, not %d", ErrLimit, MaxPartitions, n)
	}
	return nil
}
