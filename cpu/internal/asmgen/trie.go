package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These two follow the kernel package's trie.rank, and are the same for both instruction sets.

// descend sets each row's rank to the number of its value, and notes where its string starts and ends. Several rows step
// together, so that their loads overlap, and nearly always as often as the last did, so that the branch is predicted.
func descend() {
	const together = 8
	function("descend", "ranks, rows []uint32, places [][2]uint32, offsets []int32, data []byte, columns []uint32, steps []int64, root int64, depth int")
	data, columns, steps := base("data"), base("columns"), base("steps")
	row := AllocLocal(8) // there is no register to spare
	MOVQ(U32(0), row)
	Label("rows")
	i, rows, offsets, places := GP64(), base("rows"), base("offsets"), base("places")
	MOVQ(row, i)
	var cursors [together]GPVirtual
	for j := range cursors {
		both := loadID(at(rows, i, 4).Offset(4 * j))
		MOVQ(at(offsets, both, 4), both)
		MOVQ(both, at(places, i, 8).Offset(8*j))
		cursors[j] = loadID(at(places, i, 8).Offset(8 * j))
		ADDQ(parameter(Param("root")), cursors[j])
	}
	left := Load(Param("depth"), GP64())

	Label("step")
	for _, cursor := range cursors {
		read, node := GP64(), GP64()
		MOVL(cursor.As32(), read.As32())
		MOVBLZX(at(data, read, 1), read.As32())
		MOVQ(cursor, node)
		SHRQ(U8(32), node)
		ADDL(at(columns, read, 4), node.As32())
		ADDQ(at(steps, node, 8), cursor)
	}
	DECQ(left)
	JG(LabelRef("step"))
	inner := copyOf(cursors[0])
	for _, cursor := range cursors[1:] {
		ORQ(cursor, inner)
	}
	JS(LabelRef("step"))

	ranks := base("ranks")
	MOVQ(row, i)
	for j, cursor := range cursors {
		SHRQ(U8(32), cursor)
		MOVL(cursor.As32(), at(ranks, i, 4).Offset(4*j))
	}
	ADDQ(U8(together), i)
	MOVQ(i, row)
	jumpIf(i, JB, lengthOf("ranks"), "rows")
	RET()
}

// compare turns the number of each row's value into its rank. It has two loops, since the processor overlaps more rows
// where each has a shorter chain of dependent steps.
func compare() {
	v := avx2
	function("compare", "ranks, stops []uint32, places [][2]uint32, data, padded []byte, starts []uint32, partings [][4]uint32")
	ranks, stops, places := base("ranks"), base("stops"), base("places")
	data, padded, starts := base("data"), base("padded"), base("starts")

	eachRowAt("stops", "ranks", 1, func(i Register) {
		value := loadID(at(ranks, i, 4))
		text, position, differ := loadID(at(places, i, 8)), loadID(at(starts, value, 4)), GP64()
		MOVL(position.As32(), at(ranks, i, 4))
		agree := func(offset int, mask GPVirtual) GPVirtual {
			equal := v.vector()
			VPCMPEQB(at(padded, position, 1).Offset(offset), v.load(at(data, text, 1).Offset(offset)), equal)
			VPMOVMSKB(equal, mask.As32())
			return mask
		}
		Label("chunk")
		SHLQ(U8(v.bytes), agree(v.bytes, differ))
		ORQ(agree(0, GP64()), differ)
		INCQ(differ) // which makes the first byte that differs the lowest bit
		JNZ(LabelRef("differ"))
		ADDQ(U8(2*v.bytes), text)
		ADDQ(U8(2*v.bytes), position)
		CMPL(position.As32(), at(starts, value, 4).Offset(4))
		JB(LabelRef("chunk"))
		DECQ(text)
		INCQ(differ)
		Label("differ")
		TZCNTQ(differ, differ)
		ADDQ(differ, text)
		MOVL(text.As32(), at(stops, i, 4))
	})

	partings := base("partings")
	eachRowAt("ranks", "ranks", 1, func(i Register) {
		parts, end, index := loadID(at(stops, i, 4)), loadID(at(places, i, 8).Offset(4)), loadID(at(ranks, i, 4))
		SUBL(at(places, i, 8), index.As32())
		CMPL(parts.As32(), end.As32())
		CMOVLHI(end.As32(), parts.As32())
		ADDL(parts.As32(), index.As32())
		mine, its := GP32(), GP32()
		MOVBLZX(at(data, parts, 1), mine)
		MOVBLZX(at(padded, index, 1), its)
		CMPL(parts.As32(), end.As32())
		ADCL(index.As32(), index.As32())
		CMPL(mine, its)
		ADCL(index.As32(), index.As32())
		MOVL(loadID(at(partings, index, 4)).As32(), at(ranks, i, 4))
	})
	done()
}
