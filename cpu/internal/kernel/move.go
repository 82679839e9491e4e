package kernel

import (
	"unsafe"

	"github.com/cleave-go/cleave/batch"
)

// Count adds the ids, each below len(counts), to counts.
func (s *Set) Count(counts, ids []uint32) {
	n := s.whole(len(ids))
	if n > 0 {
		s.count(counts, ids[:n])
	}
	for _, id := range ids[n:] {
		counts[id]++
	}
}

// Rank gives each row in turn the next position of its partition, and advances that. positions may be ids itself.
func (s *Set) Rank(positions, ids, next []uint32) {
	positions = positions[:len(ids)]
	n := s.whole(len(ids))
	if n > 0 {
		s.rank(positions, ids[:n], next)
	}
	for i := n; i < len(ids); i++ {
		id := ids[i]
		positions[i] = next[id]
		next[id]++
	}
}

// Scatter copies value i of src to value positions[i] of dst, which must be long enough. Values have width bytes.
func (s *Set) Scatter(dst, src []byte, positions []uint32, width int) {
	src = src[:len(positions)*width]
	if n := s.whole(len(positions)); n > 0 && width < len(s.scatter) && s.scatter[width] != nil {
		s.scatter[width](dst, src, positions[:n])
		src, positions = src[n*width:], positions[n:]
	}
	switch width {
	case 1:
		scatterValues[uint8](dst, src, positions)
	case 2:
		scatterValues[uint16](dst, src, positions)
	case 4:
		scatterValues[uint32](dst, src, positions)
	case 8:
		scatterValues[uint64](dst, src, positions)
	case 16:
		scatterValues[[2]uint64](dst, src, positions)
	default:
		for i, position := range positions {
			copy(dst[int(position)*width:][:width], src[i*width:])
		}
	}
}

func scatterValues[T any](dst, src []byte, positions []uint32) {
	to, from := batch.View[T](dst), batch.View[T](src)[:len(positions)]
	for i, position := range positions {
		to[position] = from[i]
	}
}

// Strings is a column of byte strings: string i is Data[Offsets[i]:Offsets[i+1]].
type Strings[O Offset] struct {
	Offsets []O
	Data    []byte
}

// Measure adds the length of string i to sizes[ids[i]]. It returns what [FirstBadOffset] would, and stops there.
func Measure[O Offset](sizes []int, ids []uint32, src Strings[O]) int {
	start, ends := src.Offsets[0], src.Offsets[1:][:len(ids)]
	if start < 0 {
		return 0
	}
	for i, end := range ends {
		if end < start || int64(end) > int64(len(src.Data)) {
			return i
		}
		sizes[ids[i]] += int(end - start)
		start = end
	}
	return -1
}

// MoveStrings appends string i of src, which [Measure] has passed, to its partition's bytes in dst.Data at
// next[ids[i]], and stores where it starts in dst.Offsets[positions[i]]. It may leave anything in the bytes from a
// partition's next up to its limit.
func MoveStrings[O Offset](s *Set, dst, src Strings[O], ids, positions []uint32, next, limit []int) {
	offsets, positions := src.Offsets[:len(ids)+1], positions[:len(ids)]
	n := wholeStrings(s, offsets, src.Data)
	if n > 0 {
		s.moveBytes[unsafe.Sizeof(offsets[0])](
			dst.Data, batch.View[byte](dst.Offsets), src.Data, batch.View[byte](offsets), ids[:n], positions, next, limit)
	}
	for i := n; i < len(ids); i++ {
		at := &next[ids[i]]
		dst.Offsets[positions[i]] = O(*at)
		*at += copy(dst.Data[*at:], src.Data[offsets[i]:offsets[i+1]])
	}
}
