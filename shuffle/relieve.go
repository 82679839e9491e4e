package shuffle

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/cleave-go/cleave/batch"
)

// relieve frees most of the budget. It sends the largest partitions until the rest are small. Those still pin every run
// in which they have a row, so it copies them out.
func (b *buffer) relieve() error {
	order := slices.SortedFunc(maps.Keys(b.waiting), func(x, y *partition) int {
		return cmp.Or(cmp.Compare(y.held, x.held), byLabel(x, y))
	})
	sent, kept := len(order), 0
	for sent > 0 && kept+order[sent-1].held <= b.keep {
		sent--
		kept += order[sent].held
	}
	if err := b.sendAll(order[:sent]); err != nil {
		return err
	}

	for rest := order[sent:]; len(rest) > 0; {
		n, segments := 0, 0
		for ; n < len(rest) && segments < maxSegments; n++ {
			segments += rest[n].segments
		}
		if err := b.regroup(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	if b.pinned.bytes > b.limit/2 { // what the rows' sizes leave out, such as an ordered dictionary
		return b.flush()
	}
	return nil
}

// regroup copies all the rows of some partitions into one new run, or sends them if they do not fit one.
func (b *buffer) regroup(group []*partition) error {
	var parts []*batch.Batch
	defer func() { release(parts) }()
	rows := make([]int, len(group))
	for i, p := range group {
		before := len(parts)
		parts = p.front(parts, p.segments, math.MaxInt)
		for _, part := range parts[before:] {
			rows[i] += part.Rows
		}
	}
	whole, err := b.engine.Concat(b.ctx, parts...)
	if tooLarge(err) {
		return b.sendAll(group)
	}
	if err != nil {
		return err
	}
	r, from := b.newRun(whole, len(group)), 0
	for i, p := range group {
		b.dequeue(p, rows[i])
		b.enqueue(p, r, from, from+rows[i])
		from += rows[i]
	}
	return nil
}
