package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// isa hides the differences between the instruction sets, so that each kernel is described once.
type isa struct {
	name  string
	bytes int // in a vector
}

var (
	avx2   = isa{"AVX2", 32}
	avx512 = isa{"AVX512", 64}
)

// lanes is the number of 32-bit lanes.
func (v isa) lanes() int { return v.bytes / 4 }

func (v isa) vector() VecVirtual {
	if v == avx512 {
		return ZMM()
	}
	return YMM()
}

func (v isa) load(from Op) VecVirtual {
	x := v.vector()
	v.move(from, x)
	return x
}

func (v isa) move(from, to Op) { v.pick(VMOVDQU, VMOVDQU32)(from, to) }

func (v isa) pick(narrow func(a, b Op), wide func(...Op)) func(a, b Op) {
	if v == avx512 {
		return func(a, b Op) { wide(a, b) }
	}
	return narrow
}

// bitwise picks between instructions of three operands.
func (v isa) bitwise(narrow func(a, b, to Op), wide func(...Op)) func(...Op) {
	if v == avx512 {
		return wide
	}
	return func(operands ...Op) { narrow(operands[0], operands[1], operands[2]) }
}

var tables = map[string]Mem{}

// table returns a read-only vector, of the widest size, whose 32-bit lane i is lane(i).
func table(name string, lane func(i int) uint32) Mem {
	if _, ok := tables[name]; !ok {
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for i := 0; i < avx512.lanes(); i += 2 {
			DATA(4*i, U64(uint64(lane(i+1))<<32|uint64(lane(i))))
		}
	}
	return tables[name]
}

// splat returns a read-only vector with x in every 32-bit lane.
func splat(x uint32) Mem {
	return table(fmt.Sprintf("all%X", x), func(int) uint32 { return x })
}

// splat64 returns a read-only vector with x in every 64-bit lane.
func splat64(x uint64) Mem {
	return table(fmt.Sprintf("allWide%X", x), func(i int) uint32 { return uint32(x >> (32 * (i & 1))) })
}

// takeIfGreater sets the lanes of to, of the given width, to those of from where a > b as signed numbers.
func (v isa) takeIfGreater(width int, a VecVirtual, b, from Op, to VecVirtual) {
	compare, masked := VPCMPGTD, VMOVDQU32
	if width == 8 {
		compare, masked = VPCMPGTQ, VMOVDQU64
	}
	if v == avx512 {
		greater := K()
		compare(b, a, greater)
		masked(from, greater, to)
		return
	}
	greater := v.vector()
	compare(b, a, greater)
	VPBLENDVB(greater, from, to, to)
}

// anyGreater jumps to label if a > b in any signed 32-bit lane.
func (v isa) anyGreater(a VecVirtual, b Op, label string) {
	if v == avx512 {
		greater := K()
		VPCMPGTD(b, a, greater)
		KORTESTW(greater, greater)
	} else {
		greater := v.vector()
		VPCMPGTD(b, a, greater)
		VPTEST(greater, greater)
	}
	JNZ(LabelRef(label))
}

// splitWords loads two vectors of 64-bit words, and returns their low and their high halves.
func (v isa) splitWords(from Mem) (low, high VecVirtual) {
	first, second := v.load(from), v.load(from.Offset(v.bytes))
	half := func(odd int) VecVirtual {
		if v == avx512 {
			x := v.load(table(fmt.Sprint("everyOther", odd), func(i int) uint32 { return uint32(2*i + odd) }))
			VPERMI2D(second, first, x)
			return x
		}
		x := v.vector()
		VSHUFPS(U8(0x88+0x55*odd), second, first, x)
		VPERMQ(U8(0xD8), x, x)
		return x
	}
	return half(0), half(1)
}

// insert sets 128-bit lane i of x. Setting lane 0 sets them all, so that avo knows the old value to be dead.
func (v isa) insert(i int, from Mem, x VecVirtual) {
	switch {
	case i == 0:
		v.pick(VBROADCASTI128, VBROADCASTI32X4)(from, x)
	case v == avx512:
		VINSERTI32X4(U8(i), from, x, x)
	default:
		VINSERTI128(U8(i), from, x, x)
	}
}

// storeLowHalves stores the low 32 bits of each 64-bit lane.
func (v isa) storeLowHalves(x VecVirtual, to Mem) {
	if v == avx512 {
		VPMOVQD(x, to)
		return
	}
	VPSHUFD(U8(0x08), x, x)
	VPERMQ(U8(0x08), x, x)
	VMOVDQU(x.AsX(), to)
}

// Arithmetic on 32-bit lanes as expressions: each returns a new vector and leaves its operands as they were.

func (v isa) apply(instruction func(...Op), operand Op, x VecVirtual) VecVirtual {
	result := v.vector()
	instruction(operand, x, result)
	return result
}

func (v isa) plus(x VecVirtual, y Op) VecVirtual  { return v.apply(VPADDD, y, x) }
func (v isa) minus(x VecVirtual, y Op) VecVirtual { return v.apply(VPSUBD, y, x) }

func (v isa) times(x VecVirtual, factor uint32) VecVirtual { return v.apply(VPMULLD, splat(factor), x) }

func (v isa) left(x VecVirtual, bits int) VecVirtual  { return v.apply(VPSLLD, U8(bits), x) }
func (v isa) right(x VecVirtual, bits int) VecVirtual { return v.apply(VPSRLD, U8(bits), x) }

func (v isa) xored(x VecVirtual, y Op) VecVirtual  { return v.apply(v.bitwise(VPXOR, VPXORD), y, x) }
func (v isa) masked(x VecVirtual, y Op) VecVirtual { return v.apply(v.bitwise(VPAND, VPANDD), y, x) }

func (v isa) rotated(x VecVirtual, bits int) VecVirtual {
	if v == avx512 {
		return v.apply(VPROLD, U8(bits), x)
	}
	return v.xored(v.left(x, bits), v.right(x, 32-bits))
}

// folded returns x ^ x>>bits.
func (v isa) folded(x VecVirtual, bits int) VecVirtual { return v.xored(x, v.right(x, bits)) }

// highProduct returns the high half of x * y, where y is the same in every lane.
func (v isa) highProduct(x, y VecVirtual) VecVirtual {
	even, odd := v.apply(VPMULUDQ, y, x), v.apply(VPMULUDQ, y, v.apply(VPSRLQ, U8(32), x))
	highHalves := table("highHalves", func(i int) uint32 { return uint32(-(i & 1)) })
	return v.xored(v.apply(VPSRLQ, U8(32), even), v.masked(odd, highHalves))
}

// broadcast fills a vector with a parameter of 4 or 8 bytes.
func (v isa) broadcast(name string, width int) VecVirtual {
	x := v.vector()
	if width == 4 {
		VMOVD(Load(Param(name), GP32()), x.AsX())
		VPBROADCASTD(x.AsX(), x)
	} else {
		VMOVQ(Load(Param(name), GP64()), x.AsX())
		VPBROADCASTQ(x.AsX(), x)
	}
	return x
}

func done() {
	VZEROUPPER()
	RET()
}
