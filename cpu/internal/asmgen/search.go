package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// search follows kernel.Set.Search. Vectors find each key's bucket, and adjust the results. The look-ups in between
// are scalar: on AMD, and on Intel with the microcode against Downfall, a gather is slower than its loads.
func (v isa) search() {
	function("search"+v.name, "ids []uint32, keys []uint64, bounds []int64, guide []uint32, parameters [10]int64")
	ids, keys := base("ids"), base("keys")
	parameter := func(i int, broadcast func(...Op)) VecVirtual {
		x := v.vector()
		broadcast(argument("parameters", i), x)
		return x
	}
	wide := func(i int) VecVirtual { return parameter(i, VPBROADCASTQ) }

	flip, low, high, narrow, lift, origin, shift := wide(0), wide(1), wide(2), wide(3), wide(4), wide(5), wide(6)
	eachRowAt("buckets", "ids", v.bytes/8, func(i Register) {
		PREFETCHT0(at(keys, i, 8).Offset(2 * readAhead))
		bucket := v.xored(flip, at(keys, i, 8))
		v.takeIfGreater(8, low, bucket, low, bucket)
		v.takeIfGreater(8, bucket, high, high, bucket)
		VPSUBQ(low, bucket, bucket)
		VPSRLVQ(narrow, bucket, bucket)
		v.bitwise(VPXOR, VPXORD)(splat64(0x433<<52), bucket, bucket)
		VSUBPD(lift, bucket, bucket)
		VPSUBQ(origin, bucket, bucket)
		VPSRLVQ(shift, bucket, bucket)
		v.storeLowHalves(bucket, at(ids, i, 4))
	})

	firstStep := argument("parameters", 7)
	jumpIf(firstStep, JE, U8(1), "even")
	lookUp("uneven", ids, keys, &firstStep)
	JMP(LabelRef("found"))
	Label("even")
	lookUp("oneStep", ids, keys, nil)

	Label("found")
	count, first := parameter(8, VPBROADCASTD), parameter(9, VPBROADCASTD)
	eachRowAt("results", "ids", v.lanes(), func(i Register) {
		v.move(v.plus(v.apply(VPMINUD, at(ids, i, 4), count), first), at(ids, i, 4))
	})
	done()
}

// lookUp replaces each bucket by the number of bounds that its key passes. Without a first step there is only the last.
func lookUp(label string, ids, keys Register, firstStep *Mem) {
	bounds, guide, flip := base("bounds"), base("guide"), Load(Param("parameters").Index(0), GP64())
	// pair takes two rows through the steps together.
	pair := func(ids, keys Mem) {
		var key, place [2]GPVirtual
		for j := range key {
			key[j], place[j] = GP64(), loadID(at(guide, loadID(ids.Offset(4*j)), 4))
			MOVQ(keys.Offset(8*j), key[j])
			XORQ(flip, key[j])
		}
		halve := func(further func(place Register) Mem) {
			for j := range key {
				beyond := address(further(place[j]))
				CMPQ(key[j], at(bounds, beyond, 8).Offset(-8))
				CMOVQGE(beyond, place[j])
			}
		}
		if firstStep != nil {
			step, again := copyOf(*firstStep), fmt.Sprint("halve", ids.Disp)
			Label(again)
			halve(func(place Register) Mem { return at(place, step, 1) })
			SHRQ(U8(1), step)
			JNZ(LabelRef(again))
		} else {
			halve(func(place Register) Mem { return Mem{Base: place, Disp: 1} })
		}
		for j := range key {
			MOVL(place[j].As32(), ids.Offset(4*j))
		}
	}
	eachRowAt(label, "ids", cacheLine/8, func(i Register) {
		PREFETCHT0(at(keys, i, 8).Offset(8 * blockRows))
		for j := 0; j < cacheLine/8; j += 2 {
			pair(at(ids, i, 4).Offset(4*j), at(keys, i, 8).Offset(8*j))
		}
	})
}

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
	masks, eight := address(leadingBytes()), copyOf(U32(8))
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
		CMPQ(length, eight)
		CMOVQHI(eight, length)
		word := copyOf(from)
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
		jumpIf(compared, JB, shared, "compare")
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
