package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spaolacci/murmur3"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
)

func everySet() []*kernel.Set {
	return slices.DeleteFunc([]*kernel.Set{new(kernel.Set), kernel.AVX2(), kernel.AVX512()}, func(s *kernel.Set) bool { return s == nil })
}

// around returns the words next to each of the given ones, and enough zeros to put them all in whole vectors.
func around(centres ...uint64) (words []uint64) {
	for _, centre := range centres {
		words = append(words, centre-2, centre-1, centre, centre+1)
	}
	return append(words, make([]uint64, 64)...)
}

func TestRemaindersAreExact(t *testing.T) {
	random, sets := rand.New(rand.NewPCG(1, 1)), everySet()
	moduli := []uint32{1, 2, 3, 7, 641, 65535, 65536, 65537, 1<<31 - 1, 1 << 31, 1<<31 + 1, math.MaxUint32 - 1, math.MaxUint32}
	for range 200 {
		moduli = append(moduli, max(1, random.Uint32()>>random.IntN(32)))
	}
	for _, n := range moduli {
		multipleBelow := func(v uint64) uint64 { return v - v%uint64(n) }
		wide := around(0, uint64(n), 1<<31, 1<<32, 1<<63, multipleBelow(1<<31), -multipleBelow(1<<31),
			multipleBelow(math.MaxUint32), multipleBelow(math.MaxUint64), multipleBelow(random.Uint64()), random.Uint64())
		narrow, ids := make([]uint32, len(wide)), make([]uint32, len(wide))
		for i, h := range wide {
			narrow[i] = uint32(h)
		}
		want := func(name string, remainder func(h uint64) uint64) {
			for i, h := range wide {
				if uint64(ids[i]) != remainder(h) {
					t.Fatalf("%s: %#x mod %d is not %d", name, h, n, ids[i])
				}
			}
		}
		for _, s := range sets {
			s.Modulo64(ids, wide, n)
			want("64 bits", func(h uint64) uint64 { return h % uint64(n) })
			s.Modulo(ids, narrow, kernel.NewModulus(n))
			want("unsigned", func(h uint64) uint64 { return uint64(uint32(h) % n) })
			if m := int64(n); m <= 1<<31 {
				s.Modulo(ids, narrow, kernel.NewModulus(n).Signed())
				want("signed", func(h uint64) uint64 { return uint64((int64(int32(h))%m + m) % m) })
			}
		}
	}
}

func TestPackedIntegersChangeFormAtTheRightValues(t *testing.T) {
	for value, packed := range map[int64]string{
		0: "\x00", 127: "\x7F", 128: "\xCC\x80", 255: "\xCC\xFF", 256: "\xCD\x01\x00", 65535: "\xCD\xFF\xFF",
		65536: "\xCE\x00\x01\x00\x00", 1<<32 - 1: "\xCE\xFF\xFF\xFF\xFF", 1 << 32: "\xCF\x00\x00\x00\x01\x00\x00\x00\x00",
		-1: "\xFF", -32: "\xE0", -33: "\xD0\xDF", -128: "\xD0\x80", -129: "\xD1\xFF\x7F", -32768: "\xD1\x80\x00",
		-32769: "\xD2\xFF\xFF\x7F\xFF", -1 << 31: "\xD2\x80\x00\x00\x00", -1<<31 - 1: "\xD3\xFF\xFF\xFF\xFF\x7F\xFF\xFF\xFF",
		math.MinInt64: "\xD3\x80\x00\x00\x00\x00\x00\x00\x00",
	} {
		digest := murmur3.New32WithSeed(13)
		_, _ = digest.Write([]byte(packed))
		for _, s := range everySet() {
			hashes := slices.Repeat([]uint32{13}, 32)
			if s.Murmur3Packed(hashes, hashes, slices.Repeat([]uint64{uint64(value)}, 32)); hashes[31] != digest.Sum32() {
				t.Errorf("%d is not hashed as %x", value, packed)
			}
		}
	}
}

func TestSoundOffsets(t *testing.T) {
	for _, s := range everySet() {
		offsets := make([]int32, 71)
		for i := range offsets {
			offsets[i] = int32(2 * i)
		}
		if !s.Sound(offsets, 140) || s.Sound(offsets, 139) || s.Sound(offsets[:65], 127) {
			t.Error("the size is not checked")
		}
		for at, good := range offsets {
			for _, bad := range []int32{good - 3, math.MinInt32, math.MaxInt32} {
				if offsets[at] = bad; s.Sound(offsets, 140) {
					t.Errorf("offset %d may be %d", at, bad)
				}
			}
			offsets[at] = good
		}
	}
}
