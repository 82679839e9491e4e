package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// loadOffset sign-extends an offset of the given width.
func loadOffset(width int, from Mem, to Register) {
	if width == 4 {
		MOVLQSX(from, to)
	} else {
		MOVQ(from, to)
	}
}

// measure returns the or of all the offsets and lengths, whose sign says whether any is negative.
func measure(width int) {
	function(fmt.Sprint("measure", width), "sizes []int, ids []uint32, offsets []byte", "signs int")
	sizes, ids, offsets, signs := base("sizes"), base("ids"), base("offsets"), GP64()
	bounds := [2]Register{GP64(), GP64()}
	loadOffset(width, Mem{Base: offsets}, bounds[0])
	MOVQ(bounds[0], signs)
	eachRow("ids", unroll, func(i Register) {
		PREFETCHT0(at(ids, i, 4).Offset(readAhead))
		for j := range unroll {
			if j*width%cacheLine == 0 {
				PREFETCHT0(at(offsets, i, width).Offset(j*width + 2*readAhead))
			}
			start, end, length := bounds[j%2], bounds[(j+1)%2], GP64()
			loadOffset(width, at(offsets, i, width).Offset((j+1)*width), end)
			if width == 8 { // a difference of narrower ones cannot wrap
				ORQ(end, signs)
			}
			MOVQ(end, length)
			SUBQ(start, length)
			ORQ(length, signs)
			ADDQ(length, at(sizes, loadID(at(ids, i, 4).Offset(4*j)), 8))
		}
	})
	Store(signs, ReturnIndex(0))
	RET()
}

// A stringMover copies each string with one move of chunk bytes. Longer strings leave its loop, and come back.
type stringMover struct {
	isa
	width, chunk int
	dst, src     Register
}

// These are the registers that REP MOVSB uses.
var stringFrom, stringTo, stringLength = RSI, RDI, RCX

func (v isa) moveBytes(width, chunk int) {
	function(fmt.Sprintf("moveBytes%dBy%d%s", width, chunk, v.name),
		"dst, dstOffsets, src, srcOffsets []byte, ids []uint32, cursors []byte, limit []int")
	m := stringMover{v, width, chunk, base("dst"), base("src")}
	dstOffsets, srcOffsets, ids, cursors := base("dstOffsets"), base("srcOffsets"), base("ids"), base("cursors")
	from, to, length := stringFrom, stringTo, stringLength
	id, constant := GP64(), GP64()
	if v == avx512 {
		MOVQ(I32(-1), constant)
	} else {
		MOVQ(base("limit"), constant)
	}

	const step = unroll / 2
	eachRow("ids", step, func(i Register) {
		PREFETCHT0(at(ids, i, 4).Offset(readAhead))
		PREFETCHT0(at(srcOffsets, i, width).Offset(readAhead))
		for j := range step {
			loadOffset(width, at(srcOffsets, i, width).Offset(j*width), from)
			loadOffset(width, at(srcOffsets, i, width).Offset((j+1)*width), length)
			SUBQ(from, length)
			MOVL(at(ids, i, 4).Offset(4*j), id.As32())
			m.advance(cursors, dstOffsets, id)
			if j*chunk%cacheLine == 0 {
				PREFETCHT0(at(m.src, from, 1).Offset(2 * readAhead))
			}
			PREFETCHT0(at(m.dst, to, 1).Offset(chunk + cacheLine))
			if v != avx512 { // the excess is for later strings to overwrite, so it must stay in the partition
				end := address(at(to, length, 1).Offset(chunk))
				jumpIf(end, JA, at(constant, id, 8), fmt.Sprint("exact", j))
			}
			jumpIf(length, JA, U8(chunk), fmt.Sprint("long", j))
			Label(fmt.Sprint("last", j))
			m.copyLast(constant)
			Label(fmt.Sprint("copied", j))
		}
	})
	done()

	for j := range step {
		Label(fmt.Sprint("long", j))
		m.copyChunk()
		PREFETCHT0(at(m.src, from, 1).Offset(2 * readAhead))
		PREFETCHT0(at(m.dst, to, 1).Offset(2*chunk + cacheLine))
		ADDQ(U8(chunk), from)
		ADDQ(U8(chunk), to)
		SUBQ(U8(chunk), length)
		jumpIf(length, JA, U8(chunk), fmt.Sprint("long", j))
		JMP(LabelRef(fmt.Sprint("last", j)))
		if v != avx512 {
			Label(fmt.Sprint("exact", j))
			ADDQ(m.src, from)
			ADDQ(m.dst, to)
			operands := []Op{from, to, length}
			Instruction(&ir.Instruction{Opcode: "REP; MOVSB", Inputs: operands, Outputs: operands})
			JMP(LabelRef(fmt.Sprint("copied", j)))
		}
	}
}

