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

// fnvWords keeps four vectors in flight, to hide the latency of the multiplications.
func (v isa) fnvWords() {
	const inFlight = 4
	function("fnvWords"+v.name, "hashes, seeds, words []uint64, size int")
	hashes, seeds, words := base("hashes"), base("seeds"), base("words")
	eachRow("hashes", inFlight*v.bytes/8, func(i Register) {
		var h, word [inFlight]VecVirtual
		for j := range inFlight {
			h[j], word[j] = v.load(at(seeds, i, 8).Offset(j*v.bytes)), v.load(at(words, i, 8).Offset(j*v.bytes))
		}
		left := Load(Param("size"), GP64())
		Label("bytes")
		for j := range inFlight {
			v.timesFNVPrime(v.xored(h[j], v.masked(word[j], splat64(0xFF))), h[j])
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

func (v isa) timesFNVPrime(x, to VecVirtual) {
	const low, shift = 0x1B3, 40
	if v == avx512 {
		VPMULLQ(splat64(1<<shift|low), x, to)
		return
	}
	high := v.plus(v.apply(VPMULLD, splat64(low<<32), x), v.apply(VPSLLQ, U8(shift), x))
	VPADDD(v.apply(VPMULUDQ, splat64(low), x), high, to)
}

// splat64 returns a read-only vector with x in every 64-bit lane.
func splat64(x uint64) Mem {
	return table(fmt.Sprintf("allWide%X", x), func(i int) uint32 { return uint32(x >> (32 * (i & 1))) })
}
