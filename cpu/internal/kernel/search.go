package kernel

import (
	"math"
	"math/bits"
	"slices"
)

// An Index finds where keys fall among sorted bounds.
//
// It cuts the span of the bounds into buckets, several for each bound, and notes where each bucket's bounds begin. A
// key then needs only as many halving steps as the fullest bucket does: one where the bounds are evenly spread, and
// never more than a plain binary search. The buckets are equal or, if that is better, grow from the lowest bound up.
type Index struct {
	bounds []int64  // padded, so that no step leaves it
	guide  []uint32 // how many bounds lie in earlier buckets
	ids    []uint32 // if repeated bounds were left out, the result for each count of the others

	search searchParameters
}

// searchParameters are what a search needs besides the arrays.
//
// A key's distance from low, shifted right by narrow, is made a double by adding 2^52. With a lift of 0 its bits grow
// as the distance does; taking off 2^52-1 makes them grow as its logarithm. Less origin and shifted, they are its bucket.
type searchParameters struct {
	flip, low, high, narrow, lift, origin, shift, firstStep, count, base int64
}

const (
	// maxGuideBits keeps the guide within the second-level cache.
	maxGuideBits = 16
	twoTo52      = 0x433 << 52
)

// NewIndex indexes bounds, which ascend as unsigned numbers once they are xored with flip. Searches count from base.
func NewIndex(bounds []uint64, flip uint64, base int) *Index {
	// AVX2 compares only signed numbers, which is what flipping the sign bit as well makes of them.
	signedFlip, all := int64(flip)^math.MinInt64, make([]int64, len(bounds))
	ids := []uint32{uint32(base)}
	for i, bound := range bounds {
		all[i] = int64(bound) ^ signedFlip
		if i+1 == len(bounds) || bounds[i+1] != bound {
			ids = append(ids, uint32(base+i+1))
		}
	}
	x := bestIndex(all)
	x.search.base = int64(base)
	if len(ids) <= len(all) {
		// Looking the ids up costs less than one step.
		if distinct := bestIndex(slices.Compact(all)); distinct.search.firstStep < x.search.firstStep {
			x, distinct.ids = distinct, ids
		}
	}
	x.search.flip = signedFlip
	return x
}

// bestIndex takes the smallest guide that needs the fewest steps. A finer one pays where keys come in clusters, as
// text does: most of its buckets are then empty, and take no room in the cache.
func bestIndex(bounds []int64) (best *Index) {
	least := min(bits.Len(uint(len(bounds)))+3, maxGuideBits)
	for guideBits := least; guideBits <= min(least+2, maxGuideBits); guideBits++ {
		for _, lift := range []float64{0, 1<<52 - 1} {
			if x := newIndex(bounds, guideBits, lift); best == nil || x.search.firstStep < best.search.firstStep {
				best = x
			}
			if best.search.firstStep == 1 {
				return best
			}
		}
	}
	return best
}

func newIndex(bounds []int64, guideBits int, lift float64) *Index {
	x := &Index{search: searchParameters{
		count: int64(len(bounds)), lift: int64(math.Float64bits(lift)), origin: int64(math.Float64bits(1<<52 - lift)),
	}}
	p := &x.search
	if len(bounds) > 0 {
		p.low, p.high = bounds[0], bounds[len(bounds)-1]
	}
	p.narrow = int64(max(bits.Len64(uint64(p.high-p.low))-52, 0))
	p.shift = int64(max(bits.Len64(p.bucket(p.high))-guideBits, 0))

	x.guide = make([]uint32, p.bucket(p.high)+2)
	for _, bound := range bounds {
		x.guide[p.bucket(bound)+1]++
	}
	fullest := uint32(1)
	for i := 1; i < len(x.guide); i++ {
		fullest = max(fullest, x.guide[i])
		x.guide[i] += x.guide[i-1]
	}
	p.firstStep = 1 << (bits.Len32(fullest) - 1)
	x.bounds = slices.Concat(bounds, slices.Repeat([]int64{math.MaxInt64}, 2*int(p.firstStep)))
	return x
}

func (p *searchParameters) bucket(key int64) uint64 {
	distance := uint64(min(max(key, p.low), p.high)-p.low) >> (p.narrow & 63)
	if p.lift == 0 {
		return distance >> (p.shift & 63)
	}
	double := math.Float64frombits(twoTo52|distance) - math.Float64frombits(uint64(p.lift))
	return (math.Float64bits(double) - uint64(p.origin)) >> (p.shift & 63)
}

// Search sets ids[i] to the index's base plus the number of bounds that do not come after keys[i] ^ bias.
func (s *Set) Search(ids []uint32, keys []uint64, bias uint64, x *Index) {
	ids = ids[:len(keys)]
	p := x.search
	p.flip ^= int64(bias)
	n := s.whole(len(keys))
	if n > 0 {
		s.search(ids[:n], keys, x.bounds, x.guide,
			[10]int64{p.flip, p.low, p.high, p.narrow, p.lift, p.origin, p.shift, p.firstStep, p.count, p.base})
	}
	for i := n; i < len(keys); i++ {
		key := int64(keys[i]) ^ p.flip
		at := int64(x.guide[p.bucket(key)])
		for step := p.firstStep; step > 0; step >>= 1 {
			var passed int64 // a value, not a branch, which would be mispredicted half the time
			if x.bounds[at+step-1] <= key {
				passed = 1
			}
			at += step & -passed
		}
		ids[i] = uint32(min(at, p.count) + p.base) // the greatest key passes the padding too
	}
	if x.ids != nil {
		for i, count := range ids {
			ids[i] = x.ids[count]
		}
	}
}
