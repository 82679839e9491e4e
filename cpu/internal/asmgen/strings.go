package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// loadOffset sign-extends an offset of the given width.
func loadOffset(width int, from Mem, to Register) {
	map[int]func(from, to Op){4: MOVLQSX, 8: MOVQ}[width](from, to)
}

// measure returns the or of all the offsets and lengths, whose sign says whether any is negative.
func measure(width int) {
	TEXT(fmt.Sprint("measure", width), NOSPLIT, "func(sizes []int, ids []uint32, offsets []byte) (signs int)")
	Pragma("noescape")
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

// chunk is the bytes that one move of a string copies: enough for most strings.
const chunk = 32

func (v isa) moveBytes(width int) {
	function(fmt.Sprint("moveBytes", width, v.name),
		"dst, dstOffsets, src, srcOffsets []byte, ids []uint32, cursors []byte, limit []int")
	dst, dstOffsets, src, srcOffsets := base("dst"), base("dstOffsets"), base("src"), base("srcOffsets")
	ids, cursors := base("ids"), base("cursors")
	// These are the registers that REP MOVSB uses.
	from, to, length := RSI, RDI, RCX

	eachRow("ids", 1, func(i Register) {
		loadOffset(width, at(srcOffsets, i, width), from)
		loadOffset(width, at(srcOffsets, i, width).Offset(width), length)
		SUBQ(from, length)
		id, row := loadID(at(ids, i, 4)), GP64()
		if width == 4 {
			// Both halves of the cursor advance with one store.
			advanced := GP64()
			MOVQ(at(cursors, id, 8), row)
			LEAQ(at(row, length, 1), advanced)
			ADDQ(table("nextRow", func(i int) uint32 { return uint32(i & 1) }), advanced)
			MOVQ(advanced, at(cursors, id, 8))
			MOVL(row.As32(), EDI)
			SHRQ(U8(32), row)
			MOVL(EDI, at(dstOffsets, row, width))
		} else {
			LEAQ(at(id, id, 1), row)
			cursor := at(cursors, row, 8)
			MOVQ(cursor, to)
			ADDQ(length, cursor)
			INCQ(cursor.Offset(8))
			MOVQ(cursor.Offset(8), row)
			MOVQ(to, at(dstOffsets, row, width).Offset(-width))
		}
		PREFETCHT0(at(dstOffsets, row, width).Offset(cacheLine))

		if v != avx512 {
			LEAQ(at(to, length, 1).Offset(chunk), row)
			CMPQ(row, at(base("limit"), id, 8))
		}
		LEAQ(at(src, from, 1), from)
		LEAQ(at(dst, to, 1), to)
		PREFETCHT0(Mem{Base: from, Disp: readAhead})
		PREFETCHT0(at(to, length, 1).Offset(chunk + cacheLine))
		if v == avx512 {
			copyMasked(from, to, length)
		} else {
			copyOvershooting(from, to, length)
		}
	})
	VZEROUPPER()
	RET()
}

// copyMasked copies exactly length bytes.
func copyMasked(from, to Register, length GPPhysical) {
	Label("chunks")
	CMPQ(length, U8(chunk))
	JBE(LabelRef("last"))
	copyChunk(from, to)
	SUBQ(U8(chunk), length)
	JMP(LabelRef("chunks"))

	Label("last")
	bits, mask, x := GP32(), K(), YMM()
	MOVL(U32(0xFFFFFFFF), bits)
	BZHIL(length.As32(), bits, bits)
	KMOVD(bits, mask)
	VMOVDQU8_Z(Mem{Base: from}, mask, x)
	VMOVDQU8(x, mask, Mem{Base: to})
}

// copyOvershooting copies whole chunks, whose excess later strings overwrite. If the flags say "above", the excess
// could reach bytes that are not this partition's, and it copies exactly.
func copyOvershooting(from, to Register, length GPPhysical) {
	JBE(LabelRef("chunks"))
	Instruction(&ir.Instruction{
		Opcode: "REP; MOVSB", Inputs: []Op{from, to, length}, Outputs: []Op{from, to, length},
	})
	JMP(LabelRef("copied"))

	Label("chunks")
	copyChunk(from, to)
	SUBQ(U8(chunk), length)
	JA(LabelRef("chunks"))
	Label("copied")
}

func copyChunk(from, to Register) {
	copyValue(chunk, Mem{Base: from}, Mem{Base: to})
	ADDQ(U8(chunk), from)
	ADDQ(U8(chunk), to)
}
