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
		v.hashWords("murmur3", murmur3{v}, true)
		v.hashWords("murmur2", murmur2{v}, true)
		v.hashWords("crc", crc{v}, false)
		v.hashStrings("murmur3", murmur3{v})
		v.hashStrings("spark", spark{murmur3{v}})
		v.hashStrings("murmur2", murmur2{v})
		v.fnvWords()
		v.murmur3Packed()
		v.bigEndian()
		v.combine()
		v.scale()
		v.modulo()
		v.modulo64()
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
	deal()
	inWindow(false)
	inWindow(true)
	inGrid()
	knownStrings()
	floorDivide()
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

// lengthOf addresses the length of a slice parameter.
func lengthOf(slice string) Mem { return parameter(Param(slice).Len()) }

// argument addresses element i of an array parameter.
func argument(name string, i int) Mem { return parameter(Param(name).Index(i)) }

// at addresses element i of an array of the given width.
func at(array, i Register, width int) Mem { return Mem{Base: array, Index: i, Scale: uint8(width)} }

// loadID zero-extends a 32-bit id or position.
func loadID(from Mem) GPVirtual {
	id := GP64()
	MOVL(from, id.As32())
	return id
}

// copyOf loads 64 bits into a new register.
func copyOf(from Op) GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

// address puts an address, or any sum of that form, in a new register.
func address(of Mem) GPVirtual {
	r := GP64()
	LEAQ(of, r)
	return r
}

func zero() GPVirtual {
	r := GP64()
	XORL(r.As32(), r.As32())
	return r
}

// jumpIf compares a with b, and makes a conditional jump: with JA, if a is above b.
func jumpIf(a Op, jump func(Op), b Op, label string) {
	CMPQ(a, b)
	jump(LabelRef(label))
}
