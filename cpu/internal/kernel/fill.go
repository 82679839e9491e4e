package kernel

import "math/bits"

// Fill sets the elements whose bits are set. The bitmap is empty, or has a bit for each element and none set beyond.
// Only uint32, the type of ids and of most hashes, has assembly.
func Fill[T any](s *Set, elements []T, bitmap []uint64, value T) {
	narrow, ok := any(&elements).(*[]uint32)
	if n := s.whole(len(elements)) &^ 63; ok && n > 0 && len(bitmap) > 0 {
		s.fill32((*narrow)[:n], bitmap[:n/64], *any(&value).(*uint32))
		elements, bitmap = elements[n:], bitmap[n/64:]
	}
	for i, word := range bitmap {
		for some := elements[64*i:]; word != 0; word &= word - 1 {
			some[bits.TrailingZeros64(word)] = value
		}
	}
}
