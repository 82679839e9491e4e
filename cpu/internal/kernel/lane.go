package kernel

import (
	"encoding/binary"
	"math/bits"

	"github.com/cleave-go/cleave/internal/mem"
)

// Buffers has one column's buffer in each seat. Each starts on a cache line.
type Buffers = [][]byte

// chunks is where a lane gathers each seat's next cache lines. They stay in the cache from call to call, and go out
// whole by streaming stores, which need not read the lines that they fill.
type chunks struct {
	stride int // an odd number of cache lines, so that seats that fill in step use all the sets of a cache
	memory []byte
}

func newChunks(size int) chunks { return chunks{stride: size | cacheLine} }

// Reserve makes room for so many seats.
func (c *chunks) Reserve(seats int) {
	if size := seats * c.stride; size > len(c.memory) {
		grown := Aligned(make([]byte, size+cacheLine))[:size]
		copy(grown, c.memory)
		c.memory = grown
	}
}

func (c *chunks) of(seat int) []byte { return c.memory[seat*c.stride:][:c.stride] }

// Fence waits for this thread's streaming stores, so that others see them.
func (s *Set) Fence() {
	if s.fence != nil {
		s.fence()
	}
}

// A Lane moves the values of one column to their places, or of two columns of one width, which then lie side by side
// in its chunks.
type Lane struct {
	chunks
	set            *Set
	width, columns int
	chunkRows      int
	kernel         laneFunc // nil if the values go straight to their places
}

// Pairs reports whether a lane can take two columns of a width.
func Pairs(width int) bool { return width == 4 || width == 8 || width == 16 }

// NewLane returns a lane with chunks of so many bytes for each column: a power of two from a cache line up, or 0
// for a lane that stores each value directly.
func (s *Set) NewLane(width, columns, chunk int) *Lane {
	l := &Lane{set: s, width: width, columns: columns}
	if chunk > 0 && width < len(s.lane) && s.lane[width][0] != nil {
		l.chunks, l.chunkRows = newChunks(columns*chunk), chunk/width
		l.kernel = s.lane[width][columns-1]
	}
	return l
}

// Move takes value i of each source to places[i]. The places of a seat are its next rows, in order.
func (l *Lane) Move(places []Place, dst [2]Buffers, src [2][]byte) {
	if len(places) == 0 {
		return
	}
	if l.kernel != nil {
		var from [2]*byte
		for k := range l.columns {
			from[k] = &src[k][:len(places)*l.width][0]
		}
		l.kernel(mem.View[uint64](places), dst, from, l.memory, l.stride, l.chunkRows-1)
		return
	}
	for k := range l.columns {
		l.moveDirectly(places, dst[k], src[k][:len(places)*l.width])
	}
}

func (l *Lane) moveDirectly(places []Place, dst Buffers, src []byte) {
	if n := l.set.whole(len(places) - lookAhead); n > 0 && l.width < len(l.set.directLane) && l.set.directLane[l.width] != nil {
		l.set.directLane[l.width](mem.View[uint64](places[:n]), dst, [1]*byte{&src[0]})
		places, src = places[n:], src[n*l.width:]
	}
	switch l.width {
	case 1:
		placeValues[uint8](places, dst, src)
	case 2:
		placeValues[uint16](places, dst, src)
	case 4:
		placeValues[uint32](places, dst, src)
	case 8:
		placeValues[uint64](places, dst, src)
	case 16:
		placeValues[[2]uint64](places, dst, src)
	default:
		for i, p := range places {
			copy(dst[p.Seat()][p.Row()*l.width:][:l.width], src[i*l.width:])
		}
	}
}

func placeValues[T any](places []Place, dst Buffers, src []byte) {
	for i, value := range mem.View[T](src)[:len(places)] {
		mem.View[T](dst[places[i].Seat()])[places[i].Row()] = value
	}
}

// Drain completes the buffers of a seat that has had so many rows.
func (l *Lane) Drain(seat, rows int, dst [2]Buffers) {
	if l.kernel == nil {
		return
	}
	chunk, from, to := l.of(seat), (rows&-l.chunkRows)*l.width, rows*l.width
	first := dst[0][seat][from:to]
	if l.columns == 1 {
		copy(first, chunk)
		return
	}
	switch second := dst[1][seat][from:to]; l.width {
	case 4:
		unzip[uint32](first, second, chunk)
	case 8:
		unzip[uint64](first, second, chunk)
	default:
		unzip[[2]uint64](first, second, chunk)
	}
}

func unzip[T any](first, second, pairs []byte) {
	a, b := mem.View[T](first), mem.View[T](second)
	for i, pair := range mem.View[[2]T](pairs)[:len(a)] {
		a[i], b[i] = pair[0], pair[1]
	}
}

// FlipBits flips the bit at places[i] wherever bit from+i of src differs from background, which is all zeros or all
// ones. Nulls are usually few, so this costs less than moving every bit.
func FlipBits(places []Place, dst Buffers, src []byte, from int, background uint64) {
	for i := 0; i < len(places); i += 64 {
		some := places[i:min(i+64, len(places))]
		word := BitsAt(src, from+i, len(some)) ^ background>>(64-len(some))
		for ; word != 0; word &= word - 1 {
			p := some[bits.TrailingZeros64(word)]
			dst[p.Seat()][p.Row()>>3] ^= 1 << (p.Row() & 7)
		}
	}
}

// BitsAt returns 1 to 64 bits of a bitmap.
func BitsAt(bitmap []byte, from, n int) uint64 {
	window, shift := bitmap[from>>3:], uint(from&7)
	if len(window) < 9 {
		var padded [9]byte
		copy(padded[:], window)
		window = padded[:]
	}
	return (binary.LittleEndian.Uint64(window)>>shift | uint64(window[8])<<(64-shift)) & (^uint64(0) >> (64 - n))
}
