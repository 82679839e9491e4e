package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/reg"
)

// deal follows routing.Lookup.Deal with no branch, since whether a row is hot cannot be predicted. It is scalar, for the
// reason that search gives.
func deal() {
	function("deal", "ids, hashes []uint32, cells []uint64, lists []uint32, draw, step uint64, multiplier, shift uint32")
	ids, hashes, cells, lists := base("ids"), base("hashes"), base("cells"), base("lists")
	draw, step, multiplier := Load(Param("draw"), GP64()), Load(Param("step"), GP64()), Load(Param("multiplier"), GP32())
	Load(Param("shift"), ECX)
	eachRow("ids", unroll/2, func(i Register) {
		for j := range unroll / 2 {
			hash, id, index := loadID(at(hashes, i, 4).Offset(4*j)), at(ids, i, 4).Offset(4*j), GP64()
			MOVL(multiplier, index.As32())
			IMULL(hash.As32(), index.As32())
			SHRL(CL, index.As32())
			list := loadID(at(cells, index, 8).Offset(4))
			MOVL(at(lists, list, 4), EAX)
			MULQ(draw)
			ADDQ(step, draw)
			ADDQ(list, RDX)
			MOVL(at(lists, RDX, 4).Offset(4), EDX)
			CMPL(hash.As32(), at(cells, index, 8))
			CMOVLNE(id, EDX)
			MOVL(EDX, id)
		}
	})
	RET()
}