// advance takes a string's place from its partition's cursor, and writes its offset.
func (m stringMover) advance(cursors, offsets, id Register) {
	to, length, row := stringTo, stringLength, GP64()
	if m.width == 4 { // both halves of the cursor advance with one store
		MOVQ(at(cursors, id, 8), row)
		LEAQ(at(row, length, 1), to)
		ADDQ(table("nextRow", func(i int) uint32 { return uint32(i & 1) }), to)
		MOVQ(to, at(cursors, id, 8))
		MOVL(row.As32(), EDI)
		SHRQ(U8(32), row)
		MOVL(EDI, at(offsets, row, 4))
	} else {
		LEAQ(at(id, id, 1), row)
		cursor := at(cursors, row, 8)
		MOVQ(cursor, to)
		ADDQ(length, cursor)
		INCQ(cursor.Offset(8))
		MOVQ(cursor.Offset(8), row)
		MOVQ(to, at(offsets, row, 8).Offset(-8))
	}
	PREFETCHT0(at(offsets, row, m.width).Offset(cacheLine))
}

func (m stringMover) loadChunk() VecVirtual {
	v := avx2
	if m.chunk == avx512.bytes {
		v = avx512
	}
	return v.load(at(m.src, stringFrom, 1))
}

func (m stringMover) copyChunk() { m.move(m.loadChunk(), at(m.dst, stringTo, 1)) }

// copyLast copies at most a chunk: with AVX-512 exactly what is left, and otherwise a whole one.
func (m stringMover) copyLast(ones Register) {
	if m.isa != avx512 {
		m.copyChunk()
		return
	}
	bits, mask := GP64(), K()
	BZHIQ(stringLength, ones, bits)
	KMOVQ(bits, mask)
	VMOVDQU8(m.loadChunk(), mask, at(m.dst, stringTo, 1))
}

// copyViews follows kernel.Set.CopyViews. It takes any positive number of rows, and is the same for both instruction sets.
func copyViews() {
	const viewSize, mostInline, chunk = 16, 12, 32
	function("copyViews", "data []byte, offsets []int32, places []uint64, sources [][]byte", "rows int")
	data, offsets, places, sources := base("data"), base("offsets"), base("places"), base("sources")
	views, room, to, rows := GP64(), Load(Param("data").Len(), GP64()), loadID(Mem{Base: offsets}), GP64()
	MOVQ(Mem{Base: sources}, views)
	SUBQ(U8(chunk), room)
	XORQ(rows, rows)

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

	jumpIf(source, JAE, lengthOf("sources"), "stop")
	LEAQ(at(source, source, 2), source)
	slice, end := at(sources, source, 8), GP64()
	LEAQ(at(from, size, 1).Offset(chunk), end)
	jumpIf(end, JA, slice.Offset(8), "stop")
	jumpIf(end, JA, I32(math.MaxInt32), "stop")
	ADDQ(slice, from)
	LEAQ(at(to, size, 1), end)
	jumpIf(end, JA, room, "stop")

	Label("chunks")
	PREFETCHT0(Mem{Base: from, Disp: 2 * readAhead})
	copyValue(chunk, Mem{Base: from}, at(data, to, 1))
	ADDQ(U8(chunk), from)
	ADDQ(U8(chunk), to)
	jumpIf(to, JB, end, "chunks")
	MOVQ(end, to)
	INCQ(rows)
	MOVL(end.As32(), at(offsets, rows, 4))
	jumpIf(rows, JB, lengthOf("places"), "rows")

	Label("stop")
	Store(rows, ReturnIndex(0))
	done()
}
