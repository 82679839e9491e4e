package kernel

import (
	"unsafe"

	"github.com/cleave-go/cleave/internal/mem"
)

// A StringLane appends strings to their seats. Its two buffers are the offsets and the bytes. It leaves a seat's last
// offset to the caller.
type StringLane[O Offset] struct {
	chunks
	set       *Set
	chunkRows int   // of offsets, which come first
	chunkSize int   // of bytes
	cursors   []int // the bytes that each seat has had
}

// stringSteps are the bytes that the assembly can copy at a time. A chunk has room for one step past its end.
var stringSteps = [3]int{16, 32, wideOverread}

// NewStringLane returns a lane with chunks of so many bytes, for offsets and for strings. Each is a power of two
// from a cache line up, or both are 0 for a lane that stores each string directly.
func NewStringLane[O Offset](s *Set, offsetsChunk, bytesChunk int) *StringLane[O] {
	l := &StringLane[O]{set: s}
	if bytesChunk > 0 && s.lanes > 0 {
		l.chunks = newChunks(offsetsChunk + bytesChunk + wideOverread)
		l.chunkRows, l.chunkSize = offsetsChunk/int(unsafe.Sizeof(O(0))), bytesChunk
	}
	return l
}

// Reserve makes room for so many seats.
func (l *StringLane[O]) Reserve(seats int) {
	l.chunks.Reserve(seats)
	l.cursors = append(l.cursors, make([]int, seats-len(l.cursors))...)
}

func (l *StringLane[O]) chunksOf(seat int) (offsets []O, bytes []byte) {
	both := mem.View[O](l.of(seat))
	return both[:l.chunkRows], mem.View[byte](both[l.chunkRows:])[:l.chunkSize]
}

// Move takes string i, whose offsets are sound, to places[i]. The places of a seat are its next rows, in order.
func (l *StringLane[O]) Move(places []Place, dst [2]Buffers, src Strings[O]) {
	offsets := src.Offsets[:len(places)+1]
	if l.chunkSize == 0 {
		for i, p := range places {
			at := &l.cursors[p.Seat()]
			mem.View[O](dst[0][p.Seat()])[p.Row()] = O(*at)
			*at += copy(dst[1][p.Seat()][*at:], src.Data[offsets[i]:offsets[i+1]])
		}
		return
	}
	n := wholeStrings(l.set, offsets, src.Data, wideOverread)
	if width := int(unsafe.Sizeof(O(0))); n > 0 {
		step := 0 // the first that is half as much again as the mean length, so that few strings need two
		for step+1 < len(stringSteps) && 3*int(offsets[n]-offsets[0]) > 2*stringSteps[step]*n {
			step++
		}
		l.set.stringLane[width][step](mem.View[uint64](places[:n]), dst, mem.View[byte](offsets), src.Data,
			l.memory[l.chunkRows*width:], l.cursors, l.stride, l.chunkSize-1, -l.chunkRows)
	}
	for i := n; i < len(places); i++ {
		l.append(places[i], dst, src.Data[offsets[i]:offsets[i+1]])
	}
}

func (l *StringLane[O]) append(p Place, dst [2]Buffers, value []byte) {
	seat, row := p.Seat(), p.Row()
	offsets, chunk := l.chunksOf(seat)
	at, end := l.cursors[seat], l.cursors[seat]+len(value)
	l.cursors[seat], offsets[row&(l.chunkRows-1)] = end, O(at)
	if (row+1)&(l.chunkRows-1) == 0 {
		copy(mem.View[O](dst[0][seat])[row&-l.chunkRows:], offsets)
	}
	held, bytes := at&(l.chunkSize-1), dst[1][seat]
	if held+len(value) < l.chunkSize {
		copy(chunk[held:], value)
		return
	}
	copy(bytes[at-held:], chunk[:held])
	copy(bytes[at:end], value)
	copy(chunk, bytes[end&-l.chunkSize:end])
}

// Drain completes the buffers of a seat that has had so many rows, and readies it for another piece.
func (l *StringLane[O]) Drain(seat, rows int, dst [2]Buffers) {
	offsets, chunk := l.chunksOf(seat)
	if end := l.cursors[seat]; l.chunkSize > 0 {
		copy(mem.View[O](dst[0][seat])[rows&-l.chunkRows:rows], offsets)
		copy(dst[1][seat][end&-l.chunkSize:end], chunk)
	}
	l.cursors[seat] = 0
}

// Resume takes over a seat whose buffers have so many rows and bytes already.
func (l *StringLane[O]) Resume(seat, rows, bytes int, dst [2]Buffers) {
	offsets, chunk := l.chunksOf(seat)
	copy(offsets, mem.View[O](dst[0][seat])[rows&-l.chunkRows:rows])
	copy(chunk, dst[1][seat][bytes&-l.chunkSize:bytes])
	l.cursors[seat] = bytes
}
