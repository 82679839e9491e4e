package batch

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// Parts is a partitioned batch: all the rows, ordered by partition and otherwise as they came.
//
// Every backend gives the same bytes. Each column starts at offset 0 and its strings at byte 0, a null keeps the
// bytes that lay under it, and the spare bits of a bitmap and the padding of a buffer are zero.
type Parts struct {
	Batch *Batch
	// Offsets is always on the host: partition i is rows Offsets[i] up to Offsets[i+1] of Batch.
	Offsets []int32
	// Plan is the one that placed the rows, or nil if the caller chose their ids.
	Plan *scheme.Plan
	// Slots and Tuples are as in [IDs]. Label and Tuple read them.
	Slots  []int64
	Tuples []string
}

// Len returns the number of partitions, empty ones included.
func (p *Parts) Len() int { return len(p.Offsets) - 1 }

// Rows returns the number of rows in partition i.
func (p *Parts) Rows(i int) int { return int(p.Offsets[i+1] - p.Offsets[i]) }

// Label returns the label of partition i, by which to send or store it: unlike i, it means the same in every batch.
func (p *Parts) Label(i int) scheme.Label { return labelOf(p.Plan, p.Slots, i) }

func labelOf(plan *scheme.Plan, slots []int64, i int) scheme.Label {
	switch {
	case slots != nil:
		return scheme.Label(slots[i])
	case plan != nil:
		return plan.Label(i, nil)
	default:
		return scheme.Label(i)
	}
}

// Tuple returns the value of partition i for each of [scheme.Plan.Fields], as [scheme.Plan.Tuple] gives them for any of its
// keys. It returns nil if the caller chose the ids.
func (p *Parts) Tuple(i int) []any { return tupleOf(p.Plan, p.Slots, p.Tuples, i) }

func tupleOf(plan *scheme.Plan, slots []int64, tuples []string, i int) []any {
	switch {
	case plan == nil:
		return nil
	case tuples != nil:
		return routing.Of(plan).Typed(slots[i], tuples[i])
	default:
		return routing.Of(plan).Typed(int64(labelOf(plan, slots, i)), "")
	}
}

// Slice returns partition i, wherever it lives, without copying it. Release it as well as p.
func (p *Parts) Slice(i int) *Batch { return p.Batch.Slice(int(p.Offsets[i]), int(p.Offsets[i+1])) }

// Record returns partition i without copying it. Release it as well as p. It panics for parts on a device:
// download those first, or use [Parts.Slice].
func (p *Parts) Record(i int) arrow.RecordBatch {
	p.needHost()
	return p.Batch.record(int(p.Offsets[i]), int(p.Offsets[i+1]))
}

func (p *Parts) needHost() {
	if device := p.Batch.Device; device != nil {
		panic("batch: the parts are on " + device.Name() + "; download them first")
	}
}

// All yields the partitions that have rows, in order, as [Parts.Record] would return them but at less cost. Each
// record is released when its turn ends: retain it to keep it.
func (p *Parts) All() iter.Seq2[int, arrow.RecordBatch] {
	return func(yield func(int, arrow.RecordBatch) bool) {
		if p.Batch.Rows == 0 {
			return
		}
		p.needHost()
		slicer := newSlicer(p.Batch)
		defer slicer.release()
		turn := func(i int) bool {
			record := slicer.record(int(p.Offsets[i]), int(p.Offsets[i+1]))
			defer record.Release()
			return yield(i, record)
		}
		for i := range p.Len() {
			if p.Rows(i) > 0 && !turn(i) {
				return
			}
		}
	}
}

// Release gives up the buffers, which live on in any partition that is still held. Releasing p again does nothing.
func (p *Parts) Release() { p.Batch.Release() }
