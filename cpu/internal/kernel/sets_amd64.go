//go:build !purego

package kernel

import (
	"github.com/klauspost/cpuid/v2"
)

// AVX2 returns the AVX2 kernels, or nil if this processor or build cannot run them.
func AVX2() *Set {
	if !cpuid.CPU.Supports(cpuid.AVX2) {
		return nil
	}
	return &Set{
		lanes:     16, // two vectors: the search keeps that many rows in flight
		hashing:   hashingAVX2,
		copyViews: copyViews,
		fill32:    fill32,
		descents:  descents,
		prefixes:  prefixes,
		descend:   descend,
		compare:   compare,
		search:    searchAVX2,
		deal:      deal,

		floorDivide: floorDivide, inWindow: inWindow, quotientsInWindow: quotientsInWindow, inGrid: inGrid, knownStrings: knownStrings,

		count: count,
		scatter: [33][2]scatterFunc{
			1: {scatter1x1, scatter1x2}, 2: {scatter2x1, scatter2x2}, 4: {scatter4x1, scatter4x2},
			8: {scatter8x1, scatter8x2}, 16: {scatter16x1, scatter16x2}, 32: {scatter32x1, scatter32x2},
		},
		scatterShort: [33][2]scatterFunc{
			1: {scatter1x1Short, scatter1x2Short}, 2: {scatter2x1Short, scatter2x2Short},
			4: {scatter4x1Short, scatter4x2Short}, 8: {scatter8x1Short, scatter8x2Short},
			16: {scatter16x1Short, scatter16x2Short}, 32: {scatter32x1Short, scatter32x2Short},
		},
		chunked: [33][2]chunkedFunc{
			1: {chunked1x1, chunked1x2}, 2: {chunked2x1, chunked2x2}, 4: {chunked4x1, chunked4x2},
			8: {chunked8x1, chunked8x2}, 16: {chunked16x1, chunked16x2}, 32: {chunked32x1, chunked32x2},
		},
		ridden:  [33][2]chunkedFunc{4: {chunked4x1Rider, chunked4x2Rider}, 8: {chunked8x1Rider, chunked8x2Rider}},
		measure: [9]measureFunc{4: measure4, 8: measure8},
		// AVX2 has no wider move for long strings.
		moveBytes: [9][2]moveBytesFunc{4: {moveBytes4By32AVX2, moveBytes4By32AVX2}, 8: {moveBytes8By32AVX2, moveBytes8By32AVX2}},

		place:          place,
		placeOneString: placeOneString,
		placeStrings:   placeStrings,
		lane: [33][2]laneFunc{
			1: {lane1x1}, 2: {lane2x1}, 4: {lane4x1, lane4x2}, 8: {lane8x1, lane8x2}, 16: {lane16x1, lane16x2}, 32: {lane32x1},
		},
		directLane: [33]func([]uint64, [][]byte, [1]*byte){
			1: directLane1, 2: directLane2, 4: directLane4, 8: directLane8, 16: directLane16, 32: directLane32,
		},
		stringLane: [9][3]stringLaneFunc{
			4: {stringLane4By16, stringLane4By32, stringLane4By64}, 8: {stringLane8By16, stringLane8By32, stringLane8By64},
		},
		fence: fence,
	}
}

// AVX512 returns the AVX-512 kernels, or nil if this processor or build cannot run them. Counting, measuring and
// scattering fixed widths take one store a row whatever the vector width, so they are shared with AVX2.
func AVX512() *Set {
	s := AVX2()
	if s == nil || !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ, cpuid.AVX512VL, cpuid.BMI2) {
		return nil
	}
	s.lanes = 32
	s.hashing = hashingAVX512
	s.search = searchAVX512
	s.moveBytes = [9][2]moveBytesFunc{
		4: {moveBytes4By32AVX512, moveBytes4By64AVX512}, 8: {moveBytes8By32AVX512, moveBytes8By64AVX512},
	}
	return s
}

var hashingAVX2 = hashing{
	murmur3Words: murmur3WordsAVX2, murmur2Words: murmur2WordsAVX2, crcWords: crcWordsAVX2, fnvWords: fnvWordsAVX2,
	murmur3Strings: murmur3StringsAVX2, sparkStrings: sparkStringsAVX2, murmur2Strings: murmur2StringsAVX2,
	murmur3Packed: murmur3PackedAVX2, bigEndian: bigEndianAVX2, combine: combineAVX2,
	scale: scaleAVX2, modulo: moduloAVX2, modulo64: modulo64AVX2,
}

var hashingAVX512 = hashing{
	murmur3Words: murmur3WordsAVX512, murmur2Words: murmur2WordsAVX512, crcWords: crcWordsAVX512, fnvWords: fnvWordsAVX512,
	murmur3Strings: murmur3StringsAVX512, sparkStrings: sparkStringsAVX512, murmur2Strings: murmur2StringsAVX512,
	murmur3Packed: murmur3PackedAVX512, bigEndian: bigEndianAVX512, combine: combineAVX512,
	scale: scaleAVX512, modulo: moduloAVX512, modulo64: modulo64AVX512,
}
