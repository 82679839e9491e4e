package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func (v isa) murmurWords() {
	function("murmurWords"+v.name, "hashes, seeds []uint32, words []uint64")
	hashes, seeds, words := base("hashes"), base("seeds"), base("words")
	eachRow("hashes", v.lanes(), func(i Register) {
		for line := 0; line < 2*v.bytes; line += 64 {
			PREFETCHT0(at(words, i, 8).Offset(2*readAhead + line))
		}
		low, high := v.splitWords(at(words, i, 8))
		h := v.round(v.round(at(seeds, i, 4), low), high)
		v.xor(splat(8), h, h)
		v.move(v.avalanche(h), at(hashes, i, 4))
	})
	VZEROUPPER()
	RET()
}

// murmurBytes hashes one string in each lane, 16 bytes a step, until the longest ends. It loads each string's bytes
// and transposes them, where a gather for each word would make four times as many loads.
func (v isa) murmurBytes() {
	function("murmurBytes"+v.name, "hashes, seeds []uint32, offsets []int32, data []byte")
	hashes, seeds, offsets, data := base("hashes"), base("seeds"), base("offsets"), base("data")
	starts := AllocLocal(v.bytes)
	eachRow("hashes", v.lanes(), func(i Register) {
		ends, lengths := at(offsets, i, 4).Offset(4), v.vector()
		VPSUBD(at(offsets, i, 4), v.load(ends), lengths)
		h, left, tail := v.load(at(seeds, i, 4)), v.load(lengths), v.load(splat(0))

		Label("step")
		Comment("A string that has ended stays at its end, and so reads at most 16 bytes past it.")
		start := v.vector()
		VPSUBD(left, v.load(ends), start)
		v.move(start, starts)
		for w, word := range v.loadWords(data, starts) {
			v.takeIfGreater(4, left, splat(uint32(4*w)), word, tail)
			v.takeIfGreater(4, left, splat(uint32(4*w+3)), v.round(h, word), h)
		}
		VPSUBD(splat(16), left, left)
		VPMAXSD(splat(0), left, left)
		v.anyGreater(left, splat(0), "step")

		Comment("Keep the length mod 4 bytes of the last word.")
		spare := v.vector()
		v.and(splat(3), lengths, spare)
		VPSLLD(U8(3), spare, spare)
		VPSLLVD(spare, v.load(splat(0xFFFFFFFF)), spare)
		v.pick3(VPANDN, VPANDND)(tail, spare, tail)
		v.xor(v.scramble(tail), h, h)
		v.xor(lengths, h, h)
		v.move(v.avalanche(h), at(hashes, i, 4))
	})
	VZEROUPPER()
	RET()
}

// loadWords returns the first, second, third and fourth word at each lane's start.
func (v isa) loadWords(data Register, starts Mem) [4]VecVirtual {
	var rows [4]VecVirtual
	for r := range rows {
		rows[r] = v.vector()
		for quarter := range v.lanes() / 4 {
			start := GP64()
			MOVL(starts.Offset(4*(4*quarter+r)), start.As32())
			if r == 0 {
				PREFETCHT0(at(data, start, 1).Offset(readAhead))
			}
			v.insert(quarter, at(data, start, 1), rows[r])
		}
	}
	interleave := func(instruction func(...Op), a, b VecVirtual) VecVirtual {
		x := v.vector()
		instruction(b, a, x)
		return x
	}
	low01, low23 := interleave(VPUNPCKLDQ, rows[0], rows[1]), interleave(VPUNPCKLDQ, rows[2], rows[3])
	high01, high23 := interleave(VPUNPCKHDQ, rows[0], rows[1]), interleave(VPUNPCKHDQ, rows[2], rows[3])
	return [4]VecVirtual{
		interleave(VPUNPCKLQDQ, low01, low23), interleave(VPUNPCKHQDQ, low01, low23),
		interleave(VPUNPCKLQDQ, high01, high23), interleave(VPUNPCKHQDQ, high01, high23),
	}
}

func (v isa) scramble(word VecVirtual) VecVirtual {
	x := v.vector()
	VPMULLD(splat(0xCC9E2D51), word, x)
	v.rotateLeft(15, x)
	VPMULLD(splat(0x1B873593), x, x)
	return x
}

func (v isa) round(h Op, word VecVirtual) VecVirtual {
	x, fourfold := v.scramble(word), v.vector()
	v.xor(h, x, x)
	v.rotateLeft(13, x)
	VPSLLD(U8(2), x, fourfold)
	VPADDD(splat(0xE6546B64), x, x)
	VPADDD(fourfold, x, x)
	return x
}

func (v isa) avalanche(h VecVirtual) VecVirtual {
	fold := func(bits int) {
		high := v.vector()
		VPSRLD(U8(bits), h, high)
		v.xor(high, h, h)
	}
	fold(16)
	VPMULLD(splat(0x85EBCA6B), h, h)
	fold(13)
	VPMULLD(splat(0xC2B2AE35), h, h)
	fold(16)
	return h
}

func (v isa) reduce() {
	function("reduce"+v.name, "ids, hashes []uint32, n uint32")
	ids, hashes, n := base("ids"), base("hashes"), v.vector()
	VMOVD(Load(Param("n"), GP32()), n.AsX())
	VPBROADCASTD(n.AsX(), n)
	highHalves := v.load(table("highHalves", func(i int) uint32 { return uint32(-(i & 1)) }))
	eachRow("ids", v.lanes(), func(i Register) {
		even, odd := v.load(at(hashes, i, 4)), v.vector()
		VPSRLQ(U8(32), even, odd)
		VPMULUDQ(n, even, even)
		VPMULUDQ(n, odd, odd)
		VPSRLQ(U8(32), even, even)
		v.and(highHalves, odd, odd)
		v.xor(odd, even, even)
		v.move(even, at(ids, i, 4))
	})
	VZEROUPPER()
	RET()
}
