package chunked

import (
	"context"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// unite gives every segment of a sparse plan the labels of them all, and renumbers its ids or its offsets to match.
// Release the result even if it fails.
func (r *Result) unite(ctx context.Context, plan *scheme.Plan) error {
	slots, tuples, err := r.allLabels(routing.Of(plan))
	if err != nil {
		return err
	}
	r.Partitions = len(slots)
	if !r.IsIDs() && len(r.Segments)*r.Partitions > r.Rows { // the offsets would outgrow the rows
		err = r.regroup(ctx, slots)
	} else {
		for _, segment := range r.Segments {
			r.renumber(segment, slots)
		}
	}
	for _, segment := range r.Segments {
		segment.Plan, segment.Slots, segment.Tuples = plan, slots, tuples
	}
	return err
}

// allLabels returns the labels of all the segments, each once and in order, and if they are hashes their tuples.
func (r *Result) allLabels(plan *routing.Plan) (slots []int64, tuples []string, err error) {
	if len(r.Segments) == 1 {
		return r.Segments[0].Slots, r.Segments[0].Tuples, nil
	}
	for _, segment := range r.Segments {
		slots, tuples = append(slots, segment.Slots...), append(tuples, segment.Tuples...)
	}
	if plan.Hashed {
		slots, tuples, _, err = plan.Rank(tuples)
	} else {
		slices.SortFunc(slots, routing.CompareLabels)
		slots = slices.Compact(slots)
	}
	return slices.Clone(slots), slices.Clone(tuples), err // without the room of the repeats
}

// idsAmong returns where each of a segment's labels is among all the slots.
func idsAmong(slots []int64, segment *batch.Parts) []int {
	ids := make([]int, len(segment.Slots))
	for own, slot := range segment.Slots {
		ids[own], _ = slices.BinarySearchFunc(slots, slot, routing.CompareLabels)
	}
	return ids
}

func (r *Result) renumber(segment *batch.Parts, slots []int64) {
	if len(segment.Slots) == len(slots) {
		return
	}
	newID := idsAmong(slots, segment)
	if r.IsIDs() {
		ids := mem.View[uint32](batch.Bytes(segment.Batch.Columns[0].Values))[:segment.Batch.Rows]
		for row, id := range ids {
			ids[row] = uint32(newID[id])
		}
		return
	}
	offsets := make([]int32, len(slots)+1)
	for partition := range offsets {
		before, _ := slices.BinarySearch(newID, partition)
		offsets[partition] = segment.Offsets[before]
	}
	segment.Offsets = offsets
}

// regroup moves the rows again, now that the partitions are known, into segments that are large enough for so many.
func (r *Result) regroup(ctx context.Context, slots []int64) error {
	ids := make([]uint32, 0, r.Rows)
	for _, segment := range r.Segments {
		for own, id := range idsAmong(slots, segment) {
			for range segment.Rows(own) {
				ids = append(ids, uint32(id))
			}
		}
	}
	unread := Result{Segments: r.Segments}
	defer unread.Release()
	source := Source{Engine: r.engine, Schema: r.Schema, Chunks: func(yield func(*batch.Batch, error) bool) {
		for more := true; more && len(unread.Segments) > 0; {
			chunk := unread.Segments[0].Batch
			unread.Segments = unread.Segments[1:]
			more = yield(chunk, nil)
		}
	}}
	regrouped := &Result{Schema: r.Schema, Partitions: r.Partitions, engine: r.engine}
	r.Segments = nil
	err := regrouped.fill(ctx, source, func(b *batch.Batch, first int64) (*batch.Parts, error) {
		return r.engine.MoveBatch(ctx, b, batch.NewIDs(ids[first:][:b.Rows], r.Partitions))
	})
	if err == nil {
		r.Segments = regrouped.Segments
	}
	return err
}
