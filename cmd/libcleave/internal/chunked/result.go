package chunked

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

// A Result is a partitioned source, or its ids. It is safe for concurrent use.
type Result struct {
	Schema     *arrow.Schema
	Rows       int
	Partitions int

	engine     *cleave.Engine
	plan       *scheme.Plan
	segments   []*batch.Parts // at least one, in input order; those of ids have no offsets
	slots      []int64        // of all the segments
	references atomic.Int64
}

func (r *Result) retain() *Result {
	r.references.Add(1)
	return r
}

// Release gives up the buffers, once no [Rows] reads them.
func (r *Result) Release() {
	if r.references.Add(-1) == 0 {
		for _, segment := range r.segments {
			segment.Release()
		}
	}
}

// IsIDs reports whether the result is from [Partitioner.Route].
func (r *Result) IsIDs() bool { return r.Schema == idSchema }

// OnDevice reports whether the result is in a GPU's memory.
func (r *Result) OnDevice() bool { return r.segments[0].Batch.Device != nil }

// Label returns the label of a partition.
func (r *Result) Label(partition int) scheme.Label { return r.plan.Label(partition, r.slots) }

// Offsets returns the number of rows before each partition and then of all, or nil for ids.
func (r *Result) Offsets() []int64 {
	if r.IsIDs() {
		return nil
	}
	offsets := make([]int64, r.Partitions+1)
	for _, segment := range r.segments {
		for i := range segment.Len() {
			offsets[r.partitionOf(segment, i)+1] += int64(segment.Rows(i))
		}
	}
	for i := range r.Partitions {
		offsets[i+1] += offsets[i]
	}
	return offsets
}

// uniteSlots makes one table of the segments' time slots, and has their ids index it.
func (r *Result) uniteSlots() {
	for _, segment := range r.segments {
		r.slots = append(r.slots, segment.Slots...)
	}
	slices.SortFunc(r.slots, scheme.CompareSlots)
	r.slots = slices.Compact(r.slots)
	r.Partitions = len(r.slots)

	for _, segment := range r.segments {
		if !r.IsIDs() || len(segment.Slots) == len(r.slots) {
			continue
		}
		united := make([]uint32, len(segment.Slots))
		for i := range united {
			united[i] = uint32(r.partitionOf(segment, i))
		}
		ids := batch.View[uint32](batch.Bytes(segment.Batch.Columns[0].Values))[:segment.Batch.Rows]
		for row, id := range ids {
			ids[row] = united[id]
		}
	}
}

// partitionOf returns the result's number for a segment's partition i.
func (r *Result) partitionOf(segment *batch.Parts, i int) int {
	if r.plan.Sparse() {
		i, _ = slices.BinarySearchFunc(r.slots, segment.Slots[i], scheme.CompareSlots)
	}
	return i
}

// piece returns a segment's rows of a partition, or nil if it has none.
func (r *Result) piece(segment *batch.Parts, partition int) *batch.Batch {
	found := true
	if r.plan.Sparse() {
		partition, found = slices.BinarySearchFunc(segment.Slots, r.slots[partition], scheme.CompareSlots)
	}
	if !found || segment.Rows(partition) == 0 {
		return nil
	}
	return segment.Slice(partition)
}

// ToHost returns a batch of the result on the host. Release it as well as b.
func (r *Result) ToHost(ctx context.Context, b *batch.Batch) (*batch.Batch, error) {
	host, err := r.engine.DownloadParts(ctx, &batch.Parts{Batch: b})
	if err != nil {
		return nil, err
	}
	return host.Batch, nil
}

// Rows reads some of a result, as slices of its segments. It keeps the result alive until it is released.
type Rows struct {
	Of *Result

	next, end int
	piece     func(int) *batch.Batch // nil for one that has no rows
}

// Partition returns the rows of one partition.
func (r *Result) Partition(i int) *Rows {
	return &Rows{Of: r.retain(), end: len(r.segments), piece: func(k int) *batch.Batch { return r.piece(r.segments[k], i) }}
}

// All returns every row: by partition, or for ids in input order.
func (r *Result) All() *Rows {
	n := len(r.segments)
	if n == 1 || r.IsIDs() {
		return &Rows{Of: r.retain(), end: n, piece: func(k int) *batch.Batch {
			return r.segments[k].Batch.Slice(0, r.segments[k].Batch.Rows)
		}}
	}
	return &Rows{Of: r.retain(), end: n * r.Partitions, piece: func(k int) *batch.Batch { return r.piece(r.segments[k%n], k/n) }}
}

// Next returns the next slice, which the caller releases, or nil after the last.
func (rows *Rows) Next() (b *batch.Batch) {
	for ; b == nil && rows.next < rows.end; rows.next++ {
		b = rows.piece(rows.next)
	}
	return b
}

// Join returns the remaining slices as one batch, which is a copy only if there are several.
func (rows *Rows) Join(ctx context.Context) (*batch.Batch, error) {
	var pieces []*batch.Batch
	defer func() { releaseAll(pieces) }()
	for b := rows.Next(); b != nil; b = rows.Next() {
		pieces = append(pieces, b)
	}
	if len(pieces) == 0 {
		return rows.Of.segments[0].Batch.Slice(0, 0), nil
	}
	return join(ctx, rows.Of.engine, pieces)
}

// Release lets go of the result.
func (rows *Rows) Release() { rows.Of.Release() }
