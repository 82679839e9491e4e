// Package kernel holds the inner loops of the CPU backend.
//
// Each loop is written in Go, and those that gain from it also in assembly. A method of [Set] gives the assembly the
// whole vectors that it can safely read, and finishes with the Go twin; the zero Set has no assembly at all. The
// runtime cannot preempt assembly, so callers pass a few thousand rows at a time.
package kernel

import (
	"math/bits"
)

//go:generate go run -C ../asmgen . -out ../kernel/asm_amd64.s -stubs ../kernel/asm_amd64.go -pkg kernel

// Offset is the type of a string column's offsets.
type Offset interface{ int32 | int64 }

// A Set is the kernels for one instruction set.
type Set struct {
	lanes int // rows in a whole vector, a power of two; 0 without assembly

	hashing
	copyViews func(data []byte, offsets []int32, places []uint64, sources [][]byte) (rows int)
	fill32    func(elements []uint32, bitmap []uint64, value uint32)
	descents  func(starts, ends []int32) (signs uint32)
	prefixes  func(words []uint64, strangers, offsets []int32, data, pattern []byte, shared int) (count int)
	descend   func(ranks, rows []uint32, places [][2]uint32, offsets []int32, data []byte, columns []uint32, steps []int64, root int64, depth int)
	compare   func(ranks, stops []uint32, places [][2]uint32, data, padded []byte, starts []uint32, partings [][4]uint32)
	search    func(ids []uint32, keys []uint64, bounds []int64, guide []uint32, parameters [10]int64)
	deal      func(ids, hashes []uint32, cells []uint64, lists []uint32, draw, step uint64, multiplier, shift uint32)

	floorDivide       func(quotients, words []uint64, reciprocal uint64, shift int)
	inWindow          func(numbers []uint32, words []uint64, window []uint32, first uint64) (rows int)
	quotientsInWindow func(numbers []uint32, words []uint64, window []uint32, first, reciprocal uint64, shift int) (rows int)
	inGrid            func(firsts, seconds, grid []uint32, stride uint32) (rows int)
	knownStrings      func(numbers []uint32, offsets []int32, data []byte, cells []uint32, entries *byte, seeds *[8]uint32, most int) (rows int)

	count        func(counts, ids []uint32, ahead []byte)
	scatter      [33][2]scatterFunc // by width, for one strand and for two
	scatterShort [33][2]scatterFunc // for short partitions: it reads lookAhead more ids
	chunked      [33][2]chunkedFunc
	ridden       [33][2]chunkedFunc  // chunked, with a rider
	measure      [9]measureFunc      // by offset width
	moveBytes    [9][2]moveBytesFunc // by offset width, for short strings and for long ones

	place          func(places []uint64, ids []uint32, words []int64) (placed int)
	placeOneString func(places []uint64, ids []uint32, words []int64, offsets []int32, rowBits int64) (placed int)
	placeStrings   func(places []uint64, ids []uint32, words []int64, columns [][4]uintptr, from int, rowBits int64) (placed int)
	lane           [33][2]laneFunc // by width, for one column and for two
	directLane     [33]func(places []uint64, dst [][]byte, src [1]*byte)
	stringLane     [9][len(stringSteps)]stringLaneFunc // by offset width
	fence          func()
}

type (
	scatterFunc   func(ids, next []uint32, dst, src [3]*byte)
	chunkedFunc   func(ids, cursors []uint32, dst, src, chunks [3]*byte, targets [][2]int, mask int)
	measureFunc   func(sizes []int, ids []uint32, offsets []byte) (signs int)
	moveBytesFunc func(dst, dstOffsets, src, srcOffsets []byte, ids []uint32, cursors []byte, limit []int)

	laneFunc       func(places []uint64, dst [2][][]byte, src [2]*byte, chunks []byte, stride, mask int)
	stringLaneFunc func(places []uint64, dst [2][][]byte, offsets, data, chunks []byte, cursors []int, stride, mask, rowMask int)
)

// whole rounds n down to whole vectors.
func (s *Set) whole(n int) int { return n & -s.lanes }

const (
	// overread is how far most of the assembly may read past the end of a string, and wideOverread how far a move may.
	overread, wideOverread = 32, 64
	// maxBytes bounds the string bytes of one call into assembly, and so how long it holds up the scheduler.
	maxBytes = 4 << 20
)

// wholeStrings returns how many of the strings, from the first, may be given to assembly that reads so far past each.
func wholeStrings[O Offset](s *Set, offsets []O, data []byte, reach int) int {
	n := s.whole(len(offsets) - 1)
	for n > 0 && (int(offsets[n])+reach > len(data) || offsets[n]-offsets[0] > maxBytes) {
		n -= s.lanes
	}
	return n
}

// Fill sets the elements whose bits are set. The bitmap is empty, or has a bit for each element and none set beyond.
// Only uint32, the type of ids and of most hashes, has assembly.
func Fill[T any](s *Set, elements []T, bitmap []uint64, value T) {
	narrow, ok := any(&elements).(*[]uint32)
	if n := s.whole(len(elements)) &^ 63; ok && n > 0 && len(bitmap) > 0 {
		s.fill32((*narrow)[:n], bitmap[:n/64], *any(&value).(*uint32))
		elements, bitmap = elements[n:], bitmap[n/64:]
	}
	for i, word := range bitmap {
		for some := elements[64*i:]; word != 0; word &= word - 1 {
			some[bits.TrailingZeros64(word)] = value
		}
	}
}
