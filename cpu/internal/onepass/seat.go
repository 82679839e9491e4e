package onepass

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// A seat holds one piece from when it is opened until it is sent. A partition whose piece closes goes on in another
// seat, so the lanes can catch up later.
type seat struct {
	block
	number    int
	partition int
	held      extent // while the piece is open, as of the last call of measure
	start     int64  // the rows of the stream before its first
	index     int    // among the opened seats
	redivided int    // how often its piece has moved to a block that was hardly larger
	metadata  arrow.Metadata
}

// cost returns the bytes that a seat's block counts for in the budget.
func (s *seat) cost() int { return mem.SizeClass(s.memory.Len()) }

// makeRoom sees that a partition has room for the next row, by growing its piece or by opening another. So a piece with
// many mostly empty string columns may close early, when one of those runs out of room.
func (f *filler) makeRoom(partition int) error {
	s := f.seatOf[partition]
	if s == nil {
		return f.open(partition, f.firstSize())
	}
	f.measure(s)
	need := f.withNextRow(s.held)
	fraction := float64(s.held.rows) / float64(f.before+int64(f.placed)-s.start)
	size := f.nextSize(s.memory.Len(), fraction, f.openBytes)
	if f.holds(need) && f.worthGrowing(s.memory.Len(), size, need) && s.redivided < mostRedivided {
		if size < s.memory.Len()/2*3 {
			s.redivided++
		}
		if s.redivided > 1 && need.rows <= s.capacity.rows {
			f.widenSlack()
		}
		return f.grow(s, need, max(size, s.memory.Len()))
	}
	if s.redivided == 0 {
		f.narrowSlack()
	}
	f.close(s)
	return f.open(partition, size)
}

// withNextRow returns an extent that lasts until the next call.
func (f *filler) withNextRow(e extent) extent {
	f.need.rows, f.need.bytes = e.rows+1, f.need.bytes[:0]
	for _, lengths := range f.lengths {
		f.need.bytes = append(f.need.bytes, int(lengths.Of(f.placed)))
	}
	for k, bytes := range e.bytes {
		f.need.bytes[k] += bytes
	}
	return f.need
}

// holds reports whether one piece may have so much.
func (f *filler) holds(e extent) bool {
	return f.bits(e) <= 8*int64(f.target) && e.rows <= layout.MaxRows && (len(e.bytes) == 0 || slices.Max(e.bytes) <= mostBytes)
}

// open starts a piece with the next row, in a block of about a size.
func (f *filler) open(partition, size int) error {
	need := f.withNextRow(extent{})
	size = max(size, f.blockSize(need))
	if err := f.free(size, nil); err != nil {
		return err
	}
	s, err := f.takeSeat()
	if err != nil {
		return err
	}
	s.partition, s.redivided = partition, 0
	s.start, s.metadata = f.before+int64(f.placed), f.in.Metadata
	s.held.set(need)
	s.held.rows = 0
	clear(s.held.bytes)
	f.furnish(s, need, size)
	s.index, f.opened = len(f.opened), append(f.opened, s)
	f.seatOf[partition] = s
	return nil
}

// grow moves an open piece into a block of about a size. Rows that the lanes have yet to write go to the new block.
func (f *filler) grow(s *seat, need extent, size int) error {
	size = max(size, f.blockSize(need))
	if err := f.free(size, s); err != nil {
		return err
	}
	f.lanes.crew.Wait()
	f.kernels.Fence()
	cost := s.cost()
	f.furnish(s, need, size)
	f.openBytes -= cost
	return nil
}

// furnish gives a seat a new block with room for need at least, and with what its old one held.
func (f *filler) furnish(s *seat, need extent, size int) {
	old := s.memory
	f.divide(&s.capacity, need, size)
	f.allocate(&s.block)
	for i, at := range f.spans(&s.block) {
		r, buffer := &f.regions[i], s.bytes(at)
		if r.content == validity || r.content == booleans {
			paint(buffer, r)
		}
		if old != nil {
			copy(buffer, f.lanes.buffers[i][s.number][:r.size(s.held)])
		}
		f.lanes.buffers[i][s.number] = buffer
	}
	f.openBytes += s.cost()
	f.hold(f.openBytes + f.closedBytes)
	if old != nil {
		old.Release()
	}
	f.setRoom(s, need)
}

