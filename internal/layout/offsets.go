package layout

import "github.com/cleave-go/cleave/internal/mem"

// OffsetAt returns element i of some host offsets, whose width is 4 or 8.
func OffsetAt(offsets []byte, width, i int) int64 {
	if width == 4 {
		return int64(mem.View[int32](offsets)[i])
	}
	return mem.View[int64](offsets)[i]
}

// SetOffset stores what [OffsetAt] returns.
func SetOffset(offsets []byte, width, i, value int) {
	if width == 4 {
		mem.View[int32](offsets)[i] = int32(value)
	} else {
		mem.View[int64](offsets)[i] = int64(value)
	}
}

// FirstBadOffset returns the first row whose offsets fail 0 <= start <= end <= size, or -1.
func FirstBadOffset[O int32 | int64](offsets []O, size int) int {
	start := offsets[0]
	if start < 0 {
		return 0
	}
	for i, end := range offsets[1:] {
		if end < start || int64(end) > int64(size) {
			return i
		}
		start = end
	}
	return -1
}
