package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// copyViews follows kernel.Set.CopyViews. It takes any positive number of rows, and is the same for both instruction sets.
func copyViews() {
	const viewSize, mostInline, chunk = 16, 12, 32
	function("copyViews", "data []byte, offsets []int32, places []uint64, sources [][]byte", "rows int")
	data, offsets, places, sources := base("data"), base("offsets"), base("places"), base("sources")
	views, room, to, rows := GP64(), Load(Param("data").Len(), GP64()), loadID(Mem{Base: offsets}), GP64()
	MOVQ(Mem{Base: sources}, views)
	SUBQ(U8(chunk), room)
	XORQ(rows, rows)
	stopIfAbove := func(a, b Op) {
		CMPQ(a, b)
		JA(LabelRef("stop"))
	}

	Label("rows")
	place := GP64()
	IMUL3Q(U8(viewSize), at(places, rows, 8), place)
	view := at(views, place, 1)
	PREFETCHT0(view.Offset(2 * readAhead))
	size, source, from := loadID(view), loadID(view.Offset(8)), loadID(view.Offset(12))

	Comment("A short string lies in source 0, just after its size.")
	zero := GP64()
	XORQ(zero, zero)
	ADDQ(U8(4), place)
	INCQ(source)
	CMPQ(size, U8(mostInline+1))
	CMOVQCS(place, from)
	CMOVQCS(zero, source)

	CMPQ(source, parameter(Param("sources").Len()))
	JAE(LabelRef("stop"))
	LEAQ(at(source, source, 2), source)
	slice, end := at(sources, source, 8), GP64()
	LEAQ(at(from, size, 1).Offset(chunk), end)
	stopIfAbove(end, slice.Offset(8))
	stopIfAbove(end, I32(math.MaxInt32))
	ADDQ(slice, from)
	LEAQ(at(to, size, 1), end)
	stopIfAbove(end, room)

	Label("chunks")
	PREFETCHT0(Mem{Base: from, Disp: 2 * readAhead})
	copyValue(chunk, Mem{Base: from}, at(data, to, 1))
	ADDQ(U8(chunk), from)
	ADDQ(U8(chunk), to)
	CMPQ(to, end)
	JB(LabelRef("chunks"))
	MOVQ(end, to)
	INCQ(rows)
	MOVL(end.As32(), at(offsets, rows, 4))
	CMPQ(rows, parameter(Param("places").Len()))
	JB(LabelRef("rows"))

	Label("stop")
	Store(rows, ReturnIndex(0))
	done()
}
