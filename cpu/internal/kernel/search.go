package kernel

import (
	"math"
	"math/bits"
)

// An Index finds where keys fall among sorted bounds.
//
// It cuts the span of the bounds into equal buckets, several for each bound, and notes where each bucket's bounds
// begin. A key then needs only as many halving steps as the fullest bucket does: one where the bounds are evenly
// spread, and never more than a plain binary search.
type Index struct {
	bounds []int64  // padded, so that no step leaves it
	guide  []uint32 // how many bounds lie in earlier buckets; padded, since the assembly loads 8 bytes

	flip, low, high, shift, firstStep, count, base int64
}

// maxGuideBits keeps the guide within the second-level cache.
const maxGuideBits = 16

// NewIndex indexes bounds, which ascend as unsigned numbers once they are xored with flip. Searches count from base.
func NewIndex(bounds []uint64, flip uint64, base int) *Index {
	// AVX2 compares only signed numbers, which is what flipping the sign bit as well makes of them.
	x := &Index{flip: int64(flip) ^ math.MinInt64, count: int64(len(bounds)), base: int64(base)}
	for _, bound := range bounds {
		x.bounds = append(x.bounds, int64(bound)^x.flip)
	}
	if len(bounds) > 0 {
		x.low, x.high = x.bounds[0], x.bounds[len(bounds)-1]
	}
	guideBits := min(bits.Len(uint(len(bounds)))+3, maxGuideBits)
	x.shift = int64(max(bits.Len64(uint64(x.high-x.low))-guideBits, 0))

	x.guide = make([]uint32, x.bucket(x.high)+2)
	for _, bound := range x.bounds {
		x.guide[x.bucket(bound)+1]++
	}
	fullest := uint32(1)
	for i := 1; i < len(x.guide); i++ {
		fullest = max(fullest, x.guide[i])
		x.guide[i] += x.guide[i-1]
	}
	x.firstStep = 1 << (bits.Len32(fullest) - 1)
	for range 2 * x.firstStep {
		x.bounds = append(x.bounds, math.MaxInt64)
	}
	return x
}

func (x *Index) bucket(key int64) uint64 {
	return uint64(min(max(key, x.low), x.high)-x.low) >> (x.shift & 63)
}

// Search sets ids[i] to the index's base plus the number of bounds that do not come after keys[i] ^ bias.
func (s *Set) Search(ids []uint32, keys []uint64, bias uint64, x *Index) {
	ids = ids[:len(keys)]
	flip := x.flip ^ int64(bias)
	n := s.whole(len(keys))
	if n > 0 {
		s.search(ids[:n], keys, x.bounds, x.guide, [7]int64{flip, x.low, x.high, x.shift, x.firstStep, x.count, x.base})
	}
	for i := n; i < len(keys); i++ {
		key := int64(keys[i]) ^ flip
		at := int64(x.guide[x.bucket(key)])
		for step := x.firstStep; step > 0; step >>= 1 {
			var passed int64 // a value, not a branch, which would be mispredicted half the time
			if x.bounds[at+step-1] <= key {
				passed = 1
			}
			at += step & -passed
		}
		ids[i] = uint32(min(at, x.count) + x.base) // the greatest key passes the padding too
	}
}
