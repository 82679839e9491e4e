package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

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

func (v isa) xored(x VecVirtual, y Op) VecVirtual {
	result := v.vector()
	v.xor(y, x, result)
	return result
}

func (v isa) masked(x VecVirtual, y Op) VecVirtual {
	result := v.vector()
	v.and(y, x, result)
	return result
}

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
