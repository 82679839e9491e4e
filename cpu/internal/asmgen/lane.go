package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func fence() {
	TEXT("fence", NOSPLIT, "func()")
	SFENCE()
	RET()
}

// seatOf returns the seat of a kernel.Place, which is its high half.
func seatOf(place Mem) GPVirtual { return loadID(place.Offset(4)) }

// bufferOf returns the address of a seat's buffer in a kernel.Buffers.
func bufferOf(buffers, seat Register) GPVirtual {
	buffer := address(at(seat, seat, 2))
	MOVQ(at(buffers, buffer, 8), buffer)
	return buffer
}

// A lane stores each row in its seat's chunk, and streams out a chunk that fills. See kernel.Lane.
type lane struct {
	strands
	places, chunks, stride, mask Register
}

// moveLane takes any positive number of rows.
func moveLane(width, n int) {
	function(fmt.Sprintf("lane%dx%d", width, n), "places []uint64, dst [2][][]byte, src [2]*byte, chunks []byte, stride, mask int")
	l := lane{newStrands(width, n), base("places"), base("chunks"), Load(Param("stride"), GP64()), Load(Param("mask"), GP64())}
	loop := newResumableLoop("places")
	loop.emit(l.sources, func(sources []Mem, j int) {
		to, row := l.locate(at(l.places, loop.i, 8).Offset(8 * j))
		l.store(sources, j, to)
		jumpIf(row, JE, l.mask, loop.leave(j))
	})
	l.flush(at(l.places, loop.i, 8).Offset(-8))
	loop.resume()
	done()
}

// locate returns where in the chunks a place lies, and its row in its chunk.
func (l lane) locate(place Mem) (to Mem, row Register) {
	chunk, row := GP64(), GP64()
	MOVQ(place, row)
	MOVQ(row, chunk)
	SHRQ(U8(32), chunk)
	ANDQ(l.mask, row)
	IMULQ(l.stride, chunk)
	ADDQ(l.chunks, chunk)
	index, scale := strands{width: l.width * len(l.src)}.inBytes(row)
	return at(chunk, index, scale), row
}

// store puts the values of row j side by side, with one store where they fit a register.
func (l lane) store(sources []Mem, j int, to Mem) {
	if len(sources) == 2 && l.width == 8 {
		x := XMM()
		VMOVQ(sources[0].Offset(8*j), x)
		VMOVHPD(sources[1].Offset(8*j), x, x)
		VMOVDQU(x, to)
		return
	}
	for k, from := range sources {
		copyValue(l.width, from.Offset(j*l.width), to.Offset(k*l.width))
	}
}

// flush streams out the chunk that a place has filled, a cache line of each column at a time.
func (l lane) flush(place Mem) {
	seat, first := seatOf(place), loadID(place)
	end, shift := address(Mem{Base: first, Disp: 1}), U8(bits.TrailingZeros(uint(l.width)))
	SUBQ(l.mask, first)
	SHLQ(shift, first)
	SHLQ(shift, end)
	var dst []Register
	for k := range l.src {
		dst = append(dst, bufferOf(Load(Param("dst").Index(k).Base(), GP64()), seat))
	}
	chunk := seat
	IMULQ(l.stride, chunk)
	ADDQ(l.chunks, chunk)

	Label("lines")
	var lines [2][2]VecVirtual
	for half := range 2 {
		from := Mem{Base: chunk, Disp: half * avx2.bytes * len(dst)}
		lines[0][half] = avx2.load(from)
		if len(dst) == 2 {
			lines[0][half], lines[1][half] = unzip(l.width, lines[0][half], avx2.load(from.Offset(avx2.bytes)))
		}
	}
	for k := range dst {
		for half, x := range lines[k] {
			VMOVNTDQ(x, at(dst[k], first, 1).Offset(half*avx2.bytes))
		}
	}
	ADDQ(U32(cacheLine*len(dst)), chunk)
	ADDQ(U8(cacheLine), first)
	jumpIf(first, JB, end, "lines")
}

// unzip returns the even and the odd values of two vectors.
func unzip(width int, a, b VecVirtual) (even, odd VecVirtual) {
	even, odd = YMM(), YMM()
	if width == 16 {
		VINSERTI128(U8(1), b.AsX(), a, even)
		VPERM2I128(U8(0x31), b, a, odd)
		return even, odd
	}
	selectors := [2]U8{0x88, 0xDD}
	if width == 8 {
		selectors = [2]U8{0x44, 0xEE}
	}
	for k, x := range []VecVirtual{even, odd} {
		VSHUFPS(selectors[k], b, a, x)
		VPERMQ(U8(0xD8), x, x)
	}
	return even, odd
}

// moveDirectly stores each row straight at its place, and prefetches the place of the row lookAhead further on.
func moveDirectly(width int) {
	function(fmt.Sprint("directLane", width), "places []uint64, dst [][]byte, src [1]*byte")
	places, dst, s := base("places"), base("dst"), newStrands(width, 1)
	locate := func(place Mem) Mem {
		index, scale := s.inBytes(loadID(place))
		return at(bufferOf(dst, seatOf(place)), index, scale)
	}
	eachRow("places", unroll/2, func(i Register) {
		from := s.sources(i, unroll/2)[0]
		for j := range unroll / 2 {
			PREFETCHT0(locate(at(places, i, 8).Offset(8 * (j + lookAhead))))
			copyValue(width, from.Offset(j*width), locate(at(places, i, 8).Offset(8*j)))
		}
	})
	done()
}
