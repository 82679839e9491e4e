package routing

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"
)

func TestALookupFindsItsKeysAndNoOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(0, 0))
	for _, n := range []int{1, 2, 3, 100, MaxHotKeys} {
		for name, hashOf := range map[string]func(i int) uint32{
			"random":      func(int) uint32 { return random.Uint32() },
			"consecutive": func(i int) uint32 { return uint32(i) },
			"high bits":   func(i int) uint32 { return bits.Reverse32(uint32(i + 1)) },
		} {
			const cold = math.MaxUint32
			keys, want := make([]HotKey, n), map[uint32]uint32{0: cold, 1 << 31: cold, math.MaxUint32: cold}
			for i := range keys {
				keys[i] = HotKey{hashOf(i), []uint32{uint32(i)}}
				want[keys[i].Hash] = uint32(i)
			}
			l := newLookup(keys)
			for hash, bucket := range want {
				if got := l.Deal(hash, cold, random.Uint64()); got != bucket || len(l.Cells) > 1<<22 {
					t.Fatalf("%d %s keys in %d cells: %#x gets %d, not %d", n, name, len(l.Cells), hash, got, bucket)
				}
			}
		}
	}
}
