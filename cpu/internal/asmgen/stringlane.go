package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A stringLane copies step bytes at a time into a seat's chunk, whatever a string's length. The seat's chunk of offsets
// lies just before that one. See kernel.StringLane.
type stringLane struct {
	width, step int
	cursors     Register
	mask        Register // of the bytes within a chunk
	rowMask     Mem      // minus the rows in a chunk of offsets, which are indexed from its end
	from, left  GPVirtual
	chunk, held GPVirtual
}

// moveStringLane takes any positive number of rows.
func moveStringLane(width, step int) {
	function(fmt.Sprintf("stringLane%dBy%d", width, step),
		"places []uint64, dst [2][][]byte, offsets, data, chunks []byte, cursors []int, stride, mask, rowMask int")
	places, offsets, chunks := base("places"), base("offsets"), base("chunks")
	l := stringLane{
		width, step, base("cursors"), Load(Param("mask"), GP64()), parameter(Param("rowMask")), GP64(), GP64(), GP64(), GP64(),
	}
	data, loop := base("data"), newResumableLoop("places")
	sources := func(i Register, rows int) []Mem {
		if rows > 0 {
			PREFETCHT0(at(offsets, i, width).Offset(readAhead))
		}
		return []Mem{at(offsets, i, width)}
	}
	loop.emit(sources, func(sources []Mem, j int) {
		loadOffset(width, sources[0].Offset(j*width), l.from)
		loadOffset(width, sources[0].Offset((j+1)*width), l.left)
		SUBQ(l.from, l.left)
		ADDQ(data, l.from)
		if j*step/2%cacheLine == 0 {
			PREFETCHT0(Mem{Base: l.from, Disp: readAhead})
		}
		row := copyOf(at(places, loop.i, 8).Offset(8 * j))
		MOVQ(row, l.chunk)
		SHRQ(U8(32), l.chunk)
		MOVQ(at(l.cursors, l.chunk, 8), l.held)
		end := address(at(l.held, l.left, 1))
		MOVQ(end, at(l.cursors, l.chunk, 8))
		IMULQ(parameter(Param("stride")), l.chunk)
		ADDQ(chunks, l.chunk)
		ORQ(l.rowMask, row)
		if start := at(l.chunk, row, width); width == 4 {
			MOVL(l.held.As32(), start)
		} else {
			MOVQ(l.held, start)
		}
		ANDQ(l.mask, l.held)
		l.copyStep(Mem{Base: l.from}, at(l.chunk, l.held, 1))

		jumpIf(l.left, JA, U8(step), loop.leave(j))
		LEAQ(at(l.held, l.left, 1), end)
		jumpIf(end, JA, l.mask, loop.leave(j))
		INCQ(row)
		JZ(LabelRef(loop.leave(j)))
	})
	place := at(places, loop.i, 8).Offset(-8)
	l.finishBytes(place)
	l.finishOffsets(place)
	loop.resume()
	done()
}

func (l stringLane) copyStep(from, to Mem) {
	for done := 0; done < l.step; done += avx2.bytes {
		copyValue(min(l.step, avx2.bytes), from.Offset(done), to.Offset(done))
	}
}

// finishBytes goes on from a string's first step, and streams out each chunk that it fills.
func (l stringLane) finishBytes(place Mem) {
	Label("stepped")
	taken := GP64()
	MOVL(U32(l.step), taken.As32())
	CMPQ(l.left, taken)
	CMOVQCS(l.left, taken)
	ADDQ(taken, l.from)
	ADDQ(taken, l.held)
	SUBQ(taken, l.left)
	jumpIf(l.held, JBE, l.mask, "flushed")

	seat := seatOf(place)
	to := bufferOf(Load(Param("dst").Index(1).Base(), GP64()), seat)
	ADDQ(at(l.cursors, seat, 8), to)
	SUBQ(l.left, to)
	SUBQ(l.held, to)
	line := zero()
	streamLines("bytes", l.chunk, to, line)
	jumpIf(line, JB, l.mask, "bytes")
	l.copyStep(at(l.chunk, line, 1), Mem{Base: l.chunk})
	ANDQ(l.mask, l.held)

	Label("flushed")
	TESTQ(l.left, l.left)
	JZ(LabelRef("copied"))
	PREFETCHT0(Mem{Base: l.from, Disp: readAhead})
	l.copyStep(Mem{Base: l.from}, at(l.chunk, l.held, 1))
	JMP(LabelRef("stepped"))
	Label("copied")
}

// finishOffsets streams out a chunk of offsets that a place has filled.
func (l stringLane) finishOffsets(place Mem) {
	end := loadID(place)
	INCQ(end)
	line := copyOf(l.rowMask)
	NOTQ(line)
	TESTQ(line, end)
	JNZ(LabelRef("finished"))
	to := bufferOf(Load(Param("dst").Index(0).Base(), GP64()), seatOf(place))
	LEAQ(at(to, end, l.width), to)
	NOTQ(line)
	IMUL3Q(U8(l.width), line, line)
	streamLines("offsets", l.chunk, to, line)
	JNZ(LabelRef("offsets"))
	Label("finished")
}

// streamLines starts a loop that streams out the line at an offset, and advances that. The caller ends it.
func streamLines(label string, from, to, offset Register) {
	Label(label)
	for half := 0; half < cacheLine; half += avx2.bytes {
		VMOVNTDQ(avx2.load(at(from, offset, 1).Offset(half)), at(to, offset, 1).Offset(half))
	}
	ADDQ(U8(cacheLine), offset)
}
