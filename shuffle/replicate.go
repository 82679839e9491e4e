package shuffle

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/replica"
	"github.com/cleave-go/cleave/internal/routing"
)

// Under a plan that replicates, a batch may stand for many times its rows. So both paths route it first, and then make
// its copies a budget's share at a time.

func (s *Stage) replicates() bool { return routing.Of(s.Plan()).Replicates() }

// rowsRouted returns the most rows to route at once with so many bytes of scratch.
func (s *Stage) rowsRouted(bytes int) int {
	const scratchPerRepeat = 64 // in the list of the rows that repeat, which may be all
	if s.replicates() {
		return max(bytes/scratchPerRepeat, 1)
	}
	return bytes / scratchPerRow
}

// copies is those of one batch, which it borrows.
type copies struct {
	*replica.Copies
	marks *batch.IDs
	size  sizer
}

func (s *Stage) copiesOf(ctx context.Context, b *batch.Batch) (*copies, error) {
	marks, err := backend.MarkerOf(s.partitioner)(ctx, b)
	if err != nil {
		return nil, err
	}
	var on backend.Backend = backend.HostOf(s.partitioner)
	if b.Device != nil {
		on = b.Device.(backend.Device) // since it has routed b
	}
	c := &copies{marks: marks, size: measure(b, s.Plan().Partitions)}
	c.Copies, err = replica.Of(ctx, on, routing.Of(s.Plan()), b, marks)
	if err == nil && b.Device != nil && c.Repeats() {
		err = c.weighRepeats(ctx, b)
	}
	if err != nil {
		marks.Release()
		return nil, err
	}
	return c, nil
}

// weighRepeats adds the true size of each row that repeats, for a batch on a device. Sizes there go by averages, and one
// long row's copies could be any multiple of the budget.
func (c *copies) weighRepeats(ctx context.Context, b *batch.Batch) error {
	var ragged []int
	for k := range b.Columns {
		var f footprint
		if f.add(&b.Columns[k]); f.ragged > 0 {
			ragged = append(ragged, k)
		}
	}
	if ragged == nil {
		return nil
	}
	rows, repeated, err := c.Repeated(ctx, ragged)
	if err != nil {
		return err
	}
	defer repeated.Release()
	onHost, err := b.Device.(backend.Device).Download(ctx, repeated, memory.NewGoAllocator())
	if err != nil {
		return err
	}
	size := measure(onHost, 1)
	c.size.extras = append(c.size.extras, func(from, to int) float64 {
		first, _ := slices.BinarySearch(rows, int64(from))
		end, _ := slices.BinarySearch(rows, int64(to))
		return size.of(first, end)
	})
	return nil
}

func (c *copies) release() { c.marks.Release() }

// A copySpan is the copies from up to to.
type copySpan struct{ from, to int }

func (s copySpan) Halves() (front, back copySpan, ok bool) {
	middle := (s.from + s.to) / 2
	return copySpan{s.from, middle}, copySpan{middle, s.to}, middle > s.from
}

// fit returns the longest start of a span that can be made in room bytes, or else its first copy.
func (c *copies) fit(s copySpan, room int) copySpan {
	const scratchPerCopy = 48 // of a row that repeats: the lists from which it is made, while they grow
	end := s.from
	for stretch := range c.Stretches(s.from, min(s.to, s.from+max(room/scratchPerRow, 1))) {
		row, n := stretch.Row, 0
		if stretch.IDs == nil {
			n = c.size.fit(row, row+stretch.Rows, room) - row
			room -= c.size.bytes(row, row+n)
		} else {
			each := c.size.bytes(row, row+1) + scratchPerCopy
			n = min(len(stretch.IDs), room/each)
			room -= n * each
		}
		if end += n; n < stretch.Rows+len(stretch.IDs) {
			break
		}
	}
	return copySpan{s.from, max(end, s.from+1)}
}

// addCopies gives the stream a batch's copies. Long stretches of rows that do not repeat go from where they lie.
func (p *onePass) addCopies(b *batch.Batch) error {
	const leastStretch = 1 << 12 // that repays a call of its own
	c, err := p.stage.copiesOf(p.out.ctx, b)
	if err != nil {
		return err
	}
	defer c.release()
	var add func(copySpan) error
	add = func(s copySpan) error {
		taken, err := c.Take(p.out.ctx, s.from, s.to)
		if err != nil {
			return rebatch.InHalves(s, err, add)
		}
		defer taken.Release()
		return p.stream.AddRouted(taken.Batch, taken.IDs.Values())
	}
	for s := (copySpan{}); s.to < c.Len; {
		s = copySpan{s.to, c.SinglesEnd(s.to)}
		if s.to-s.from < leastStretch && s.to < c.Len {
			s = c.fit(copySpan{s.from, min(s.from+min(leastStretch, p.stream.MostRows()), c.Len)}, p.stage.options.Budget/32)
		}
		if err := add(s); err != nil {
			return err
		}
	}
	return nil
}

// handCopies moves the copies of a load that has been routed, and gives them to the buffer.
func (m *mover) handCopies(mv *move) error {
	c, l := mv.copies, &mv.load
	defer c.release()
	var hand func(copySpan) error
	hand = func(s copySpan) error {
		parts, err := m.moveCopies(c, s)
		if err == nil {
			return m.buffer.add(parts, m.limits().held)
		}
		if errors.Is(err, gpu.ErrOutOfMemory) {
			if err := m.makeRoom(l); err != nil {
				return err
			}
		}
		return rebatch.InHalves(s, rebatch.Locate(err, m.stage.schema, l.First, l.Rows), hand)
	}
	for s := (copySpan{}); s.to < c.Len; {
		s = copySpan{s.to, c.Len}
		if c.SinglesEnd(s.from) < c.Len { // the copies and their result share the room of the load's own result
			s = c.fit(s, m.limits().load/2)
		}
		if err := hand(s); err != nil {
			return err
		}
	}
	return nil
}

func (m *mover) moveCopies(c *copies, s copySpan) (*batch.Parts, error) {
	taken, err := c.Take(m.ctx, s.from, s.to)
	if err != nil {
		return nil, err
	}
	defer taken.Release()
	return m.stage.moveRouted(m.ctx, taken.Batch, bytesOf(taken.Batch), taken.IDs)
}
