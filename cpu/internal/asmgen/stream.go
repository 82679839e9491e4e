package main

import (
	"fmt"
	"hash/crc32"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// crc is CRC-32 over whole blocks, without the inversions at its start and its end.
type crc struct{ isa }

func (crc) start(seed, _ VecVirtual) VecVirtual { return seed }
func (crc) tail(_, _, _ VecVirtual) VecVirtual  { panic("the CRC kernels take whole blocks") }
func (crc) finish(h, _ VecVirtual) VecVirtual   { return h }

// round is linear, so it is the sum of what it makes of each few bits: as many as index a vector.
func (v crc) round(h, block VecVirtual) VecVirtual {
	x, sum := v.xored(h, block), VecVirtual(nil)
	for shift := 0; shift < 32; shift += bits.TrailingZeros(uint(v.lanes())) {
		part := v.apply(VPERMD, table(fmt.Sprint("crc", shift), func(i int) uint32 {
			return ^crc32.Update(^(uint32(i) << shift), crc32.IEEETable, make([]byte, 4))
		}), v.right(x, shift))
		if sum != nil {
			part = v.xored(part, sum)
		}
		sum = part
	}
	return sum
}

// fnvWords keeps as many vectors in flight as the registers hold, to hide the latency of the multiplications.
func (v isa) fnvWords() {
	inFlight := v.lanes() / 2
	function("fnvWords"+v.name, "hashes, seeds, words []uint64, size int")
	hashes, seeds, words := base("hashes"), base("seeds"), base("words")
	eachRow("hashes", inFlight*v.bytes/8, func(i Register) {
		h, word := make([]VecVirtual, inFlight), make([]VecVirtual, inFlight)
		for j := range inFlight {
			h[j], word[j] = v.load(at(seeds, i, 8).Offset(j*v.bytes)), v.load(at(words, i, 8).Offset(j*v.bytes))
		}
		left := Load(Param("size"), GP64())
		Label("bytes")
		for j := range inFlight {
			v.fnvRound(h[j], word[j])
			VPSRLQ(U8(8), word[j], word[j])
		}
		DECQ(left)
		JNZ(LabelRef("bytes"))
		for j := range inFlight {
			v.move(h[j], at(hashes, i, 8).Offset(j*v.bytes))
		}
	})
	done()
}

// fnvRound takes the low byte of word into h.
func (v isa) fnvRound(h, word VecVirtual) {
	const low, shift = 0x1B3, 40
	if v == avx512 {
		VPTERNLOGQ(U8(0x78), splat64(0xFF), word, h) // h ^ word & 0xFF
		VPMULLQ(splat64(1<<shift|low), h, h)
		return
	}
	x := v.xored(h, v.masked(word, splat64(0xFF)))
	high := v.plus(v.apply(VPMULLD, splat64(low<<32), x), v.apply(VPSLLQ, U8(shift), x))
	VPADDD(v.apply(VPMULUDQ, splat64(low), x), high, h)
}

// splat64 returns a read-only vector with x in every 64-bit lane.
func splat64(x uint64) Mem {
	return table(fmt.Sprintf("allWide%X", x), func(i int) uint32 { return uint32(x >> (32 * (i & 1))) })
}
