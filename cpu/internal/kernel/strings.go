package kernel

import (
	"encoding/binary"
	"unsafe"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// Strings is a column of byte strings: string i is Data[Offsets[i]:Offsets[i+1]].
type Strings[O Offset] struct {
	Offsets []O
	Data    []byte
}

// StringsOf views a host column that has offsets, from a row on.
func StringsOf[O Offset](c *batch.Column, from int) Strings[O] {
	return Strings[O]{Offsets: mem.View[O](batch.Bytes(c.Offsets))[c.Offset+from:], Data: batch.Bytes(c.Values)}
}

// Measure adds the length of string i to sizes[ids[i]]. It returns what [layout.FirstBadOffset] would; unless that is -1, the
// sizes mean nothing.
func Measure[O Offset](s *Set, sizes []int, ids []uint32, src Strings[O]) int {
	offsets := src.Offsets[:len(ids)+1]
	n, signs := s.whole(len(ids)), int(offsets[0])
	if n > 0 {
		signs = s.measure[unsafe.Sizeof(offsets[0])](sizes, ids[:n], mem.View[byte](offsets))
	}
	for i := n; i < len(ids); i++ {
		length := int(offsets[i+1]) - int(offsets[i])
		sizes[ids[i]] += length
		signs |= length | int(offsets[i+1])
	}
	if signs < 0 || int(offsets[len(ids)]) > len(src.Data) {
		return layout.FirstBadOffset(offsets, len(src.Data))
	}
	return -1
}

// A Cursor is where a partition's next string goes.
type Cursor[O Offset] struct{ Byte, Row O }

// shortMean is the mean length up to which few strings need a second move of 32 bytes, and so a mispredicted branch.
// On Zen 5, moves of 64 bytes make the text workload 6% slower, and lineitem 4% faster.
const shortMean = 22

// MoveStrings puts string i of src, which [Measure] has passed, in dst at cursors[ids[i]], and advances that. It may
// leave anything in the bytes from a partition's cursor up to its limit.
func MoveStrings[O Offset](s *Set, dst, src Strings[O], ids []uint32, cursors []Cursor[O], limit []int) {
	offsets := src.Offsets[:len(ids)+1]
	n := wholeStrings(s, offsets, src.Data, wideOverread)
	if n > 0 {
		moves := s.moveBytes[unsafe.Sizeof(offsets[0])]
		move := moves[0]
		if int(offsets[n]-offsets[0]) > shortMean*n {
			move = moves[1]
		}
		move(
			dst.Data, mem.View[byte](dst.Offsets), src.Data, mem.View[byte](offsets),
			ids[:n], mem.View[byte](cursors), limit)
	}
	for i := n; i < len(ids); i++ {
		at := &cursors[ids[i]]
		dst.Offsets[at.Row] = at.Byte
		*at = Cursor[O]{at.Byte + O(copy(dst.Data[at.Byte:], src.Data[offsets[i]:offsets[i+1]])), at.Row + 1}
	}
}

// Step sets dst to start, start+step and so on, and reports whether src has the same plus shift.
func Step[O Offset](dst, src []O, start, shift, step O) bool {
	var differences O
	for i, offset := range src[:len(dst)] {
		dst[i], differences = start, differences|(offset-shift^start)
		start += step
	}
	return differences == 0
}

// Scatters reports whether strings that all have a length move faster as values of that width.
func Scatters(length int) bool { return length <= 32 && length&(length-1) == 0 }

// CopyViews sets dst to the strings of the views at some places. The views are sources[0], which must have those
// places, and their buffers follow. It gives up if a view points outside its buffer, or if dst is too small.
// It may leave anything in dst.Data after the strings.
func (s *Set) CopyViews(dst Strings[int32], places []uint64, sources [][]byte) (ok bool) {
	offsets := dst.Offsets[:len(places)+1]
	offsets[0] = 0
	for i := 0; i < len(places); i++ {
		if s.copyViews != nil && len(dst.Data) >= overread {
			i += s.copyViews(dst.Data, offsets[i:], places[i:], sources)
		}
		if i == len(places) {
			break
		}
		// The assembly leaves a view that is bad, or too near the end of a buffer to be copied in whole vectors.
		// A branch on whether the string lies within its view would often be mispredicted.
		view, room := sources[0][16*places[i]:][:16], dst.Data[offsets[i]:]
		size, reference := uint64(binary.LittleEndian.Uint32(view)), binary.LittleEndian.Uint64(view[8:])
		long := uint64(int64(layout.MaxInline-size) >> 63)
		source, start := (reference&0xFFFFFFFF+1)&long, reference>>32&long|(16*places[i]+4)&^long
		if source >= uint64(len(sources)) || reference&long>>63 != 0 ||
			start+size > uint64(len(sources[source])) || size > uint64(len(room)) {
			return false
		}
		offsets[i+1] = offsets[i] + int32(copy(room, sources[source][start:][:size]))
	}
	return true
}
