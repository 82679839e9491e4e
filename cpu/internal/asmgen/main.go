// Command asmgen writes the assembly of package kernel. It is a module of its own, so that users never depend on avo.
//
// Every function takes its row count from its first slice of ids or hashes. That count is positive and a
// multiple of two vectors; the Go callers see to that and to every other bound.
package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	for _, v := range []isa{avx2, avx512} {
		v.hashes()
		v.reductions()
		v.search()
		for chunk := 32; chunk <= v.bytes; chunk *= 2 {
			v.moveBytes(4, chunk)
			v.moveBytes(8, chunk)
		}
	}
	descents()
	prefixes()
	descend()
	compare()
	copyViews()
	fill32()
	count()
	measure(4)
	measure(8)
	place()
	placeOneString()
	placeStrings()
	fence()
	for step := 16; step <= 64; step *= 2 {
		moveStringLane(4, step)
		moveStringLane(8, step)
	}
	for width := 1; width <= 32; width *= 2 {
		moveDirectly(width)
		for strands := 1; strands <= 2; strands++ {
			scatter(width, strands, false)
			scatter(width, strands, true)
			chunked(width, strands, false)
			if strands == 1 || width >= 4 && width <= 16 {
				moveLane(width, strands)
			}
			if width == 4 || width == 8 {
				chunked(width, strands, true)
			}
		}
	}
	Generate()
}

const (
	// readAhead is how far ahead, in bytes, a loop prefetches its input. The hardware stops at each page's end.
	readAhead = 1024
	// blockRows is how far ahead the next call's rows lie, which a loop with time to spare can prefetch.
	blockRows = 1024
)

// function starts one, given the text of its parameters and of any result.
func function(name, parameters string, result ...string) {
	TEXT(name, NOSPLIT, fmt.Sprintf("func(%s) (%s)", parameters, strings.Join(result, ", ")))
	Pragma("noescape")
}

// base returns the address of a slice parameter.
func base(name string) Register { return Load(Param(name).Base(), GP64()) }

// parameter addresses a parameter, or a part of one, where it lies.
func parameter(c gotypes.Component) Mem {
	resolved, _ := c.Resolve()
	return resolved.Addr
}

// at addresses element i of an array of the given width.
func at(array, i Register, width int) Mem { return Mem{Base: array, Index: i, Scale: uint8(width)} }

// eachRow emits a loop over the rows of a slice parameter, step at a time.
func eachRow(slice string, step int, body func(i Register)) { eachRowAt("rows", slice, step, body) }

// eachRowAt is eachRow for a function with several such loops.
func eachRowAt(label, slice string, step int, body func(i Register)) {
	i := GP64()
	XORQ(i, i)
	Label(label)
	body(i)
	ADDQ(U8(step), i)
	CMPQ(i, parameter(Param(slice).Len()))
	JB(LabelRef(label))
}
