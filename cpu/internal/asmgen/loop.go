package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A resumableLoop takes any number of rows, several to a turn while they last. A row can leave it for rare work, after
// which it goes on with the next.
type resumableLoop struct {
	i      GPVirtual
	length Mem
}

func newResumableLoop(slice string) resumableLoop {
	return resumableLoop{GP64(), parameter(Param(slice).Len())}
}

// emit writes the loop, whose body handles row i+j. The rare work is to follow, and finds i just past its row.
func (l resumableLoop) emit(sources func(i Register, rows int) []Mem, body func(sources []Mem, j int)) {
	const step = unroll / 2
	turn := func(label string, rows, prefetched int, otherwise string) {
		Label(label)
		end := GP64()
		LEAQ(Mem{Base: l.i, Disp: rows}, end)
		CMPQ(end, l.length)
		JA(LabelRef(otherwise))
		from := sources(l.i, prefetched)
		for j := range rows {
			body(from, j)
		}
		ADDQ(U8(rows), l.i)
		JMP(LabelRef(label))
	}
	XORQ(l.i, l.i)
	turn("rows", step, step, "single")
	turn("single", 1, 0, "done")
	for j := range step {
		Label(string(l.leave(j)))
		ADDQ(U8(j+1), l.i)
		JMP(LabelRef("rare"))
	}
	Label("rare")
}

// leave is where row i+j jumps for the rare work.
func (resumableLoop) leave(j int) LabelRef { return LabelRef(fmt.Sprint("leave", j)) }

// resume ends the rare work. What follows it runs after the last row.
func (resumableLoop) resume() {
	JMP(LabelRef("rows"))
	Label("done")
}
