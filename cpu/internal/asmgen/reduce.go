package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/reg"
)

func (v isa) reductions() {
	v.scale()
	v.modulo()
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
