package reshape

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

func randomValues(n, limit int) []int64 {
	random, values := rand.New(rand.NewPCG(uint64(n), uint64(limit))), make([]int64, n)
	for i := range values {
		values[i] = random.Int64N(int64(limit) + 1)
	}
	return values
}

// nonzero returns a vector that says which of some values are not 0.
func (m vectors) nonzero(values []int64) Ints {
	return m.tableOf(len(values), func(i int) int { return int(min(values[i], 1)) })
}

func TestRank(t *testing.T) {
	m := vectors{NewHost(t.Context(), memory.DefaultAllocator, 1)}
	for _, limit := range []int{0, 1, 63, 64, 255, 256, 5000, 1 << 16, 1 << 24, 1<<31 - 2} {
		for _, n := range []int{1, 2, 300} {
			values := append(slices.Repeat(randomValues(n, limit), 2), int64(limit), 0)
			want := slices.Compact(slices.Sorted(slices.Values(values)))
			ranks := Temporary(m, len(values), wordWidth)
			distinct := m.Rank(ranks, Uploaded(m, values), m.nonzero(values), limit)
			if got := load(make([]int64, distinct.Len), distinct, 0); !slices.Equal(got, want[1:]) {
				t.Fatalf("up to %d: the distinct values are %v, not %v", limit, got, want[1:])
			}
			for i, rank := range wordsOf(ranks) {
				if want[rank] != values[i] {
					t.Fatalf("up to %d: %d has the rank of %d", limit, values[i], want[rank])
				}
			}
		}
	}
}

func BenchmarkRank(b *testing.B) {
	m := vectors{NewHost(b.Context(), memory.DefaultAllocator, 1)}
	for _, limit := range []int{100, 50_000, 1_000_000, 16_000_000} {
		b.Run(fmt.Sprint("4096 of ", limit), func(b *testing.B) {
			values, ranks := Uploaded(m, randomValues(4096, limit)), Temporary(m, 4096, wordWidth)
			for b.Loop() {
				m.Rank(ranks, values, Constant(1, 4096), limit)
			}
		})
	}
}