// beginBitmaps gives an open piece the bitmaps of columns that have had their first nulls.
func (f *filler) beginBitmaps(s *seat) {
	for i, at := range f.spans(&s.block) {
		if r, buffer := &f.regions[i], &f.lanes.buffers[i][s.number]; r.content == validity && *buffer == nil {
			*buffer = s.bytes(at)
			paint(*buffer, r)
		}
	}
}

func paint(bitmap []byte, r *region) { memory.Set(bitmap, byte(r.background())) }

// setRoom lets a piece fill its block, up to the target or to need, whichever is more.
func (f *filler) setRoom(s *seat, need extent) {
	room, left := f.rooms.Of(s.partition)
	bits, rows := max(8*int64(f.target), f.bits(need)), s.capacity.rows
	if left == nil && f.rowBits > 0 {
		rows = int(min(int64(rows), bits/int64(f.rowBits)))
	}
	room.Next, room.End = kernel.PlaceOf(s.number, s.held.rows), kernel.PlaceOf(s.number, rows)
	for k, bytes := range s.capacity.bytes {
		left[k] = int64(bytes - s.held.bytes[k])
	}
	if left != nil {
		left[len(f.texts)] = bits - f.bits(s.held)
	}
}

// measure brings an open seat's extent up to date.
func (f *filler) measure(s *seat) {
	room, left := f.rooms.Of(s.partition)
	s.held.rows = room.Next.Row()
	for k, bytes := range s.capacity.bytes {
		s.held.bytes[k] = bytes - int(left[k])
	}
}

// close ends a piece, which the next settle sends.
func (f *filler) close(s *seat) {
	f.measure(s)
	room, _ := f.rooms.Of(s.partition)
	*room, f.seatOf[s.partition] = kernel.Room{}, nil
	f.closed = append(f.closed, s)
	last := f.opened[len(f.opened)-1]
	last.index, f.opened[s.index] = s.index, last
	f.opened = f.opened[:len(f.opened)-1]
	f.openBytes, f.closedBytes = f.openBytes-s.cost(), f.closedBytes+s.cost()
}

// free makes room in the budget for a block. If there is none, it sends the pieces of the largest blocks, the
// oldest first, apart from one to keep.
func (f *filler) free(size int, keep *seat) error {
	if cost := mem.SizeClass(size); f.openBytes+cost > f.openLimit {
		open := f.openSeats()
		slices.SortStableFunc(open, func(a, b *seat) int { return cmp.Or(b.cost()-a.cost(), cmp.Compare(a.start, b.start)) })
		for _, s := range open {
			if s != keep && f.openBytes+cost > f.comfortable() {
				f.close(s)
			}
		}
	}
	if f.closedBytes > f.closedLimit {
		return f.settle()
	}
	return nil
}

func (f *filler) takeSeat() (*seat, error) {
	if len(f.vacant) == 0 && len(f.seats) == f.mostSeats {
		if err := f.settle(); err != nil {
			return nil, err
		}
	}
	if had := len(f.seats); len(f.vacant) == 0 {
		added := make([]seat, min(max(3*had, min(f.in.Rows, f.partitions)+16), f.mostSeats-had))
		for i := range added {
			added[i].number = had + i
			f.seats, f.vacant = append(f.seats, &added[i]), append(f.vacant, &added[len(added)-1-i])
		}
		f.lanes.crew.Wait()
		f.lanes.reserve(len(f.seats))
	}
	last := len(f.vacant) - 1
	s := f.vacant[last]
	f.vacant = f.vacant[:last]
	return s, nil
}

// takePiece returns the piece of a closed seat whose rows have been moved, and vacates the seat. A piece that fills
// little of its block is copied, so that a sink that keeps it does not keep much more.
func (f *filler) takePiece(s *seat) *batch.Batch {
	f.lanes.drain(s.number, s.held.rows)
	piece := f.seal(&s.block, s.held)
	piece.Metadata = s.metadata
	wasteful := mostWaste*f.blockSize(s.held) < s.memory.Len()

	f.closedBytes -= s.cost()
	s.memory.Release()
	s.memory, f.vacant = nil, append(f.vacant, s)
	for i, buffers := range f.lanes.buffers {
		if f.used(&f.regions[i]) {
			buffers[s.number] = nil
		}
	}
	if !wasteful {
		return piece
	}
	defer f.retire(piece)
	return f.copyOut(piece, 0, piece.Rows)
}
