package kernel

import (
	"math"
	"math/bits"
)

// Scale sets ids[i] to the high half of hashes[i] * n.
func (s *Set) Scale(ids, hashes []uint32, n uint32) {
	hashes = hashes[:len(ids)]
	whole := s.whole(len(ids))
	if whole > 0 {
		s.scale(ids[:whole], hashes, n)
	}
	for i := whole; i < len(ids); i++ {
		ids[i], _ = bits.Mul32(hashes[i], n)
	}
}

// A Modulus takes remainders without dividing. For h below 2^32, the high half of h * floor((2^32-1) / n) is the
// quotient or one less, so one subtraction puts the remainder right. The same holds for 64 bits.
type Modulus struct {
	// Keep and then Flip are anded and xored into each hash.
	Keep, Flip uint32

	n, reciprocal uint32
	excess, wrap  uint32 // what to take off the remainder, and to add if that makes it negative
}

// NewModulus returns the modulus n, for unsigned hashes.
func NewModulus(n uint32) Modulus {
	return Modulus{Keep: math.MaxUint32, n: n, reciprocal: math.MaxUint32 / n}
}

// Signed returns the modulus for hashes that are int32s, which is at most 2^31. It adds 2^31 to each, and takes that
// off the remainder again.
func (m Modulus) Signed() Modulus {
	m.Flip, m.excess, m.wrap = 1<<31, 1<<31%m.n, m.n
	return m
}

// Modulo sets ids[i] to the remainder of hashes[i].
func (s *Set) Modulo(ids, hashes []uint32, m Modulus) {
	hashes = hashes[:len(ids)]
	whole := s.whole(len(ids))
	if whole > 0 {
		s.modulo(ids[:whole], hashes, m.Keep, m.Flip, m.n, m.reciprocal, m.excess, m.wrap)
	}
	for i := whole; i < len(ids); i++ {
		h := hashes[i]&m.Keep ^ m.Flip
		quotient, _ := bits.Mul32(h, m.reciprocal)
		r := h - quotient*m.n
		r = min(r, r-m.n) - m.excess
		ids[i] = min(r, r+m.wrap)
	}
}

// Modulo64 sets ids[i] to hashes[i] mod n.
func (s *Set) Modulo64(ids []uint32, hashes []uint64, n uint32) {
	hashes = hashes[:len(ids)]
	whole, modulus, reciprocal := s.whole(len(ids)), uint64(n), math.MaxUint64/uint64(n)
	if whole > 0 {
		s.modulo64(ids[:whole], hashes, modulus, reciprocal)
	}
	for i := whole; i < len(ids); i++ {
		quotient, _ := bits.Mul64(hashes[i], reciprocal)
		r := hashes[i] - quotient*modulus
		ids[i] = uint32(min(r, r-modulus))
	}
}

// FloorDivide divides int64s by a divisor from 2 to 2^63, rounding down.
func (s *Set) FloorDivide(quotients, words []uint64, divisor uint64) {
	words = words[:len(quotients)]
	whole := s.whole(len(words))
	reciprocal, shift := reciprocalOf(divisor)
	if whole > 0 {
		s.floorDivide(quotients[:whole], words, reciprocal, shift)
	}
	for i := whole; i < len(words); i++ {
		sign := uint64(int64(words[i]) >> 63) // floor(v / d) is ^(^v / d) for a negative v
		high, _ := bits.Mul64(words[i]^sign, reciprocal)
		quotients[i] = high>>shift ^ sign
	}
}

// reciprocalOf returns one that has a bit more than any magnitude, which makes quotients exact (Granlund and Montgomery, 1994).
func reciprocalOf(divisor uint64) (reciprocal uint64, shift int) {
	shift = (bits.Len64(divisor-1) - 1) & 63
	reciprocal, _ = bits.Div64(1<<shift, divisor-1, divisor)
	return reciprocal, shift
}
