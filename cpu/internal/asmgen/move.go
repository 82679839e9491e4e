package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	// unroll is the rows in one turn of a loop that handles them singly: a cache line of ids.
	unroll = 16
	// cacheLine is how far ahead of a store its partition's output is prefetched. Without that, every line that a
	// scatter opens stalls it: there are too many streams for the hardware to follow.
	cacheLine = 64
)

// loadID zero-extends a 32-bit id or position.
func loadID(from Mem) GPVirtual {
	id := GP64()
	MOVL(from, id.As32())
	return id
}

func count() {
	function("count", "counts, ids []uint32")
	counts, ids := base("counts"), base("ids")
	eachRow("ids", unroll, func(i Register) {
		for j := range unroll {
			INCL(at(counts, loadID(at(ids, i, 4).Offset(4*j)), 4))
		}
	})
	RET()
}

func rank() {
	function("rank", "positions, ids, next []uint32")
	positions, ids, next := base("positions"), base("ids"), base("next")
	eachRow("ids", unroll, func(i Register) {
		PREFETCHT0(at(ids, i, 4).Offset(readAhead))
		for j := range unroll {
			slot, position := at(next, loadID(at(ids, i, 4).Offset(4*j)), 4), GP32()
			MOVL(slot, position)
			MOVL(position, at(positions, i, 4).Offset(4*j))
			INCL(position)
			MOVL(position, slot)
		}
	})
	RET()
}

// copyValue moves width bytes through a register.
func copyValue(width int, from, to Mem) {
	switch r := GP64(); width {
	case 1:
		MOVBLZX(from, r.As32())
		MOVB(r.As8(), to)
	case 2:
		MOVWLZX(from, r.As32())
		MOVW(r.As16(), to)
	case 4:
		MOVL(from, r.As32())
		MOVL(r.As32(), to)
	case 8:
		MOVQ(from, r)
		MOVQ(r, to)
	default:
		x := map[int]func() VecVirtual{16: XMM, 32: YMM}[width]()
		VMOVDQU(from, x)
		VMOVDQU(x, to)
	}
}

func scatter(width int) {
	function(fmt.Sprint("scatter", width), "dst, src []byte, positions []uint32")
	dst, src, positions := base("dst"), base("src"), base("positions")
	eachRow("positions", unroll, func(i Register) {
		PREFETCHT0(at(positions, i, 4).Offset(readAhead))
		for j := range unroll {
			if j*width%cacheLine == 0 {
				PREFETCHT0(Mem{Base: src, Disp: j*width + readAhead})
			}
			position := loadID(at(positions, i, 4).Offset(4 * j))
			for scaled := 8; scaled < width; scaled *= 2 { // an address scales by 8 at most
				ADDQ(position, position)
			}
			to := at(dst, position, min(width, 8))
			copyValue(width, Mem{Base: src, Disp: j * width}, to)
			PREFETCHT0(to.Offset(cacheLine))
		}
		ADDQ(U32(unroll*width), src)
	})
	if width == 32 {
		VZEROUPPER()
	}
	RET()
}

// chunk is the bytes that one move of a string copies: enough for most strings.
const chunk = 32

func (v isa) moveBytes(width int) {
	function(fmt.Sprint("moveBytes", width, v.name),
		"dst, dstOffsets, src, srcOffsets []byte, ids, positions []uint32, next, limit []int")
	dstOffsets, srcOffsets := base("dstOffsets"), base("srcOffsets")
	ids, positions, next := base("ids"), base("positions"), base("next")
	// These are the registers that REP MOVSB uses.
	from, to, length := RSI, RDI, RCX
	loadOffset := map[int]func(from, to Op){4: MOVLQZX, 8: MOVQ}[width]
	address := func(slice string) Mem {
		a, _ := Param(slice).Base().Resolve()
		return a.Addr
	}

	eachRow("ids", 1, func(i Register) {
		loadOffset(at(srcOffsets, i, width), from)
		loadOffset(at(srcOffsets, i, width).Offset(width), length)
		SUBQ(from, length)
		id, end := loadID(at(ids, i, 4)), GP64()
		MOVQ(at(next, id, 8), to)
		LEAQ(at(to, length, 1), end)
		MOVQ(end, at(next, id, 8))

		offset := at(dstOffsets, loadID(at(positions, i, 4)), width)
		if width == 4 {
			MOVL(EDI, offset)
		} else {
			MOVQ(to, offset)
		}
		PREFETCHT0(offset.Offset(cacheLine))

		ADDQ(address("src"), from)
		ADDQ(address("dst"), to)
		PREFETCHT0(Mem{Base: from, Disp: readAhead})
		PREFETCHT0(at(to, length, 1).Offset(chunk + cacheLine))
		if v == avx512 {
			copyMasked(from, to, length)
		} else {
			ADDQ(U8(chunk), end)
			CMPQ(end, at(base("limit"), id, 8))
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
