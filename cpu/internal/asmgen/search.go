package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// search follows kernel.Set.Search. Vectors find each key's bucket, and adjust the results. The look-ups in between
// are scalar: on AMD, and on Intel with the microcode against Downfall, a gather is slower than its loads.
func (v isa) search() {
	function("search"+v.name, "ids []uint32, keys []uint64, bounds []int64, guide []uint32, parameters [10]int64")
	ids, keys := base("ids"), base("keys")
	parameter := func(i int, broadcast func(...Op)) VecVirtual {
		x := v.vector()
		broadcast(argument("parameters", i), x)
		return x
	}
	wide := func(i int) VecVirtual { return parameter(i, VPBROADCASTQ) }

	flip, low, high, narrow, lift, origin, shift := wide(0), wide(1), wide(2), wide(3), wide(4), wide(5), wide(6)
	eachRowAt("buckets", "ids", v.bytes/8, func(i Register) {
		PREFETCHT0(at(keys, i, 8).Offset(2 * readAhead))
		bucket := v.xored(flip, at(keys, i, 8))
		v.takeIfGreater(8, low, bucket, low, bucket)
		v.takeIfGreater(8, bucket, high, high, bucket)
		VPSUBQ(low, bucket, bucket)
		VPSRLVQ(narrow, bucket, bucket)
		v.xor(splat64(0x433<<52), bucket, bucket)
		VSUBPD(lift, bucket, bucket)
		VPSUBQ(origin, bucket, bucket)
		VPSRLVQ(shift, bucket, bucket)
		v.storeLowHalves(bucket, at(ids, i, 4))
	})

	firstStep := argument("parameters", 7)
	CMPQ(firstStep, U8(1))
	JE(LabelRef("even"))
	lookUp("uneven", ids, keys, &firstStep)
	JMP(LabelRef("found"))
	Label("even")
	lookUp("oneStep", ids, keys, nil)

	Label("found")
	count, first := parameter(8, VPBROADCASTD), parameter(9, VPBROADCASTD)
	eachRowAt("results", "ids", v.lanes(), func(i Register) {
		v.move(v.plus(v.apply(VPMINUD, at(ids, i, 4), count), first), at(ids, i, 4))
	})
	done()
}

// lookUp replaces each bucket by the number of bounds that its key passes. Without a first step there is only the last.
func lookUp(label string, ids, keys Register, firstStep *Mem) {
	bounds, guide, flip := base("bounds"), base("guide"), Load(Param("parameters").Index(0), GP64())
	// pair takes two rows through the steps together.
	pair := func(ids, keys Mem) {
		var key, place [2]GPVirtual
		for j := range key {
			key[j], place[j] = GP64(), loadID(at(guide, loadID(ids.Offset(4*j)), 4))
			MOVQ(keys.Offset(8*j), key[j])
			XORQ(flip, key[j])
		}
		halve := func(further func(place Register) Mem) {
			for j := range key {
				beyond := GP64()
				LEAQ(further(place[j]), beyond)
				CMPQ(key[j], at(bounds, beyond, 8).Offset(-8))
				CMOVQGE(beyond, place[j])
			}
		}
		if firstStep != nil {
			step, again := GP64(), fmt.Sprint("halve", ids.Disp)
			MOVQ(*firstStep, step)
			Label(again)
			halve(func(place Register) Mem { return at(place, step, 1) })
			SHRQ(U8(1), step)
			JNZ(LabelRef(again))
		} else {
			halve(func(place Register) Mem { return Mem{Base: place, Disp: 1} })
		}
		for j := range key {
			MOVL(place[j].As32(), ids.Offset(4*j))
		}
	}
	eachRowAt(label, "ids", cacheLine/8, func(i Register) {
		PREFETCHT0(at(keys, i, 8).Offset(8 * blockRows))
		for j := 0; j < cacheLine/8; j += 2 {
			pair(at(ids, i, 4).Offset(4*j), at(keys, i, 8).Offset(8*j))
		}
	})
}
