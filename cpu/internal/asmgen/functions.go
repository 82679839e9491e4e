package main

import (
	"fmt"
	"hash/crc32"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

type murmur3 struct{ isa }

func (murmur3) start(seed, _ VecVirtual) VecVirtual { return seed }

func (v murmur3) scramble(block VecVirtual) VecVirtual {
	return v.times(v.rotated(v.times(block, 0xCC9E2D51), 15), 0x1B873593)
}

func (v murmur3) round(h, block VecVirtual) VecVirtual {
	x := v.rotated(v.xored(v.scramble(block), h), 13)
	return v.plus(v.left(x, 2), v.plus(x, splat(0xE6546B64)))
}

func (v murmur3) tail(h, bytes, _ VecVirtual) VecVirtual { return v.xored(h, v.scramble(bytes)) }

func (v murmur3) finish(h, length VecVirtual) VecVirtual {
	h = v.times(v.folded(v.xored(h, length), 16), 0x85EBCA6B)
	return v.folded(v.times(v.folded(h, 13), 0xC2B2AE35), 16)
}

// spark gives each byte of the tail a round of its own.
type spark struct{ murmur3 }

func (v spark) tail(h, bytes, length VecVirtual) VecVirtual {
	count := v.masked(length, splat(3))
	for b := range 3 {
		extended := v.apply(VPSRAD, U8(24), v.left(bytes, 24-8*b))
		v.takeIfGreater(4, count, splat(uint32(b)), v.round(h, extended), h)
	}
	return h
}

type murmur2 struct{ isa }

const murmur2Factor = 0x5BD1E995

func (v murmur2) start(seed, length VecVirtual) VecVirtual { return v.xored(seed, length) }

func (v murmur2) round(h, block VecVirtual) VecVirtual {
	return v.xored(v.times(h, murmur2Factor), v.times(v.folded(v.times(block, murmur2Factor), 24), murmur2Factor))
}

func (v murmur2) tail(h, bytes, length VecVirtual) VecVirtual {
	v.takeIfGreater(4, v.masked(length, splat(3)), splat(0), v.times(v.xored(h, bytes), murmur2Factor), h)
	return h
}

func (v murmur2) finish(h, _ VecVirtual) VecVirtual {
	return v.folded(v.times(v.folded(h, 13), murmur2Factor), 15)
}

// murmur3Packed hashes each int64 as MessagePack writes it, in 1, 2, 3, 5 or 9 bytes. It takes every lane through
// the forms from the shortest up, and keeps the first that holds its number.
func (v isa) murmur3Packed() {
	function("murmur3Packed"+v.name, "hashes, seeds []uint32, words []uint64")
	hashes, seeds, words, f := base("hashes"), base("seeds"), base("words"), murmur3{v}
	eachRow("hashes", v.lanes(), func(i Register) {
		prefetchWords(at(words, i, 8), 2*v.bytes)
		low, high := v.splitWords(at(words, i, 8))
		sign := v.apply(VPSRAD, U8(31), high)

		Comment("The rank is the significant bits, but 2^16 if they take 4 bytes, and one more if 8.")
		magnitude := v.xored(low, sign)
		beyond := v.apply(VPMAXUD, v.xored(high, sign), v.masked(v.right(magnitude, 31), sign))
		beyond = v.apply(VPMINUD, splat(1), beyond)
		rank := v.apply(VPMINUD, splat(1<<16), v.apply(VPSLLVD, v.right(sign, 31), magnitude))
		rank = v.apply(VPMAXUD, rank, v.plus(v.left(beyond, 16), beyond))

		low, high = v.apply(VPSHUFB, reversal(4), low), v.apply(VPSHUFB, reversal(4), high)
		header := v.plus(v.masked(sign, splat(4)), splat(0xCC))
		after := func(form uint32, bytes VecVirtual) VecVirtual {
			return v.plus(v.plus(header, splat(form)), v.left(bytes, 8))
		}
		h, last, length := v.load(at(seeds, i, 4)), v.right(low, 24), v.load(splat(1))
		take := func(rank VecVirtual, above uint32, from Op, to VecVirtual) {
			v.takeIfGreater(4, rank, splat(above), from, to)
		}
		bare := v.plus(rank, v.masked(sign, splat(64))) // from -32 to 127, a number has no header
		take(bare, 127, after(0, last), last)
		take(bare, 127, splat(2), length)
		take(rank, 255, after(1, v.right(low, 16)), last)
		take(rank, 255, splat(3), length)
		first := after(2, low)
		take(rank, 1<<16, after(3, high), first)
		take(rank, 1<<16-1, f.round(h, first), h)
		take(rank, 1<<16-1, v.right(low, 24), last)
		take(rank, 1<<16-1, splat(5), length)
		take(rank, 1<<16, f.round(h, v.plus(v.right(high, 24), v.left(low, 8))), h)
		take(rank, 1<<16, splat(9), length)
		v.move(f.finish(f.tail(h, last, length), length), at(hashes, i, 4))
	})
	done()
}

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
