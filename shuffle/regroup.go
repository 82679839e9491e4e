package shuffle

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
)

// sliceCost compares two ways of copying on the host. Joining a span of a batch whose own heap is n bytes takes about as
// long as moving sliceCost*n bytes of rows again, many partitions at once.
const sliceCost = 4

// regroup copies the rows of some drafts into one new moved batch, a draft after another. If it fails, nothing has changed.
func (b *buffer) regroup(group []draft) error {
	joined, err := b.join(group)
	if err != nil {
		return err
	}
	next := segment{of: b.hold(joined, len(group))}
	for i := range group {
		d := &group[i]
		b.retire(d)
		next.from, next.to = next.to, next.to+int32(d.rows)
		*d = draft{label: d.label, segments: []segment{next}, rows: d.rows, bytes: next.bytes()}
	}
	return nil
}

// joining returns the memory of a draft's copy, or of the scratch by which it is made, with a batch's heap for each span.
func joining(d *draft) int {
	return max(d.bytes, d.rows*scratchPerRow) + len(d.segments)*d.firstBatch().heap
}

// moving returns a function like [joining] for drafts that are joined by moving, where neighbours make only one span.
// Call it on the drafts in order.
func moving() func(*draft) int {
	ends := map[*moved]int32{}
	return func(d *draft) int {
		weight := max(d.bytes, d.rows*scratchPerRow)
		for _, s := range d.segments {
			if s.from != ends[s.of] {
				weight += s.of.heap
			}
			ends[s.of] = s.to
		}
		return weight
	}
}

// join returns a copy of the rows of some drafts.
func (b *buffer) join(group []draft) (*batch.Batch, error) {
	if !b.resident && fragmented(group) { // a device would need an id for each row from the host
		return b.joinByMoving(group)
	}
	return b.concat(stretches(group), 1)
}

// concat copies the rows of some segments. Copies is how many such calls run at once.
func (b *buffer) concat(segments []segment, copies int) (*batch.Batch, error) {
	n, bytes := len(segments), 0
	spans := reshape.Spans{Batches: make([]*batch.Batch, n), Bounds: make([]int, n+1), Firsts: make([]int, n)}
	for i, s := range segments {
		spans.Batches[i], spans.Firsts[i], spans.Bounds[i+1] = s.of.batch, int(s.from), spans.Bounds[i]+s.rows()
		bytes += s.bytes()
	}
	return concat(b.ctx, b.engine, spans, bytes, spareFor(b.budget, spans.Bounds[n], copies, b.resident))
}

// fragmented reports whether a group's rows are better moved again than copied a segment at a time.
func fragmented(group []draft) bool {
	bytes, segments := 0, 0
	for _, d := range group {
		bytes, segments = bytes+d.bytes, segments+len(d.segments)
	}
	small := bytes/segments < sliceCost*group[0].firstBatch().slicing()
	return small && len(group) > 1 && segments > len(group)
}

// joinByMoving is for drafts that are neighbours in their moved batches. It takes their rows a batch at a
// time, in a few long stretches, and then puts them in order.
func (b *buffer) joinByMoving(group []draft) (*batch.Batch, error) {
	type member struct {
		segment
		id uint32
	}
	members, rows, bytes := map[*moved][]member{}, 0, 0
	for id, d := range group {
		for _, s := range d.segments {
			members[s.of] = append(members[s.of], member{s, uint32(id)})
		}
		rows, bytes = rows+d.rows, bytes+d.bytes
	}
	ids, segments := make([]uint32, 0, rows), []segment(nil)
	for _, r := range slices.SortedFunc(maps.Keys(members), func(x, y *moved) int { return cmp.Compare(x.serial, y.serial) }) {
		for _, m := range members[r] {
			segments = extended(segments, m.segment)
			for range m.rows() {
				ids = append(ids, m.id)
			}
		}
	}
	joined, err := b.concat(segments, 1)
	if err != nil {
		return nil, err
	}
	defer joined.Release()
	moved, err := moveBy(b.ctx, b.engine, joined, bytes, batch.NewIDs(ids, len(group)))
	if err != nil {
		return nil, err
	}
	return moved.Batch, nil
}
