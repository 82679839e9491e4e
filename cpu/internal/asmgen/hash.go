package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A blockHash is a 32-bit hash function that takes four bytes at a time. Each lane hashes a value of its own.
type blockHash interface {
	start(seed, length VecVirtual) VecVirtual
	round(h, block VecVirtual) VecVirtual
	// tail takes in the last length mod 4 bytes, with zeros above them.
	tail(h, bytes, length VecVirtual) VecVirtual
	finish(h, length VecVirtual) VecVirtual
}

func prefetchWords(from Mem, bytes int) {
	for line := 0; line < bytes; line += 64 {
		PREFETCHT0(from.Offset(2*readAhead + line))
	}
}

// hashWords has a loop for words of 8 bytes, one for 4, and, if short is set, one for fewer.
func (v isa) hashWords(name string, f blockHash, short bool) {
	function(name+"Words"+v.name, "hashes, seeds []uint32, words []uint64, size int")
	hashes, seeds, words := base("hashes"), base("seeds"), base("words")
	size, length := Load(Param("size"), GP64()), v.vector()
	VMOVQ(size, length.AsX())
	VPBROADCASTD(length.AsX(), length)
	// Two vectors take each step in turn, since one's chain of multiplications leaves the processor idle.
	loop := func(blocks int) {
		eachRowAt(fmt.Sprint("blocks", blocks), "hashes", 2*v.lanes(), func(i Register) {
			prefetchWords(at(words, i, 8), 4*v.bytes)
			var h [2]VecVirtual
			var halves [2][2]VecVirtual
			for k := range h {
				halves[k][0], halves[k][1] = v.splitWords(at(words, i, 8).Offset(2 * k * v.bytes))
				h[k] = f.start(v.load(at(seeds, i, 4).Offset(k*v.bytes)), length)
			}
			for block := range blocks {
				for k := range h {
					h[k] = f.round(h[k], halves[k][block])
				}
			}
			for k := range h {
				if blocks == 0 {
					h[k] = f.tail(h[k], v.tailOf(halves[k][0], length), length)
				}
				v.move(f.finish(h[k], length), at(hashes, i, 4).Offset(k*v.bytes))
			}
		})
		done()
	}
	CMPQ(size, U8(4))
	JE(LabelRef("four"))
	if short {
		JB(LabelRef("short"))
	}
	loop(2)
	Label("four")
	loop(1)
	if short {
		Label("short")
		loop(0)
	}
}

// tailOf keeps the low length mod 4 bytes of a block.
func (v isa) tailOf(block, length VecVirtual) VecVirtual {
	spare := v.apply(VPSLLVD, v.left(v.masked(length, splat(3)), 3), v.load(splat(0xFFFFFFFF)))
	v.bitwise(VPANDN, VPANDND)(block, spare, spare)
	return spare
}

// hashStrings goes 16 bytes a step, until the longest string of a vector ends. It loads each string's bytes and
// transposes them, where a gather for each block would make four times as many loads.
func (v isa) hashStrings(name string, f blockHash) {
	function(name+"Strings"+v.name, "hashes, seeds []uint32, offsets []int32, data []byte")
	hashes, seeds, offsets, data := base("hashes"), base("seeds"), base("offsets"), base("data")
	clamped := AllocLocal(v.bytes)
	eachRow("hashes", v.lanes(), func(i Register) {
		ends := at(offsets, i, 4).Offset(4)
		lengths := v.minus(v.load(ends), at(offsets, i, 4))
		h, left, last := f.start(v.load(at(seeds, i, 4)), lengths), v.load(lengths), v.load(splat(0))

		step := func(starts Mem, skipped int) {
			for b, block := range v.loadBlocks(Mem{Base: data, Disp: skipped}, starts) {
				v.takeIfGreater(4, left, splat(uint32(4*b)), block, last)
				v.takeIfGreater(4, left, splat(uint32(4*b+3)), f.round(h, block), h)
			}
			VPSUBD(splat(16), left, left)
			VPMAXSD(splat(0), left, left)
		}

		Comment("Any string may be read for 32 bytes, so two steps need not wait for the lengths.")
		PREFETCHT0(at(offsets, i, 4).Offset(readAhead))
		step(at(offsets, i, 4), 0)
		v.anyGreater(left, splat(0), "second")
		JMP(LabelRef("finish"))
		Label("second")
		step(at(offsets, i, 4), 16)
		JMP(LabelRef("more"))

		Label("later")
		Comment("A string that has ended stays at its end.")
		v.move(v.minus(v.load(ends), left), clamped)
		step(clamped, 0)
		Label("more")
		v.anyGreater(left, splat(0), "later")

		Label("finish")
		v.move(f.finish(f.tail(h, v.tailOf(last, lengths), lengths), lengths), at(hashes, i, 4))
	})
	done()
}

