package scheme

import (
	"cmp"
	"math"
	"strconv"
)

// A Label is a partition as its system numbers it. Unlike an id of a sparse plan, it means the same in every batch.
type Label int64

// NullLabel is the partition that Iceberg and Kafka keep for nulls.
const NullLabel Label = math.MinInt64

// String returns the number, or "null".
func (l Label) String() string {
	if l == NullLabel {
		return "null"
	}
	return strconv.FormatInt(int64(l), 10)
}

// Sparse reports whether the plan places rows in time slots, of which there is no fixed number. Its Partitions is
// then 0, and each routed or moved batch has a table of the slots that it holds, ascending but with [NullLabel] last.
// That batch's ids index the table.
func (p *Plan) Sparse() bool { return p.Kind == BySlot }

// CompareSlots is the order of labels, and of a batch's table of slots: ascending, with [NullLabel] last.
func CompareSlots[T ~int64](a, b T) int { return cmp.Compare(a-1, b-1) } // the least wraps round to the top

// Label returns the label of an id: the id itself, but from 1 for Picodata, null for a partition of nulls, a worker's
// or a tablet's own number, or a time slot. Slots is the batch's table, and is read only if the plan is sparse.
func (p *Plan) Label(id int, slots []int64) Label {
	switch {
	case p.Sparse():
		return Label(slots[id])
	case p.labels != nil:
		return p.labels[id]
	case p.NullPartition && id == p.Buckets:
		return NullLabel
	default:
		return Label(id) + p.Like.entry().firstLabel
	}
}

// Locate returns the label of one key's partition, for any plan. The values are those of [Plan.Route].
func (p *Plan) Locate(values ...any) (Label, error) {
	if p.Sparse() {
		return p.slot(values)
	}
	id, err := p.Route(values...)
	if err != nil {
		return 0, err
	}
	return p.Label(int(id), nil), nil
}
