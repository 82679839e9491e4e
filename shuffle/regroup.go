package shuffle

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/cleave-go/cleave/batch"
)

const (
	// smallSegment is the size below which it is cheaper to move rows again, many partitions at once, than to copy each
	// segment by itself.
	smallSegment = 4 << 10
	// hostGroup is the size of a group that stays in the cache while it is joined and moved.
	hostGroup = 2 << 20
)

// relieve frees most of the budget. It sends the largest partitions until the rest are small. Those still pin every run
// in which they have a row, so it copies them out, which only repays those that are well below the mean.
func (b *buffer) relieve() error {
	order := slices.SortedFunc(maps.Keys(b.waiting), func(x, y *partition) int {
		return cmp.Or(cmp.Compare(y.held, x.held), byLabel(x, y))
	})
	sent, kept, all := len(order), 0, 0
	for _, p := range order {
		all += p.held
	}
	halfMean := all / max(len(order), 1) / 2
	for sent > 0 && order[sent-1].held <= min(halfMean, b.keep-kept) {
		sent--
		kept += order[sent].held
	}
	if err := b.sendAll(order[:sent]); err != nil {
		return err
	}
	for group := range b.groups(order[sent:]) {
		err := b.regroup(group)
		if tooLarge(err) {
			err = b.sendWhile((*partition).holdsRows, group)
		}
		if err != nil {
			return err
		}
	}
	if b.pinned.bytes > b.limit/2 { // what the rows' sizes leave out, such as an ordered dictionary
		return b.flush()
	}
	return nil
}

func (b *buffer) flush() error { return b.sendAll(slices.Collect(maps.Keys(b.waiting))) }

// sendAll sends all the rows of some partitions, by label.
func (b *buffer) sendAll(partitions []*partition) error {
	var ready []*partition
	for group := range b.groups(partitions) {
		if ready = append(ready, group...); !fragmented(group) {
			continue
		}
		if err := b.regroup(group); err != nil && !tooLarge(err) {
			return err
		}
		if err := b.sendWhile((*partition).holdsRows, ready); err != nil {
			return err
		}
		ready = ready[:0]
	}
	return b.sendWhile((*partition).holdsRows, ready)
}

// fragmented reports whether a group's rows are better moved again than copied a segment at a time.
func fragmented(group []*partition) bool {
	bytes, segments := 0, 0
	for _, p := range group {
		bytes, segments = bytes+p.held, segments+p.segments
	}
	return len(group) > 1 && segments > len(group) && (bytes < segments*smallSegment || group[0].onDevice())
}

// groups sorts partitions that hold rows by label, and yields as many at a time as there is room to regroup.
func (b *buffer) groups(partitions []*partition) iter.Seq[[]*partition] {
	slices.SortFunc(partitions, byLabel)
	return func(yield func([]*partition) bool) {
		for len(partitions) > 0 {
			room, n := b.keep/2, 0
			if !partitions[0].onDevice() {
				room = min(room, hostGroup)
			}
			for segments := 0; n < len(partitions) && segments < maxSegments; n++ {
				p := partitions[n]
				if room -= max(p.held, p.rows*scratchPerRow); room < 0 && n > 0 {
					break
				}
				segments += p.segments
			}
			if !yield(partitions[:n]) {
				return
			}
			partitions = partitions[n:]
		}
	}
}

// regroup copies all the rows of some partitions into one new run, in which each has one segment. If it fails, nothing
// has changed.
func (b *buffer) regroup(group []*partition) error {
	ordered, err := b.order(group)
	if err != nil {
		return err
	}
	r, from := b.newRun(ordered, len(group)), 0
	for _, p := range group {
		rows := p.rows
		b.dequeue(p, rows)
		b.enqueue(p, r, from, from+rows)
		from += rows
	}
	return nil
}

// order returns a copy of the group's rows, one partition after another.
func (b *buffer) order(group []*partition) (*batch.Batch, error) {
	var parts []*batch.Batch
	var ids []uint32
	if fragmented(group) {
		parts, ids = stretchesOf(group)
	} else {
		for _, p := range group {
			parts = p.front(parts, p.segments, math.MaxInt)
		}
	}
	defer release(parts)
	joined, err := b.engine.Concat(b.ctx, parts...)
	if err != nil || ids == nil {
		return joined, err
	}
	defer joined.Release()
	moved, err := b.engine.MoveBatch(b.ctx, joined, batch.NewIDs(ids, len(group)))
	if err != nil {
		return nil, err
	}
	return moved.Batch, nil
}

// stretchesOf returns the group's rows in the order of their runs, and each row's index in the group. Partitions that
// are neighbours in a run share a slice of it.
func stretchesOf(group []*partition) (stretches []*batch.Batch, ids []uint32) {
	type member struct {
		*segment
		id uint32
	}
	members, rows := map[*run][]member{}, 0
	for id, p := range group {
		for s := p.head; s != nil; s = s.next {
			members[s.run] = append(members[s.run], member{s, uint32(id)})
		}
		rows += p.rows
	}
	ids = make([]uint32, 0, rows)
	bySerial := func(x, y *run) int { return cmp.Compare(x.serial, y.serial) }
	for _, r := range slices.SortedFunc(maps.Keys(members), bySerial) {
		inRun, first := members[r], 0
		for i, m := range inRun {
			for range m.to - m.from {
				ids = append(ids, m.id)
			}
			if i+1 == len(inRun) || inRun[i+1].from != m.to {
				stretches, first = append(stretches, r.batch.Slice(int(inRun[first].from), int(m.to))), i+1
			}
		}
	}
	return stretches, ids
}
