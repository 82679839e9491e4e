package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// eachRow emits a loop over the rows of a slice parameter, step at a time, and returns its counter.
func eachRow(slice string, step int, body func(i Register)) Register {
	return eachRowAt("rows", slice, step, body)
}

// eachRowAt is eachRow for a function with several such loops.
func eachRowAt(label, slice string, step int, body func(i Register)) Register {
	i := GP64()
	XORQ(i, i)
	Label(label)
	body(i)
	ADDQ(U8(step), i)
	jumpIf(i, JB, lengthOf(slice), label)
	return i
}

// A resumableLoop takes any number of rows, several to a turn while they last. A row can leave it for rare work, after
// which it goes on with the next.
type resumableLoop struct {
	i      GPVirtual
	length Mem
}

func newResumableLoop(slice string) resumableLoop {
	return resumableLoop{GP64(), lengthOf(slice)}
}

// emit writes the loop, whose body handles row i+j. The rare work is to follow, and finds i just past its row.
func (l resumableLoop) emit(sources func(i Register, rows int) []Mem, body func(sources []Mem, j int)) {
	const step = unroll / 2
	turn := func(label string, rows, prefetched int, otherwise string) {
		Label(label)
		end := address(Mem{Base: l.i, Disp: rows})
		jumpIf(end, JA, l.length, otherwise)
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
		Label(l.leave(j))
		ADDQ(U8(j+1), l.i)
		JMP(LabelRef("rare"))
	}
	Label("rare")
}

// leave is where row i+j jumps for the rare work.
func (resumableLoop) leave(j int) string { return fmt.Sprint("leave", j) }

// resume ends the rare work. What follows it runs after the last row.
func (resumableLoop) resume() {
	JMP(LabelRef("rows"))
	Label("done")
}
