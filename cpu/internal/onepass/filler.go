package onepass

import (
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A filler has an open piece for each partition that has rows waiting.
type filler struct {
	sizing
	kernels *kernel.Set
	lanes   *lanes
	send    func(partition int, piece *batch.Batch) error
	hold    func(bytes int)

	rooms   kernel.Rooms
	seatOf  []*seat // by partition; nil if it has no open piece
	seats   []*seat
	vacant  []*seat
	opened  []*seat // in no order
	closed  []*seat // in the order in which they are to be sent
	covered int     // of those, the ones whose rows are all in the lanes' hands

	openBytes, closedBytes int // of the blocks, as a pool rounds them

	// The batch in hand. Of its rows before placed, those from moved on have their places in the list.
	in            *batch.Batch
	lengths       []kernel.Lengths
	placed, moved int
	places        []kernel.Place
	moving        []kernel.Place // the list before, which the lanes may still be reading
	before        int64          // the rows of earlier batches

	need extent // scratch
}

// newFiller takes up to so many partitions, which the budget must afford.
func newFiller(f *format, c *Config, budget, target, partitions int, send func(int, *batch.Batch) error) *filler {
	s := newSizing(f, budget, target, partitions)
	return &filler{
		sizing: s, kernels: c.Kernels, lanes: newLanes(f, c, s.chunk), send: send, hold: c.Hold,
		rooms: kernel.NewRooms(partitions, len(f.texts)), seatOf: make([]*seat, partitions),
		lengths: make([]kernel.Lengths, len(f.texts)),
	}
}

// fill takes a batch, a window of rows at a time, and sends the pieces that they complete. So many partitions are in use.
func (f *filler) fill(b *batch.Batch, partitions, target, window int, idsOf IDs) error {
	defer f.end()
	f.begin(b, partitions, target)
	for f.placed < b.Rows {
		ids, err := idsOf(f.placed, min(f.placed+window, b.Rows))
		if err != nil {
			return err
		}
		if err := f.add(ids); err != nil {
			return err
		}
	}
	return nil
}

// begin makes b the batch in hand.
func (f *filler) begin(b *batch.Batch, partitions, target int) {
	f.before += int64(f.placed)
	f.in, f.placed, f.moved = b, 0, 0
	for k, i := range f.texts {
		c := &b.Columns[i]
		f.lengths[k] = kernel.Lengths{Offsets: batch.Bytes(c.Offsets)[c.Offset*c.Width:], Width: c.Width}
	}
	f.expect(b, partitions)
	for _, lane := range f.lanes.strings {
		lane.begin(b, f.openSeats)
	}

	oldTarget, oldInUse := f.target, f.inUse
	f.admit(b, target)
	if f.target != oldTarget || f.inUse != oldInUse {
		for _, s := range f.openSeats() {
			f.beginBitmaps(s)
			f.setRoom(s, s.held)
		}
	}
}

// add takes the batch's next rows.
func (f *filler) add(ids []uint32) error {
	if err := f.checkOffsets(f.placed, f.placed+len(ids)); err != nil {
		return err
	}
	for len(ids) > 0 {
		block, waiting := ids[:min(len(ids), blockRows)], len(f.places)
		f.places = slices.Grow(f.places, len(ids))
		n := f.kernels.PlaceStrings(f.places[waiting:][:len(block)], block, f.rooms, f.lengths, f.placed, int64(f.rowBits))
		f.places, ids = f.places[:waiting+n], ids[n:]
		f.placed += n
		if n < len(block) {
			if err := f.makeRoom(int(ids[0])); err != nil {
				return err
			}
		}
	}
	if f.placed == f.in.Rows || f.lanes.crew.Size == 0 {
		return f.settle()
	}
	return f.advance()
}

// end lets go of the batch, whether or not all its rows have been added.
func (f *filler) end() {
	f.lanes.crew.Dismiss()
	f.kernels.Fence()
	f.in = nil
	clear(f.lengths)
}

func (f *filler) checkOffsets(from, to int) error {
	for k, i := range f.texts {
		c := &f.in.Columns[i]
		offsets, size := f.lengths[k].Offsets[from*c.Width:(to+1)*c.Width], mem.Len(c.Values)
		if c.Width == 4 && f.kernels.Sound(mem.View[int32](offsets), size) {
			continue
		}
		if bad := reshape.FirstBadRow(offsets, c.Width, size); bad >= 0 {
			return reshape.OffsetsError(c, from+bad)
		}
	}
	return nil
}

// advance waits for the lanes, and starts them on the rows that have been placed since. Meanwhile it sends the pieces
// that they had completed.
func (f *filler) advance() error {
	f.lanes.crew.Wait()
	complete := f.covered
	if len(f.places) > 0 {
		f.lanes.start(f.in, f.moved, f.places, f.meanRowBits)
		f.moved = f.placed
		f.places, f.moving = f.moving[:0], f.places
	}
	if complete > 0 {
		f.kernels.Fence()
	}
	for _, s := range f.closed[:complete] {
		if err := f.deliver(s); err != nil {
			return err
		}
	}
	f.closed = slices.Delete(f.closed, 0, complete)
	f.covered = len(f.closed)
	return nil
}

// settle moves all the rows that have been placed, and sends all the pieces that have been closed.
func (f *filler) settle() error {
	if err := f.advance(); err != nil {
		return err
	}
	return f.advance()
}

func (f *filler) deliver(s *seat) error {
	piece := f.takePiece(s)
	defer f.retire(piece)
	return f.send(s.partition, piece)
}

// flush sends every open piece, in the order of the partitions.
func (f *filler) flush() error {
	for _, s := range f.openSeats() {
		f.close(s)
	}
	return f.settle()
}

// openSeats returns those of the open pieces, measured, in the order of their partitions.
func (f *filler) openSeats() []*seat {
	open := slices.Clone(f.opened)
	slices.SortFunc(open, func(a, b *seat) int { return a.partition - b.partition })
	for _, s := range open {
		f.measure(s)
	}
	return open
}

// discard frees every block. The filler cannot be used again.
func (f *filler) discard() {
	f.kernels.Fence()
	for _, s := range f.seats {
		if s.memory != nil {
			s.memory.Release()
		}
	}
	*f = filler{kernels: f.kernels}
}
