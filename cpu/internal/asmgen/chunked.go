package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A chunker stores each row in its partition's chunk, and streams out a chunk that fills. With a rider, the
// strand after the others has one byte a row. See kernel.Scatterer.
type chunker struct {
	strands
	chunks     []Register
	rider      bool
	id, cursor GPVirtual
	mask       Mem // of the bytes within a chunk
}

// chunked, unlike the other kernels, takes any number of rows.
func chunked(width, n int, rider bool) {
	name, all := fmt.Sprintf("chunked%dx%d", width, n), n
	if rider {
		name, all = name+"Rider", n+1
	}
	function(name, "ids, cursors []uint32, dst, src, chunks [3]*byte, targets [][2]int, mask int")
	s := chunker{newStrands(width, n), pointers("chunks", all), rider, GP64(), GP64(), parameter(Param("mask"))}
	ids, cursors, loop := base("ids"), base("cursors"), newResumableLoop("ids")
	i := loop.i
	var riders Register
	if rider {
		riders = Load(Param("src").Index(n), GP64())
	}
	sources := func(i Register, rows int) []Mem {
		if rows > 0 {
			PREFETCHT0(at(ids, i, 4).Offset(readAhead))
		}
		return s.sources(i, rows)
	}
	loop.emit(sources, func(sources []Mem, j int) {
		MOVL(at(ids, i, 4).Offset(4*j), s.id.As32())
		MOVL(at(cursors, s.id, 4), s.cursor.As32())
		for k, from := range sources {
			copyValue(width, from.Offset(j*width), at(s.chunks[k], s.cursor, 1))
		}
		if rider {
			copyValue(1, at(riders, i, 1).Offset(j), at(s.chunks[n], s.inRows(s.cursor), 1))
		}
		ADDL(U8(width), s.cursor.As32())
		MOVL(s.cursor.As32(), at(cursors, s.id, 4))
		TESTQ(s.cursor, s.mask)
		JZ(LabelRef(loop.leave(j)))
	})
	SUBQ(s.mask, s.cursor)
	DECQ(s.cursor)
	MOVL(s.cursor.As32(), at(cursors, s.id, 4))
	s.flush()
	loop.resume()
	SFENCE()
	done()
}

// inRows divides an offset by the width.
func (s chunker) inRows(offset Register) Register {
	rows := copyOf(offset)
	SHRQ(U8(bits.TrailingZeros(uint(s.width))), rows)
	return rows
}

// flush writes out the chunk at the cursor. A partition's first chunk may begin with bytes that are not its own; the
// rest of that one goes a value at a time.
func (s chunker) flush() {
	target, foreign, to := base("targets"), GP64(), s.id
	SHLQ(U8(4), s.id)
	ADDQ(s.id, target)
	MOVQ(Mem{Base: target}, to)
	MOVQ(s.mask, foreign)
	LEAQ(at(to, foreign, 1).Offset(1), foreign)
	MOVQ(foreign, Mem{Base: target})
	MOVQ(Mem{Base: target, Disp: 8}, foreign)
	MOVQ(U32(0), Mem{Base: target, Disp: 8})
	ADDQ(foreign, s.cursor)
	ADDQ(foreign, to)

	if k := len(s.src); s.rider { // its stores do not stream, and one that misses holds up all that follow
		next := s.inRows(to)
		ADDQ(argument("dst", k), next)
		PREFETCHT0(Mem{Base: next, Disp: cacheLine})
	}

	each := func(label string, bytes int, write func(from, to Mem)) {
		Label(label)
		for k := range s.src {
			write(at(s.chunks[k], s.cursor, 1), at(Load(Param("dst").Index(k), GP64()), to, 1))
		}
		if k := len(s.src); s.rider {
			dst := s.inRows(to)
			ADDQ(argument("dst", k), dst)
			copyValue(bytes/s.width, at(s.chunks[k], s.inRows(s.cursor), 1), Mem{Base: dst})
		}
		ADDQ(U8(bytes), to)
		ADDQ(U8(bytes), s.cursor)
		TESTQ(s.cursor, s.mask)
		JNZ(LabelRef(label))
	}
	TESTQ(foreign, foreign)
	JNZ(LabelRef("values"))
	each("lines", cacheLine, func(from, to Mem) {
		for half := 0; half < cacheLine; half += avx2.bytes {
			VMOVNTDQ(avx2.load(from.Offset(half)), to.Offset(half))
		}
	})
	JMP(LabelRef("flushed"))
	each("values", s.width, func(from, to Mem) { copyValue(s.width, from, to) })
	Label("flushed")
}
