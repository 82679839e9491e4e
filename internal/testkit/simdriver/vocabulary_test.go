package simdriver_test

import (
	_ "embed"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

//go:embed testdata/vocabulary.ptx
var vocabularyPTX string

// TestVocabulary also runs on a GPU, where it shows that these definitions are CUDA's.
func TestVocabulary(t *testing.T) {
	const threads = 96
	random := rand.New(rand.NewPCG(1, 2))
	in := make([]uint32, threads)
	for i := 4; i < threads; i++ { // the first few stay zero
		in[i] = random.Uint32()
	}
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		size := len(define(in, 0)) * threads
		args := struct{ in, out cuda.DevicePtr }{r.Upload(in), r.Alloc(4 * size)}
		kernel := rig.Kernel[struct{ in, out cuda.DevicePtr }](r, vocabularyPTX, "vocabulary")
		r.Check(kernel.Launch(r.Stream, rig.Linear(1, threads), &args))
		out := r.Download(args.out, size)
		for thread := range threads {
			for row, word := range define(in, thread) {
				if got := out[row*threads+thread]; got != word.want {
					t.Errorf("%s in thread %d: got %#x, want %#x", word.name, thread, got, word.want)
				}
			}
		}
	})
}

type definition struct {
	name string
	want uint32
}

// define returns what thread t of vocabulary.cu should compute.
func define(in []uint32, t int) []definition {
	lane, first := t%32, t/32*32
	wideOf := func(t int) uint64 { return uint64(in[t^1])<<32 | uint64(in[t]) }
	x, y, wide := in[t], in[t^1], wideOf(t)
	fold := func(x uint64) uint32 { return uint32(x) + 3*uint32(x>>32) }
	ballot := func(vote func(t int) bool) (votes uint32) {
		for l := range 32 {
			votes |= choose(vote(first+l), uint32(1)<<l, 0)
		}
		return votes
	}
	var odd, sum, union uint32
	for _, x := range in {
		odd, sum, union = odd+x&1, sum+x, union|1<<(x%7)
	}
	fours := ballot(func(t int) bool { return in[t]&4 != 0 })
	high32, _ := bits.Mul32(x, y)
	high64, _ := bits.Mul64(wide, ^wide)

	return []definition{
		{"__syncthreads_count", odd},
		{"__syncthreads_or", 1},
		{"__syncthreads_and", 0},

		{"__ballot_sync", fours},
		{"__ballot_sync by halves", fours & (0xffff << (lane &^ 15))},
		{"__any_sync", choose[uint32](first == 32, 1, 0)},
		{"__all_sync", choose[uint32](first == 32, 0, 1)},
		{"__match_any_sync", ballot(func(t int) bool { return in[t]%5 == x%5 })},
		{"__match_any_sync of 64 bits", ballot(func(t int) bool { return wideOf(t)>>62 == wide>>62 })},
		{"__shfl_sync", in[first+int(y%32)]},
		{"__shfl_sync of width 8", in[t&^7+3]},
		{"__shfl_up_sync", in[choose(lane >= 3, t-3, t)]},
		{"__shfl_up_sync of width 8", in[choose(lane%8 >= 3, t-3, t)]},
		{"__shfl_down_sync of width 16", in[choose(lane%16 < 13, t+3, t)]},
		{"__shfl_down_sync of 64 bits", fold(wideOf(choose(lane < 27, t+5, t)))},
		{"__shfl_xor_sync of 64 bits", fold(wideOf(t ^ 9))},

		{"__popc", uint32(bits.OnesCount32(x))},
		{"__popcll", uint32(bits.OnesCount64(wide))},
		{"__ffs", uint32(bits.TrailingZeros32(x)+1) % 33},
		{"__ffsll", uint32(bits.TrailingZeros64(wide)+1) % 65},
		{"__clz", uint32(bits.LeadingZeros32(x))},
		{"__clzll", uint32(bits.LeadingZeros64(wide))},
		{"__brev", bits.Reverse32(x)},
		{"__byte_perm", x>>16&0xff | y&0xff<<8 | y>>24<<16 | x>>8&0xff<<24},
		{"__funnelshift_l", y<<lane | x>>(32-lane)},
		{"__funnelshift_r", x>>lane | y<<(32-lane)},
		{"__umulhi", high32},
		{"__umul64hi", fold(high64)},
		{"min", min(x, y)},
		{"max", uint32(max(int32(x), int32(y)))},
		{"float casts", x>>2 | 1<<31},
		{"double casts", fold(wide>>2 | 1<<63)},
		{"uint4", in[t&^3+2]},

		{"atomicAdd", sum},
		{"atomicOr", union},
		{"atomicMin", slices.Min(in) | 1},
		{"atomicMax", slices.Max(in) >> 1},
		{"atomicCAS", 1},

		{"__ballot_sync after lanes return", choose[uint32](lane < 20, 1<<20-1, 0)},
	}
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