// loadBlocks returns the first, second, third and fourth block at each lane's start.
func (v isa) loadBlocks(data, starts Mem) [4]VecVirtual {
	var rows [4]VecVirtual
	for r := range rows {
		rows[r] = v.vector()
		for quarter := range v.lanes() / 4 {
			from := data.Idx(loadID(starts.Offset(4*(4*quarter+r))), 1)
			if r == data.Disp/8 { // the first two steps share the work
				PREFETCHT0(from.Offset(2 * readAhead))
			}
			v.insert(quarter, from, rows[r])
		}
	}
	low01, low23 := v.apply(VPUNPCKLDQ, rows[1], rows[0]), v.apply(VPUNPCKLDQ, rows[3], rows[2])
	high01, high23 := v.apply(VPUNPCKHDQ, rows[1], rows[0]), v.apply(VPUNPCKHDQ, rows[3], rows[2])
	return [4]VecVirtual{
		v.apply(VPUNPCKLQDQ, low23, low01), v.apply(VPUNPCKHQDQ, low23, low01),
		v.apply(VPUNPCKLQDQ, high23, high01), v.apply(VPUNPCKHQDQ, high23, high01),
	}
}

// reversal returns the shuffle that reverses the bytes of each number of a width.
func reversal(width int) Mem {
	return table(fmt.Sprint("reversal", width), func(i int) (lane uint32) {
		for b := range 4 {
			lane |= uint32((4*i+b)%16^(width-1)) << (8 * b)
		}
		return lane
	})
}

func (v isa) bigEndian() {
	function("bigEndian"+v.name, "dst, words []uint64, flip, spare uint64")
	dst, words, flip, spare := base("dst"), base("words"), v.broadcast("flip", 8), v.broadcast("spare", 8)
	eachRow("dst", 16, func(i Register) {
		prefetchWords(at(words, i, 8), 128)
		for offset := 0; offset < 128; offset += v.bytes {
			word := v.apply(VPSLLVQ, spare, v.xored(flip, at(words, i, 8).Offset(offset)))
			v.move(v.apply(VPSHUFB, reversal(8), word), at(dst, i, 8).Offset(offset))
		}
	})
	done()
}

func (v isa) combine() {
	function("combine"+v.name, "hashes, before, added []uint32")
	hashes, before, added := base("hashes"), base("before"), base("added")
	eachRow("hashes", v.lanes(), func(i Register) {
		a := v.load(at(before, i, 4))
		sum := v.plus(v.plus(v.left(a, 6), at(added, i, 4)), v.plus(v.right(a, 2), splat(0x9E3779B9)))
		v.move(v.xored(a, sum), at(hashes, i, 4))
	})
	done()
}

func (v isa) scale() {
	function("scale"+v.name, "ids, hashes []uint32, n uint32")
	ids, hashes, n := base("ids"), base("hashes"), v.broadcast("n", 4)
	eachRow("ids", v.lanes(), func(i Register) { v.move(v.highProduct(v.load(at(hashes, i, 4)), n), at(ids, i, 4)) })
	done()
}

// modulo follows kernel.Set.Modulo step for step.
func (v isa) modulo() {
	function("modulo"+v.name, "ids, hashes []uint32, keep, flip, n, reciprocal, excess, wrap uint32")
	ids, hashes := base("ids"), base("hashes")
	keep, flip, n := v.broadcast("keep", 4), v.broadcast("flip", 4), v.broadcast("n", 4)
	reciprocal, excess, wrap := v.broadcast("reciprocal", 4), v.broadcast("excess", 4), v.broadcast("wrap", 4)
	eachRow("ids", v.lanes(), func(i Register) {
		h := v.xored(v.masked(keep, at(hashes, i, 4)), flip)
		r := v.minus(h, v.apply(VPMULLD, n, v.highProduct(h, reciprocal)))
		r = v.apply(VPMINUD, r, v.minus(r, n))
		r = v.minus(r, excess)
		v.move(v.apply(VPMINUD, r, v.plus(r, wrap)), at(ids, i, 4))
	})
	done()
}

// modulo64 builds the quotient from three of the four products of halves, so it may be short by 3 and not just by 1.
func (v isa) modulo64() {
	function("modulo64"+v.name, "ids []uint32, hashes []uint64, n, reciprocal uint64")
	ids, hashes, n, low := base("ids"), base("hashes"), v.broadcast("n", 8), v.broadcast("reciprocal", 8)
	top := func(x VecVirtual) VecVirtual { return v.apply(VPSRLQ, U8(32), x) }
	product := func(a, b VecVirtual) VecVirtual { return v.apply(VPMULUDQ, a, b) }
	sum := func(a, b VecVirtual) VecVirtual { return v.apply(VPADDQ, a, b) }
	high, twice := top(low), sum(n, n)
	eachRow("ids", v.bytes/8, func(i Register) {
		h := v.load(at(hashes, i, 8))
		upper := top(h)
		quotient := sum(product(upper, high), sum(top(product(upper, low)), top(product(h, high))))
		r := v.apply(VPSUBQ, sum(product(quotient, n), v.apply(VPSLLQ, U8(32), product(top(quotient), n))), h)
		for _, multiple := range []VecVirtual{twice, n} {
			less := v.apply(VPSUBQ, multiple, r)
			if v == avx512 {
				VPMINUQ(less, r, r)
			} else {
				VBLENDVPD(less, r, less, r)
			}
		}
		v.storeLowHalves(r, at(ids, i, 4))
	})
	done()
}
