package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// untilMiss emits a loop over the rows of a slice parameter, and the function's return. The body handles row i+j, or jumps
// to miss, which makes that row the result.
func untilMiss(slice string, body func(i Register, j int, miss string)) {
	const step = 4
	i := eachRow(slice, step, func(i Register) {
		for j := range step {
			body(i, j, fmt.Sprint("miss", j))
		}
	})
	JMP(LabelRef("miss0"))
	for j := step - 1; j > 0; j-- {
		Label(fmt.Sprint("miss", j))
		INCQ(i)
	}
	Label("miss0")
	Store(i, ReturnIndex(0))
	done()
}

// storeKnown stores 1 less than an element of a table, or jumps to miss if that is 0.
func storeKnown(element, to Mem, miss string) {
	number := loadID(element).As32()
	SUBL(U8(1), number)
	JCS(LabelRef(miss))
	MOVL(number, to)
}

// inWindow follows kernel.Set.InWindow, or QuotientsInWindow.
func inWindow(divides bool) {
	const parameters = "numbers []uint32, words []uint64, window []uint32, first uint64"
	load := func(word Mem) Register { return copyOf(word) }
	if divides {
		function("quotientsInWindow", parameters+", reciprocal uint64, shift int", "rows int")
		load = divider()
	} else {
		function("inWindow", parameters, "rows int")
	}
	numbers, words, window := base("numbers"), base("words"), base("window")
	first, size := Load(Param("first"), GP64()), copyOf(lengthOf("window"))
	untilMiss("numbers", func(i Register, j int, miss string) {
		if j == 0 && divides {
			PREFETCHT0(at(words, i, 8).Offset(8 * blockRows))
		}
		place := load(at(words, i, 8).Offset(8 * j))
		SUBQ(first, place)
		jumpIf(place, JAE, size, miss)
		storeKnown(at(window, place, 4), at(numbers, i, 4).Offset(4*j), miss)
	})
}

// inGrid follows kernel.Set.InGrid.
func inGrid() {
	function("inGrid", "firsts, seconds, grid []uint32, stride uint32", "rows int")
	firsts, seconds, grid, stride := base("firsts"), base("seconds"), base("grid"), Load(Param("stride"), GP32())
	untilMiss("firsts", func(i Register, j int, miss string) {
		place := loadID(at(firsts, i, 4).Offset(4 * j))
		IMULL(stride, place.As32())
		ADDL(at(seconds, i, 4).Offset(4*j), place.As32())
		storeKnown(at(grid, place, 4), at(firsts, i, 4).Offset(4*j), miss)
	})
}

// knownStrings follows kernel.Set.KnownStrings.
func knownStrings() {
	const short, entrySize, goldenRatio = 32, 40, 0x9E3779B97F4A7C15
	v := avx2
	function("knownStrings", "numbers []uint32, offsets []int32, data []byte, cells []uint32, entries *byte, seeds *[8]uint32, most int", "rows int")
	numbers, offsets, data, cells := base("numbers"), base("offsets"), base("data"), base("cells")
	entries, most, mask := Load(Param("entries"), GP64()), Load(Param("most"), GP64()), copyOf(lengthOf("cells"))
	DECQ(mask)
	seeds := v.load(Mem{Base: Load(Param("seeds"), GP64())})
	keep := address(table("onesThenZeros", func(i int) uint32 { return uint32((i - short/4) >> 31) }).Offset(short))
	untilMiss("numbers", func(i Register, j int, miss string) {
		start, size := loadID(at(offsets, i, 4).Offset(4*j)), loadID(at(offsets, i, 4).Offset(4*j+4))
		SUBQ(start, size)
		CMPQ(size, most)
		CMOVQHI(most, size)
		jumpIf(size, JA, U8(short), miss)
		PREFETCHT0(at(data, start, 1).Offset(readAhead))
		value := v.load(at(data, start, 1))
		own := copyOf(keep)
		SUBQ(size, own)
		value = v.masked(value, Mem{Base: own})

		salted := v.plus(value, seeds)
		products, half := v.apply(VPMULUDQ, salted, v.apply(VPSRLQ, U8(32), salted)), XMM()
		VEXTRACTI128(U8(1), products, half)
		VPADDQ(half, products.AsX(), half)
		VPSHUFD(U8(0x0E), half, products.AsX())
		VPADDQ(half, products.AsX(), half)
		hash := GP64()
		VMOVQ(half, hash)
		IMULQ(splat64(goldenRatio), hash)
		SHRQ(U8(32), hash)
		ANDQ(mask, hash)

		index := loadID(at(cells, hash, 4))
		entry := at(entries, address(at(index, index, entrySize/8-1)), 8)
		jumpIf(size, JNE, entry.Offset(short), miss)
		difference := v.xored(value, entry)
		VPTEST(difference, difference)
		JNZ(LabelRef(miss))
		DECL(index.As32())
		MOVL(index.As32(), at(numbers, i, 4).Offset(4*j))
	})
}

// divider loads the parameters reciprocal and shift, and returns what divides a word by those.
func divider() func(word Mem) Register {
	reciprocal := Load(Param("reciprocal"), GP64())
	Load(Param("shift"), RCX)
	return func(word Mem) Register {
		MOVQ(word, RAX)
		sign := copyOf(RAX)
		SARQ(U8(63), sign)
		XORQ(sign, RAX)
		MULQ(reciprocal)
		SHRQ(CL, RDX)
		XORQ(sign, RDX)
		return RDX
	}
}

// floorDivide follows kernel.Set.FloorDivide.
func floorDivide() {
	function("floorDivide", "quotients, words []uint64, reciprocal uint64, shift int")
	quotients, words, quotientOf := base("quotients"), base("words"), divider()
	const step = cacheLine / 8
	eachRow("quotients", step, func(i Register) {
		PREFETCHT0(at(words, i, 8).Offset(8 * blockRows))
		for j := range step {
			MOVQ(quotientOf(at(words, i, 8).Offset(8*j)), at(quotients, i, 8).Offset(8*j))
		}
	})
	RET()
}
