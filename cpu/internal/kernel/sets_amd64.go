//go:build !purego

package kernel

import "github.com/klauspost/cpuid/v2"

// AVX2 returns the AVX2 kernels, or nil if this processor or build cannot run them.
func AVX2() *Set {
	if !cpuid.CPU.Supports(cpuid.AVX2) {
		return nil
	}
	return &Set{
		lanes:       16, // two vectors: the search keeps that many rows in flight
		murmurWords: murmurWordsAVX2,
		murmurBytes: murmurBytesAVX2,
		reduce:      reduceAVX2,
		search:      searchAVX2,
		count:       count,
		rank:        rank,
		scatter: [33]func(dst, src []byte, positions []uint32){
			1: scatter1, 2: scatter2, 4: scatter4, 8: scatter8, 16: scatter16, 32: scatter32,
		},
		moveBytes: [9]moveBytesFunc{4: moveBytes4AVX2, 8: moveBytes8AVX2},
	}
}

// AVX512 returns the AVX-512 kernels, or nil if this processor or build cannot run them. Counting, ranking and
// scattering fixed widths take one store a row whatever the vector width, so they are shared with AVX2.
func AVX512() *Set {
	s := AVX2()
	if s == nil || !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ, cpuid.AVX512VL, cpuid.BMI2) {
		return nil
	}
	s.lanes = 32
	s.murmurWords = murmurWordsAVX512
	s.murmurBytes = murmurBytesAVX512
	s.reduce = reduceAVX512
	s.search = searchAVX512
	s.moveBytes = [9]moveBytesFunc{4: moveBytes4AVX512, 8: moveBytes8AVX512}
	return s
}
