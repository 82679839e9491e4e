package onepass

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/mem"
)

// A textLane is the lane of a string column.
type textLane interface {
	lane
	// begin looks at a batch before its rows are moved, while the given seats are open and no other is in use.
	begin(b *batch.Batch, open func() []*seat)
}

// A stringLane moves strings as values of a fixed width for as long as they all have one length, as codes and flags do.
// Their offsets are then written when a piece is drained.
type stringLane[O kernel.Offset] struct {
	region
	kernels *kernel.Set
	dst     []kernel.Buffers // of the offsets, and of the bytes
	chunk   int
	seats   int

	// At most one of these is set, and neither before the first batch.
	even   *kernel.Lane
	uneven *kernel.StringLane[O]
	length int // of even strings
}

// stringChunks is how much longer than the others a chunk of strings' bytes is, since they fill it so much sooner.
const stringChunks = 2

func (l *stringLane[O]) begin(b *batch.Batch, open func() []*seat) {
	if l.uneven != nil {
		return
	}
	offsets := kernel.StringsOf[O](&b.Columns[l.column], 0).Offsets[:b.Rows+1]
	if length := int(offsets[1] - offsets[0]); l.even == nil && length > 0 && kernel.Scatters(length) {
		l.even, l.length = l.kernels.NewLane(length, 1, l.chunk), length
	}
	if l.even != nil && haveLength(offsets, O(l.length)) {
		return
	}
	l.uneven = kernel.NewStringLane[O](l.kernels, l.chunk, stringChunks*l.chunk)
	l.uneven.Reserve(l.seats)
	for _, s := range open() {
		l.drain(s.number, s.held.rows)
		l.uneven.Resume(s.number, s.held.rows, s.held.bytes[l.text], [2]kernel.Buffers(l.dst))
	}
	l.even = nil
}

func haveLength[O kernel.Offset](offsets []O, length O) bool {
	for i, end := range offsets[1:] {
		if end-offsets[i] != length {
			return false
		}
	}
	return true
}

func (l *stringLane[O]) reserve(seats int) {
	l.seats = seats
	if l.even != nil {
		l.even.Reserve(seats)
	} else {
		l.uneven.Reserve(seats)
	}
}

func (l *stringLane[O]) move(b *batch.Batch, from int, places []kernel.Place) {
	if src := kernel.StringsOf[O](&b.Columns[l.column], from); l.even != nil {
		l.even.Move(places, [2]kernel.Buffers{l.dst[1]}, [2][]byte{src.Data[src.Offsets[0]:]})
	} else {
		l.uneven.Move(places, [2]kernel.Buffers(l.dst), src)
	}
}

func (l *stringLane[O]) drain(seat, rows int) {
	if l.even == nil {
		l.uneven.Drain(seat, rows, [2]kernel.Buffers(l.dst))
		return
	}
	l.even.Drain(seat, rows, [2]kernel.Buffers{l.dst[1]})
	offsets, length := mem.View[O](l.dst[0][seat])[:rows], O(l.length)
	for row := range offsets {
		offsets[row] = O(row) * length
	}
}
