package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func (v isa) reductions() {
	v.scale()
	v.modulo()
	v.modulo64()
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
