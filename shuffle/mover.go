package shuffle

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/parallel"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
)

// The rows that are worth a call, if the budget has room for them.
const (
	rowsPerPartitionMoved = 128 // so that the work for each partition is small beside that for its rows
	rowsPerCPUCall        = 1 << 16
	rowsPerGPUCall        = 1 << 20
)

// scratchPerRow is about what a backend needs to move a row, however narrow it is.
const scratchPerRow = 8

// A mover is the path for batches of any type, wherever they live. It gathers small batches by [rebatch.Load.Takes], as
// far as the budget allows, and cuts up large ones. It partitions the loads that result, and gives them to a buffer in
// input order.
type mover struct {
	ctx      context.Context
	stage    *Stage
	resident bool // whether the batches are on a device
	buffer   *buffer

	partitions int // in the last result
	fits       int // the most bytes in a load that the device has room for
	working    int // the bytes of the batches in hand, apart from their rows

	all    loan // the last batch's memory
	shared loan // what its rows share of that, such as dictionaries

	flushing bool
	next     gathering
	inFlight []*move
}

// A move is a load that is being partitioned.
type move struct {
	task  parallel.Task // until it has ended, nothing else may be read
	load  load          // what a failed move still owns
	parts *batch.Parts
	err   error

	// A move that packs gives bodies in place of parts.
	packs  bool
	bodies *batch.PackedParts

	// One whose plan replicates only routes its load, whose copies may be too many to move at once.
	copies *copies
}

func newMover(s *Stage, out *outlet, like *batch.Batch) *mover {
	const inHand = 6 // batches, while a load is sliced, taken apart, moved and copied
	resident, f := like.Device != nil, footprintOf(like)
	return &mover{
		ctx: out.ctx, stage: s, resident: resident, buffer: newBuffer(s.options, out, resident),
		partitions: s.Plan().Partitions, fits: math.MaxInt,
		working: min(inHand*(f.heap+f.buffers*bufferHeap), s.options.Budget/4),
	}
}

// limits divide the budget. A load needs twice its bytes while it is joined or moved, and what is left over is room in
// which to build pieces. With even keys, a piece then has at most about 60% of the budget divided by the partitions.
type limits struct {
	least  int // the rows that repay a call
	enough int // the rows for which a load waits
	load   int // the most bytes of a load's rows
	held   int // the most memory of moved rows, past which the buffer sends some early
}

func (m *mover) limits() limits {
	o := m.stage.options
	eighth, l := o.Budget/8, limits{least: rowsPerGPUCall}
	switch {
	case !m.resident:
		l.load, l.held = eighth/o.InFlight, 5*eighth-m.working
		if o.Engine.Choose(nil).Backend == cleave.CPU {
			l.least = rowsPerCPUCall
		}
	case m.partitions <= 4*eighth/o.Target:
		l.load, l.held = eighth, 4*eighth
	default: // The pieces cannot all be filled. Packing one large load as it lies takes fewer calls than joining several.
		l.least = layout.MaxRows
		l.load, l.held = 3*eighth, eighth
	}
	l.enough = max(l.least, rowsPerPartitionMoved*m.partitions)
	l.load = min(l.load, m.fits)
	return l
}

func (m *mover) add(b *batch.Batch, first int64) error {
	next := &m.next
	size := measure(b, m.partitions)
	next.First = first - int64(next.Rows)
	m.all.next(b, (*batch.Column).EachBuffer)
	m.shared.next(b, eachShared)
	m.buffer.excused = m.shared.allocations
	if err := m.buffer.keepTo(m.limits().held); err != nil {
		return err
	}
	for from := 0; from < b.Rows; {
		limit := m.limits()
		room := max(0, min(m.stage.rowsRouted(limit.load), layout.MaxRows)-next.Rows)
		to := size.fit(from, from+min(b.Rows-from, room), limit.load-next.bytes)
		if next.Rows == 0 {
			to = max(to, from+1)
		} else if to < b.Rows || !next.Takes(to-from, limit.enough) {
			to = from // the batch is better moved where it lies than copied, whole or in two parts
		}
		waits := to > from && m.gather(b.Slice(from, to), size.bytes(from, to), limit)
		if !waits || to < b.Rows {
			if err := m.launch(); err != nil {
				return err
			}
		}
		from = to
	}
	if !m.shared.renewed {
		m.buffer.excused = nil
	}
	return m.buffer.keepTo(m.limits().held)
}

// gather takes a batch into the next load, and reports whether the load should wait for more.
func (m *mover) gather(b *batch.Batch, bytes int, limit limits) bool {
	o, next := &m.stage.options, &m.next
	waste := next.add(b, bytes, max(m.all.kept(), m.shared.kept()))
	slack := min(limit.load, o.Budget/8) / 2 // the waste that a load may have
	ordered := 0
	if !m.shared.renewed {
		ordered = footprintOf(b).ordered
	}
	switch {
	case !next.Takes(0, limit.enough) || next.bytes+bytes > limit.load:
		return false
	case next.bytes+waste <= limit.load+slack:
		return true
	case next.Rows >= limit.least || 2*next.bytes >= limit.load || ordered > slack:
		return false
	default: // The batches hold far more than their rows. If the copy fails, so will the move, which handles that.
		return next.copyOut(m.ctx, o, slack, ordered) == nil
	}
}

