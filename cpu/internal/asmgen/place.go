package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The fields of a kernel.Room and of a kernel.Lengths, in bytes.
const (
	roomNext, roomEnd, roomSize = 0, 8, 16
	lengthsWidth, lengthsSize   = 24, 32
)

// takePlace gives a row the next place of a room, or jumps if it has none.
func takePlace(room, place Mem, full string) {
	next := copyOf(room.Offset(roomNext))
	jumpIf(next, JE, room.Offset(roomEnd), full)
	MOVQ(next, place)
	INCQ(next)
	MOVQ(next, room.Offset(roomNext))
}

func place() {
	function("place", "places []uint64, ids []uint32, words []int64", "placed int")
	places, rooms := base("places"), base("words")
	placeRows(func(i Register, j int, id GPVirtual, full string) {
		ADDQ(id, id)
		takePlace(at(rooms, id, 8), at(places, i, 8).Offset(8*j), full)
	})
}

// placeRows emits a loop whose body places row i+j, or jumps. It returns the number of rows that were placed.
func placeRows(body func(i Register, j int, id GPVirtual, full string)) {
	const step = unroll / 2
	ids := base("ids")
	row := eachRow("ids", step, func(i Register) {
		for j := range step {
			body(i, j, loadID(at(ids, i, 4).Offset(4*j)), fmt.Sprint("full", j))
		}
	})
	JMP(LabelRef("full0"))
	for j := step - 1; j > 0; j-- {
		Label(fmt.Sprint("full", j))
		INCQ(row)
	}
	Label("full0")
	Store(row, ReturnIndex(0))
	RET()
}

// charge takes an amount from what is left, and returns the rest.
func charge(left Mem, amount Register) Register {
	rest := copyOf(left)
	SUBQ(amount, rest)
	MOVQ(rest, left)
	return rest
}

// placeOneString is placeStrings for the commonest rows: those with one string, whose offsets have 32 bits.
func placeOneString() {
	function("placeOneString", "places []uint64, ids []uint32, words []int64, offsets []int32, rowBits int64", "placed int")
	places, words, offsets, rowBits := base("places"), base("words"), base("offsets"), Load(Param("rowBits"), GP64())
	placeRows(func(i Register, j int, id GPVirtual, full string) {
		SHLQ(U8(5), id)
		ADDQ(words, id)
		room, length, bits := Mem{Base: id}, loadID(at(offsets, i, 4).Offset(4*j+4)), GP64()
		SUBL(at(offsets, i, 4).Offset(4*j), length.As32())
		LEAQ(at(rowBits, length, 8), bits)
		ORQ(charge(room.Offset(roomSize), length), charge(room.Offset(roomSize+8), bits))
		JS(LabelRef(full))
		takePlace(room, at(places, i, 8).Offset(8*j), full)
	})
}

// placeStrings takes any positive number of rows.
func placeStrings() {
	function("placeStrings",
		"places []uint64, ids []uint32, words []int64, columns [][4]uintptr, from int, rowBits int64", "placed int")
	places, ids, words, from := base("places"), base("ids"), base("words"), Load(Param("from"), GP64())
	last := Load(Param("columns").Len(), GP64())
	SHLQ(U8(3), last)
	ADDQ(U8(roomSize), last) // where in a partition's words the bits are
	length, offsets := GP64(), GP64()
	row := eachRow("ids", 1, func(i Register) {
		room, column, k := loadID(at(ids, i, 4)), base("columns"), GP64()
		LEAQ(at(words, room, 8), k)
		IMULQ(last, room)
		ADDQ(k, room)
		bytes, signs := zero(), zero()
		MOVL(U32(roomSize), k.As32())

		Label("columns")
		MOVQ(Mem{Base: column}, offsets)
		jumpIf(Mem{Base: column, Disp: lengthsWidth}, JNE, U8(4), "wide")
		MOVL(at(offsets, from, 4).Offset(4), length.As32())
		SUBL(at(offsets, from, 4), length.As32())
		Label("charge")
		ADDQ(length, bytes)
		ORQ(charge(at(room, k, 1), length), signs)
		ADDQ(U8(lengthsSize), column)
		ADDQ(U8(8), k)
		jumpIf(k, JB, last, "columns")

		bits := Load(Param("rowBits"), GP64())
		LEAQ(at(bits, bytes, 8), bits)
		SUBQ(bits, at(room, last, 1))
		JS(LabelRef("done"))
		TESTQ(signs, signs)
		JS(LabelRef("done"))
		takePlace(Mem{Base: room}, at(places, i, 8), "done")
		INCQ(from)
	})
	Label("done")
	Store(row, ReturnIndex(0))
	RET()

	Label("wide")
	MOVQ(at(offsets, from, 8).Offset(8), length)
	SUBQ(at(offsets, from, 8), length)
	JMP(LabelRef("charge"))
}
