package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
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

// count has time to spare for memory, so it prefetches for the next block: its ids, and 8 bytes a row of its keys.
func count() {
	function("count", "counts, ids []uint32, ahead []byte")
	counts, ids, ahead := base("counts"), base("ids"), base("ahead")
	eachRow("ids", unroll, func(i Register) {
		PREFETCHT0(at(ids, i, 4).Offset(4 * blockRows))
		for j := range unroll {
			if j*8%cacheLine == 0 {
				PREFETCHT0(at(ahead, i, 8).Offset(8 * j))
			}
			INCL(at(counts, loadID(at(ids, i, 4).Offset(4*j)), 4))
		}
	})
	RET()
}

// fill32 follows kernel.Fill, a byte of the bitmap at a time.
func fill32() {
	v := avx2
	function("fill32", "elements []uint32, bitmap []uint64, value uint32")
	elements, bitmap, value := base("elements"), base("bitmap"), v.broadcast("value", 4)
	toSign := v.load(table("bitToSign", func(i int) uint32 { return uint32(31 - i) }))
	eachRow("elements", v.lanes(), func(i Register) {
		x := v.vector()
		VPBROADCASTB(Mem{Base: bitmap}, x)
		INCQ(bitmap)
		VBLENDVPS(v.apply(VPSLLVD, toSign, x), value, v.load(at(elements, i, 4)), x)
		v.move(x, at(elements, i, 4))
	})
	done()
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
		x := XMM()
		if width == avx2.bytes {
			x = YMM()
		}
		VMOVDQU(from, x)
		VMOVDQU(x, to)
	}
}

// strands are the one or two columns that a kernel moves together.
type strands struct {
	width int
	src   []Register
}

func newStrands(width, n int) strands { return strands{width, pointers("src", n)} }

func pointers(name string, n int) (all []Register) {
	for k := range n {
		all = append(all, Load(Param(name).Index(k), GP64()))
	}
	return all
}

// inBytes returns an index and the scale that make a row's number an offset. An address scales by 8 at most.
func (s strands) inBytes(row Register) (Register, int) {
	for scale := 8; scale < s.width; scale *= 2 {
		row = address(at(row, row, 1))
	}
	return row, min(s.width, 8)
}

// sources prefetches ahead of n rows from row i, and returns where each strand's row i lies.
func (s strands) sources(i Register, n int) (all []Mem) {
	index, scale := s.inBytes(i)
	for _, src := range s.src {
		all = append(all, at(src, index, scale))
		for line := 0; line < n*s.width; line += cacheLine {
			PREFETCHT0(at(src, index, scale).Offset(2*readAhead + line))
		}
	}
	return all
}

// lookAhead is kernel.lookAhead. If it were more, that package's tests would read a guard page.
const lookAhead = 64

// scatter stores each row straight at its partition's next position. It prefetches that partition's next line or, if
// partitions are short, the line of a later row.
func scatter(width, n int, short bool) {
	name := fmt.Sprintf("scatter%dx%d", width, n)
	if short {
		name += "Short"
	}
	function(name, "ids, next []uint32, dst, src [3]*byte")
	ids, next, dst, s := base("ids"), base("next"), pointers("dst", n), newStrands(width, n)
	eachRow("ids", unroll/2, func(i Register) {
		PREFETCHT0(at(ids, i, 4).Offset(readAhead))
		sources := s.sources(i, unroll/2)
		for j := range unroll / 2 {
			cursor := at(next, loadID(at(ids, i, 4).Offset(4*j)), 4)
			position, following := loadID(cursor), GP32()
			LEAL(Mem{Base: position, Disp: 1}, following)
			MOVL(following, cursor)
			index, scale := s.inBytes(position)
			for k, from := range sources {
				copyValue(width, from.Offset(j*width), at(dst[k], index, scale))
			}
			ahead := cacheLine
			if short {
				later := loadID(at(ids, i, 4).Offset(4 * (j + lookAhead)))
				index, _ = s.inBytes(loadID(at(next, later, 4)))
				ahead = 0
			}
			for k := range sources {
				PREFETCHT0(at(dst[k], index, scale).Offset(ahead))
			}
		}
	})
	done()
}
