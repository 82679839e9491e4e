package distinct

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
)

const blocks, blockRows = 12, 500

// onEachPath gives test the same random numbers with and without assembly.
func onEachPath(test func(*kernel.Set, *rand.Rand)) {
	for _, kernels := range []*kernel.Set{{}, kernel.AVX2(), kernel.AVX512()} {
		if kernels != nil {
			test(kernels, rand.New(rand.NewPCG(1, 2)))
		}
	}
}

// A model numbers values with a map.
type model[T comparable] map[T]uint32

func (m model[T]) number(value T) uint32 {
	if _, met := m[value]; !met {
		m[value] = uint32(len(m))
	}
	return m[value]
}

func (m model[T]) check(t *testing.T, got []uint32, values []T) {
	t.Helper()
	for i, value := range values {
		if want := m.number(value); got[i] != want {
			t.Fatalf("row %d, %v, has the number %d, want %d", i, value, got[i], want)
		}
	}
}

func draw[T any](value func() T) []T {
	values := make([]T, blockRows)
	for i := range values {
		values[i] = value()
	}
	return values
}

// The words spread out block by block, so that they leave the window, and around the point at which an int64 wraps.
func TestQuotients(t *testing.T) {
	var w Words
	onEachPath(func(kernels *kernel.Set, r *rand.Rand) {
		for _, divisor := range []int64{2, 3, 7, 1024, 86_400e9, math.MaxInt64} {
			for _, middle := range []int64{0, 1 << 60, math.MinInt64} {
				want, got := model[int64]{}, make([]uint32, blockRows)
				w.Reset(kernels, blocks*blockRows, model[uint64]{}.number)
				for block := range blocks {
					words := draw(func() uint64 { return uint64(middle + divisor*(r.Int64N(4<<block)-2<<block) - r.Int64N(2)) })
					var quotients []int64
					for _, word := range words {
						quotients = append(quotients, int64(word)/divisor+int64(word)%divisor>>63)
					}
					w.NumberQuotients(got, words, uint64(divisor), make([]uint64, blockRows))
					want.check(t, got, quotients)
				}
			}
		}
	})
}

func TestPairsOutgrowTheirGrid(t *testing.T) {
	var p Pairs
	onEachPath(func(kernels *kernel.Set, r *rand.Rand) {
		want := model[[2]uint32]{}
		p.Reset(kernels, blocks*blockRows)
		for block := range blocks {
			firstCount, secondCount := 1+block*block, 1<<block
			pairs := draw(func() [2]uint32 { return [2]uint32{r.Uint32N(uint32(firstCount)), r.Uint32N(uint32(secondCount))} })
			var numbers, seconds []uint32
			for _, pair := range pairs {
				numbers, seconds = append(numbers, pair[0]), append(seconds, pair[1])
			}
			p.Number(numbers, seconds, firstCount, secondCount)
			want.check(t, numbers, pairs)
		}
		for pair, number := range want {
			if first, second := p.Pair(number); [2]uint32{first, second} != pair {
				t.Fatalf("number %d is of %d and %d, want %v", number, first, second, pair)
			}
		}
	})
}

func TestStringsOfAnySize(t *testing.T) {
	var s Strings
	onEachPath(func(kernels *kernel.Set, r *rand.Rand) {
		for _, most := range []int{0, 5, 32, 33} {
			want, got := model[string]{}, make([]uint32, blockRows)
			s.Reset(kernels, blocks*blockRows)
			for block := range blocks {
				values := draw(func() string {
					return strings.Repeat("\x00", r.IntN(1+3*block)) + "\x00\x01"[:r.IntN(3)] + strings.Repeat("\x00", r.IntN(1+3*block))
				})
				data, offsets := slices.Clip([]byte(strings.Join(values, ""))), []int32{0}
				for i, value := range values {
					if offsets = append(offsets, offsets[i]+int32(len(value))); most > 0 {
						values[i] = value[:min(len(value), most)]
					}
				}
				s.Number(got, offsets, data, most)
				want.check(t, got, values)
			}
			for value, number := range want {
				if got := string(s.String(number)); got != value {
					t.Fatalf("number %d is of %q, want %q", number, got, value)
				}
			}
		}
	})
}