// packs reports whether the device should scatter the next load straight into packed bodies. It should if they will
// mostly be sent as they are: they fit the target, and the buffer could not hold them until they are fuller.
func (m *mover) packs() bool {
	o, next := m.stage.options, &m.next
	if !m.resident || m.stage.Plan().Sparse() || m.stage.replicates() || !reshape.IsFlat(next.Batches[0]) {
		return false
	}
	padding := m.partitions * footprintOf(next.Batches[0]).buffers * mem.Alignment
	due := m.flushing && len(m.buffer.waiting) == 0 || next.bytes > m.limits().held
	return due && next.bytes/m.partitions <= o.Target/2 && padding <= o.Budget/16
}

// launch starts to move the next load, and waits until there is room for another.
func (m *mover) launch() error {
	if limit := m.limits(); m.next.bytes > limit.load { // one row, which is moved and then copied
		if err := m.buffer.keepTo(max(limit.held-2*(m.next.bytes-limit.load), 0)); err != nil {
			return err
		}
	}
	mv := &move{load: m.next.load, packs: m.packs()}
	m.next = gathering{load: load{Load: m.next.Next()}}
	m.inFlight = append(m.inFlight, mv)
	// On a device there are no copies to overlap, and later results could take the memory that this one needs.
	if m.stage.options.InFlight == 1 || m.resident {
		m.run(mv)
		return m.land(0)
	}
	mv.task.Start(func() { m.run(mv) })
	return m.land(m.stage.options.InFlight - 1)
}

func (m *mover) run(mv *move) {
	l := &mv.load
	if len(l.Batches) > 1 || m.resident && isLoose(l, m.stage.options.Budget/64) {
		mv.err = l.join(m.ctx, &m.stage.options, 0, l.bytes)
		if mv.err != nil {
			return
		}
	}
	switch {
	case m.stage.replicates():
		mv.copies, mv.err = m.stage.copiesOf(m.ctx, l.Batches[0])
		return
	case mv.packs:
		mv.bodies, mv.err = m.stage.partitioner.PartitionPacked(m.ctx, l.Batches[0], m.stage.start(l))
	default:
		mv.parts, mv.err = m.stage.partition(m.ctx, l)
	}
	if mv.err == nil {
		l.Release()
	}
}

// isLoose reports whether a load's one batch is a slice whose buffers of strings and lists pass the load's size by some
// bytes. A move on a device would take room for those whole buffers.
func isLoose(l *load, by int) bool { return footprintOf(l.Batches[0]).ragged > l.bytes+by }

// land gives the buffer the oldest moves, until only so many are left in flight.
func (m *mover) land(left int) error {
	for len(m.inFlight) > left {
		mv := m.inFlight[0]
		mv.task.Wait()
		m.inFlight = slices.Delete(m.inFlight, 0, 1)
		if err := m.finish(mv); err != nil {
			return err
		}
	}
	return nil
}

// finish consumes a move that has ended. If it was too large for the device or for its types, it is done again in
// halves. So it is if one of several batches has a fault, to find which.
func (m *mover) finish(mv *move) error {
	l := &mv.load
	defer l.Release()
	if mv.err == nil {
		return m.hand(mv)
	}
	if errors.Is(mv.err, gpu.ErrOutOfMemory) && l.Rows > 1 {
		if err := m.makeRoom(l); err != nil {
			return err
		}
	}
	cause := rebatch.Locate(mv.err, m.stage.schema, l.First, l.Rows)
	return rebatch.InHalves(&l.Load, rebatch.JoinError(cause, len(l.Batches)), func(half *rebatch.Load) error {
		again := &move{load: load{Load: *half}}
		for _, b := range half.Batches {
			size := measure(b, m.partitions)
			again.load.bytes += size.bytes(0, b.Rows)
		}
		m.run(again)
		return m.finish(again)
	})
}

// hand gives the buffer a move's result.
func (m *mover) hand(mv *move) error {
	if mv.copies != nil {
		return m.handCopies(mv)
	}
	if !mv.packs {
		if m.stage.Plan().Sparse() {
			m.partitions = mv.parts.Len()
		}
		if err := m.buffer.out.meet(mv.parts.Slots, mv.parts.Tuples); err != nil {
			mv.parts.Release()
			return err
		}
		return m.buffer.add(mv.parts, m.limits().held)
	}
	leastRows := mv.load.Rows / m.partitions / 2 // a rare partition waits for more
	if m.flushing {
		leastRows = 0
	}
	return m.buffer.addBodies(mv.bodies, mv.load.Batches[0], leastRows, m.limits().held)
}

// makeRoom frees the device memory that the stream uses, and keeps later loads smaller than one that did not fit.
func (m *mover) makeRoom(failed *load) error {
	const leastLimit = 1 << 20
	m.fits = min(m.fits, max(failed.bytes/2, leastLimit))
	for _, mv := range m.inFlight {
		mv.task.Wait()
	}
	if !m.resident {
		return nil
	}
	return m.buffer.flush()
}

func (m *mover) flush() error {
	m.flushing = true
	defer func() { m.flushing = false }()
	if m.next.Rows > 0 {
		if err := m.launch(); err != nil {
			return err
		}
	}
	if err := m.land(0); err != nil {
		return err
	}
	return m.buffer.flush()
}

func (m *mover) discard() {
	m.buffer.discard()
	m.next.Release()
	for _, mv := range m.inFlight {
		defer mv.discard() // each of them, even if another has panicked
	}
	m.inFlight, m.next = nil, gathering{}
}

func (mv *move) discard() {
	defer func() {
		mv.load.Release()
		if mv.parts != nil {
			mv.parts.Release()
		}
		if mv.bodies != nil {
			mv.bodies.Release()
		}
		if mv.copies != nil {
			mv.copies.release()
		}
	}()
	mv.task.Wait()
}
