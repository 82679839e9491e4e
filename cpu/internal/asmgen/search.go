package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// search follows kernel.Set.Search step for step, with four vectors of keys in flight to hide the gathers' latency.
func (v isa) search() {
	const inFlight = 4
	function("search"+v.name, "ids []uint32, keys []uint64, bounds []int64, guide []uint32, parameters [10]int64")
	Attributes(0) // its frame is too large for NOSPLIT
	ids, keys, bounds, guide := base("ids"), base("keys"), base("bounds"), base("guide")

	Comment("The keys and their places need the registers, so the parameters go on the stack.")
	parameter := func(i int) Mem {
		address, _ := Param("parameters").Index(i).Resolve()
		x, local := v.vector(), AllocLocal(v.bytes)
		VPBROADCASTQ(address.Addr, x)
		v.move(x, local)
		return local
	}
	flip, low, high := parameter(0), parameter(1), parameter(2)
	narrow, lift, origin, shift := parameter(3), parameter(4), parameter(5), parameter(6)
	firstStep, count, first := parameter(7), parameter(8), parameter(9)
	lowHalves := table("lowHalves", func(i int) uint32 { return uint32(i&1 - 1) })

	eachRow("ids", inFlight*v.bytes/8, func(i Register) {
		var key, place [inFlight]VecVirtual
		for j := range inFlight {
			from := at(keys, i, 8).Offset(j * v.bytes)
			if j*v.bytes%64 == 0 {
				PREFETCHT0(from.Offset(2 * readAhead))
			}
			key[j] = v.load(from)
			v.xor(flip, key[j], key[j])
			bucket := v.load(low)
			v.takeIfGreater(8, key[j], low, key[j], bucket)
			v.takeIfGreater(8, key[j], high, high, bucket)
			VPSUBQ(low, bucket, bucket)
			VPSRLVQ(narrow, bucket, bucket)
			v.xor(splat64(0x433<<52), bucket, bucket)
			VSUBPD(lift, bucket, bucket)
			VPSUBQ(origin, bucket, bucket)
			VPSRLVQ(shift, bucket, bucket)
			place[j] = v.gather(at(guide, bucket, 4))
			v.and(lowHalves, place[j], place[j])
		}

		steps, step := v.load(firstStep), GP64()
		MOVQ(firstStep, step)
		Label("halve")
		for j := range inFlight {
			further := v.vector()
			VPADDQ(steps, place[j], further)
			v.takeIfGreater(8, v.gather(at(bounds, further, 8).Offset(-8)), key[j], place[j], further)
			v.move(further, place[j])
		}
		VPSRLQ(U8(1), steps, steps)
		SHRQ(U8(1), step)
		JNZ(LabelRef("halve"))

		for j := range inFlight {
			v.takeIfGreater(8, place[j], count, count, place[j])
			VPADDQ(first, place[j], place[j])
			v.storeLowHalves(place[j], at(ids, i, 4).Offset(j*v.bytes/2))
		}
	})
	VZEROUPPER()
	RET()
}
