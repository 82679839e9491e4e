package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// descents returns a set bit for each lane in which an offset, or the step to the next, is ever negative.
func descents() {
	v := avx2
	function("descents", "starts, ends []int32", "signs uint32")
	starts, ends, signs := base("starts"), base("ends"), v.load(splat(0))
	eachRow("starts", v.lanes(), func(i Register) {
		PREFETCHT0(at(ends, i, 4).Offset(4 * readAhead))
		end := v.load(at(ends, i, 4))
		VPOR(v.minus(end, at(starts, i, 4)), end, end)
		VPOR(end, signs, signs)
	})
	mask := GP32()
	VMOVMSKPS(signs, mask)
	Store(mask, ReturnIndex(0))
	done()
}

// prefixes follows kernel.Set.Prefixes. It has no branch on a string, and is the same for both instruction sets.
// The pattern is each 32 bytes of what is shared, and then a mask of those that count.
func prefixes() {
	v := avx2
	function("prefixes", "words []uint64, strangers, offsets []int32, data, pattern []byte, shared int", "count int")
	words, strangers, offsets, data := base("words"), base("strangers"), base("offsets"), base("data")
	pattern, shared, count := base("pattern"), Load(Param("shared"), GP64()), GP64()
	masks, eight := GP64(), GP64()
	LEAQ(leadingBytes(), masks)
	MOVQ(U32(8), eight)
	XORQ(count, count)
	// locate returns the address and the length of string j after row i.
	locate := func(i Register, j int) (start, length GPVirtual) {
		start, length = loadID(at(offsets, i, 4).Offset(4*j)), loadID(at(offsets, i, 4).Offset(4*j+4))
		SUBQ(start, length)
		ADDQ(data, start)
		if j%2 == 0 {
			PREFETCHT0(Mem{Base: start, Disp: 2 * readAhead})
		}
		return start, length
	}
	leadingWord := func(from Mem, length Register, to Mem) {
		word := GP64()
		CMPQ(length, eight)
		CMOVQHI(eight, length)
		MOVQ(from, word)
		BSWAPQ(word)
		ANDQ(at(masks, length, 8), word)
		MOVQ(word, to)
	}
	finish := func() {
		Store(count, ReturnIndex(0))
		done()
	}

	TESTQ(shared, shared)
	JNZ(LabelRef("shared"))
	eachRowAt("plain", "words", unroll/2, func(i Register) {
		for j := range unroll / 2 {
			start, length := locate(i, j)
			leadingWord(Mem{Base: start}, length, at(words, i, 8).Offset(8*j))
		}
	})
	finish()

	Label("shared")
	eachRow("words", 1, func(i Register) {
		start, rest := locate(i, 0)
		differences, compared := v.load(splat(0)), GP64()
		XORQ(compared, compared)
		Label("compare")
		chunk := at(pattern, compared, 2)
		VPOR(v.masked(v.xored(v.load(chunk), at(start, compared, 1)), chunk.Offset(v.bytes)), differences, differences)
		ADDQ(U8(v.bytes), compared)
		CMPQ(compared, shared)
		JB(LabelRef("compare"))
		strange, short := GP64(), GP64()
		XORQ(strange, strange)
		VPTEST(differences, differences)
		SETNE(strange.As8())
		SUBQ(shared, rest)
		SETCS(short.As8())
		ORB(short.As8(), strange.As8())
		MOVL(i.(GPVirtual).As32(), at(strangers, count, 4))
		ADDQ(strange, count)
		leadingWord(at(start, shared, 1), rest, at(words, i, 8))
	})
	finish()
}

// leadingBytes returns the masks of the top 0 to 8 bytes of a word.
func leadingBytes() Mem {
	masks := GLOBL("leadingBytes", RODATA|NOPTR)
	for n := range 9 {
		DATA(8*n, U64(^(^uint64(0) >> (8 * n))))
	}
	return masks
}
