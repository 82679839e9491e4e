package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
)

func TestSearchAmongBoundsOfAnySpread(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for name, draw := range map[string]func() uint64{
		"even":        random.Uint64,
		"logarithmic": func() uint64 { return random.Uint64() >> random.IntN(64) },
		"zipf":        rand.NewZipf(random, 1.1, 1, 1<<40).Uint64,
		"extremes":    func() uint64 { return random.Uint64N(3) - 1 },
	} {
		for _, n := range []int{0, 1, 2, 255, 3000} {
			for _, flip := range []uint64{0, math.MaxUint64} {
				ascending := make([]uint64, n)
				for i := range ascending {
					ascending[i] = draw()
				}
				slices.Sort(ascending)
				keys, bounds := around(append(slices.Clone(ascending), 0, draw())...), slices.Clone(ascending)
				for i := range bounds {
					bounds[i] ^= flip
				}
				index, ids := kernel.NewIndex(bounds, flip, 7), make([]uint32, len(keys))
				for _, s := range everySet() {
					s.Search(ids, keys, flip, index)
					for i, key := range keys {
						if want := 7 + sort.Search(n, func(b int) bool { return ascending[b] > key }); int(ids[i]) != want {
							t.Fatalf("%s, %d bounds: %#x gives %d, not %d", name, n, key, ids[i], want)
						}
					}
				}
			}
		}
	}
}
