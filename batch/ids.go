package batch

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/scheme"
)

// IDs is a routed batch: the partition of each row, in host or device memory.
type IDs struct {
	Rows       int
	Partitions int
	Buffer     Buffer // one uint32 a row; may be nil when there are none
	Device     Device // nil on the host
	// Plan is the one that placed the rows, or nil if the caller chose their ids.
	Plan *scheme.Plan
	// Slots has the label of each partition if the plan is sparse, and is otherwise nil. It is on the host.
	Slots []int64
	// Tuples goes with Slots if the labels are hashes, and is otherwise nil. It is set by the engine, and read by Tuple.
	Tuples []string
}

// NewIDs wraps ids that the caller has chosen, without copying them. They are checked when they are used, and must
// not change during that call.
func NewIDs(ids []uint32, partitions int) *IDs {
	return &IDs{Rows: len(ids), Partitions: partitions, Buffer: memory.NewBufferBytes(mem.View[byte](ids))}
}

// Values returns ids that are on the host. With a pooling allocator they last until Release. It panics for ids on a
// device: download those first.
func (ids *IDs) Values() []uint32 {
	if ids.Device != nil {
		panic("batch: the ids are on " + ids.Device.Name() + "; download them first")
	}
	return mem.View[uint32](Bytes(ids.Buffer))[:ids.Rows]
}

// Tuple is [Parts.Tuple] for an id.
func (ids *IDs) Tuple(id int) []any { return tupleOf(ids.Plan, ids.Slots, ids.Tuples, id) }

// Release gives up the buffer. Releasing it again does nothing.
func (ids *IDs) Release() { mem.Drop(&ids.Buffer) }
