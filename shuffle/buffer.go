package shuffle

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"unsafe"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// A buffer holds moved rows until their partition has a piece's worth. It leaves them in their moved batches, so
// that as a rule they are copied only once more, into their piece. One waiting row keeps its whole batch alive, so what
// counts against the budget is those batches' buffers.
type buffer struct {
	ctx            context.Context
	engine         *cleave.Engine
	out            *outlet
	budget, target int
	resident       bool // whether the rows are on a device

	waiting map[scheme.Label]*draft // each has fewer bytes than the target between calls
	moved   map[*moved]struct{}
	held    ledger
	excused []allocation // these do not count, since the source keeps them too
	serial  int64        // of the last moved batch
}

func newBuffer(o Options, out *outlet, resident bool) *buffer {
	return &buffer{
		ctx: out.ctx, engine: o.Engine, out: out, budget: o.Budget, target: o.Target, resident: resident,
		waiting: map[scheme.Label]*draft{}, moved: map[*moved]struct{}{},
	}
}

// add takes over a moved batch, and sends the pieces that it completes. It sends more if it then holds more than limit.
func (b *buffer) add(parts *batch.Parts, limit int) error {
	present := 0
	for i := range parts.Len() {
		present += min(parts.Rows(i), 1)
	}
	m := b.hold(parts.Batch, present)
	var full []*draft
	for i := range parts.Len() {
		if parts.Rows(i) == 0 {
			continue
		}
		label := parts.Label(i)
		d := b.waiting[label]
		if d == nil {
			d = &draft{label: label}
			b.waiting[label] = d
		}
		d.add(segment{m, parts.Offsets[i], parts.Offsets[i+1]})
		if b.full(d) {
			full = append(full, d)
		}
	}
	if err := b.sendAll(b.pieces(full, b.full)); err != nil {
		return err
	}
	return b.keepTo(limit)
}

// holding returns the memory that counts against the budget.
func (b *buffer) holding() int { return b.held.without(b.excused) }

// keepTo sends pieces if more than limit is held.
func (b *buffer) keepTo(limit int) error {
	if b.held.bytes <= limit || b.holding() <= limit {
		return nil
	}
	return b.relieve(limit)
}

// full reports whether a partition has a piece's worth. Rows can have no size, so their number counts too.
func (b *buffer) full(d *draft) bool { return d.bytes >= b.target || d.rows > layout.MaxRows/2 }

// pieces cuts the drafts of pieces off each of some partitions, for as long as it is due.
func (b *buffer) pieces(partitions []*draft, due func(*draft) bool) iter.Seq[draft] {
	return func(yield func(draft) bool) {
		for _, d := range partitions {
			for due(d) {
				if !yield(d.cut(layout.MaxRows, b.target)) {
					return
				}
			}
			if d.rows == 0 {
				delete(b.waiting, d.label)
			}
		}
	}
}

// emptied is [buffer.pieces] for all the rows of some partitions, in the order of their labels.
func (b *buffer) emptied(partitions []*draft) iter.Seq[draft] {
	slices.SortFunc(partitions, byLabel)
	return b.pieces(partitions, (*draft).holdsRows)
}

func byLabel(a, b *draft) int { return routing.CompareLabels(a.label, b.label) }

func (b *buffer) flush() error { return b.sendAll(b.emptied(slices.Collect(maps.Values(b.waiting)))) }

// relieve frees most of the budget. It sends the largest partitions until the rest are small. Those still keep alive
// every moved batch in which they have a row, so it copies them out.
func (b *buffer) relieve(limit int) error {
	order := slices.SortedFunc(maps.Values(b.waiting), func(x, y *draft) int {
		return cmp.Or(cmp.Compare(x.bytes, y.bytes), byLabel(x, y))
	})
	eighth, largest := b.budget/8, b.worthKeeping()
	kept := 0
	for room := eighth / 2; kept < len(order) && order[kept].bytes <= min(largest, room); kept++ {
		room -= order[kept].bytes
	}
	if err := b.sendAll(b.emptied(order[kept:])); err != nil {
		return err
	}
	var staying []draft
	for group := range groups(b.emptied(order[:kept]), eighth, joining) {
		err := b.regroup(group)
		if err == nil {
			staying = append(staying, group...)
		} else if rebatch.TooLarge(err) {
			err = b.send(group)
		}
		if err != nil {
			return err
		}
	}
	for _, d := range staying {
		b.waiting[d.label] = &d
	}
	if b.holding() > max(limit/2, eighth) { // what the rows' sizes leave out, such as an ordered dictionary
		return b.flush()
	}
	return nil
}

// worthKeeping returns the most bytes that a partition may have if it is to be copied out rather than sent. There is no
// limit if most of the moved rows have gone, or if little is left. Otherwise it must be well below the mean.
func (b *buffer) worthKeeping() int {
	all, left := 0, 0
	for m := range b.moved {
		all += m.size.bytes(0, m.batch.Rows)
	}
	for _, d := range b.waiting {
		left += d.bytes
	}
	if left <= all/4 || left <= b.budget/16 {
		return math.MaxInt
	}
	return left / len(b.waiting) / 2
}

// hold takes over a batch whose rows will be in so many segments.
func (b *buffer) hold(ordered *batch.Batch, segments int) *moved {
	b.serial++
	m := &moved{
		batch: ordered, size: measure(ordered, 1), footprint: footprintOf(ordered),
		serial: b.serial, segments: segments, rows: ordered.Rows,
	}
	b.moved[m] = struct{}{}
	b.held.add(ordered)
	b.held.bytes += m.overhead()
	b.out.hold(b.holding())
	return m
}

// overhead returns the memory that a moved batch takes besides its buffers. A slice of segments may be half empty.
func (m *moved) overhead() int {
	return m.heap + m.buffers*bufferHeap + 2*m.segments*int(unsafe.Sizeof(segment{}))
}

// retire notes that a draft's rows have gone from their moved batches.
func (b *buffer) retire(d *draft) {
	for _, s := range d.segments {
		s.of.rows -= s.rows()
		if s.of.rows == 0 {
			b.drop(s.of)
		}
	}
}

func (b *buffer) drop(m *moved) {
	delete(b.moved, m)
	b.held.remove(m.batch)
	b.held.bytes -= m.overhead()
	m.batch.Release()
}

func (b *buffer) discard() {
	for m := range b.moved {
		b.drop(m)
	}
	clear(b.waiting)
}
