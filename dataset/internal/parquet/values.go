package parquet

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/cleave-go/cleave/internal/mem"
)

// values is a sequence with no nulls in it.
type values struct {
	width   int // of each, or 0 if that varies
	data    []byte
	offsets []uint32 // where each starts and the last ends, if the width varies
}

// reset empties v, and keeps its memory.
func (v *values) reset(width int) { *v = values{width, v.data[:0], append(v.offsets[:0], 0)} }

func (v *values) len() int {
	if v.width > 0 {
		return len(v.data) / v.width
	}
	return max(len(v.offsets)-1, 0)
}

// held returns the memory that v keeps.
func (v *values) held() int { return cap(v.data) + 4*cap(v.offsets) }

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width:][:v.width]
	}
	return v.data[v.offsets[i]:v.offsets[i+1]]
}

// first returns the first n, without copying them.
func (v *values) first(n int) values {
	if v.width > 0 {
		return values{width: v.width, data: v.data[:n*v.width]}
	}
	return values{data: v.data[:v.offsets[n]], offsets: v.offsets[:n+1]}
}

func (v *values) add(value []byte) {
	v.data = append(v.data, value...)
	if v.width == 0 {
		v.offsets = append(v.offsets, uint32(len(v.data)))
	}
}

// extend adds n values of a fixed width, and returns them to be filled in.
func (v *values) extend(n int) []byte { return extend(&v.data, n*v.width) }

// addRange adds values from up to to of other, which may be a copy of v from before a reset.
func (v *values) addRange(other *values, from, to int) {
	if v.width > 0 {
		v.data = append(v.data, other.data[from*v.width:to*v.width]...)
	} else if from < to {
		addStrings(v, other.data, other.offsets[from:to+1])
	}
}

// addStrings adds the values that lie between consecutive offsets.
func addStrings[O uint32 | int32 | int64](v *values, data []byte, offsets []O) {
	shift := uint32(len(v.data)) - uint32(offsets[0])
	v.data = append(v.data, data[offsets[0]:offsets[len(offsets)-1]]...)
	ends := extend(&v.offsets, len(offsets)-1)
	for i, end := range offsets[1:] {
		ends[i] = uint32(end) + shift
	}
}

// drop removes the first n values.
func (v *values) drop(n int) {
	rest := *v
	total := v.len()
	v.reset(v.width)
	v.addRange(&rest, n, total)
}

// addPicked adds the entries of a dictionary at the given indices.
func (v *values) addPicked(dictionary *values, indices []int32) {
	switch v.width {
	case 0:
		v.addPickedStrings(dictionary, indices)
	case 4:
		pick[uint32](v.extend(len(indices)), dictionary.data, indices)
	case 8:
		pick[uint64](v.extend(len(indices)), dictionary.data, indices)
	case 16:
		pick[[2]uint64](v.extend(len(indices)), dictionary.data, indices)
	default:
		for _, i := range indices {
			v.add(dictionary.at(int(i)))
		}
	}
}

func (v *values) addPickedStrings(dictionary *values, indices []int32) {
	starts, ends := dictionary.offsets, extend(&v.offsets, len(indices))
	at, end := len(v.data), len(v.data)
	for i, index := range indices {
		end += int(starts[index+1] - starts[index])
		ends[i] = uint32(end)
	}
	v.data = slices.Grow(v.data, end-at+shortBytes)[:end]
	out, entries := v.data[:end+shortBytes], dictionary.data[:cap(dictionary.data)]
	for _, index := range indices {
		size := int(starts[index+1] - starts[index])
		if from := entries[starts[index]:]; isShort(from, size) {
			moveShort(out[at:], from)
		} else {
			copy(out[at:], from[:size])
		}
		at += size
	}
}

// shortBytes is what [moveShort] moves.
const shortBytes = 48

// isShort reports whether [moveShort] can move the first bytes of src.
func isShort(src []byte, size int) bool { return size <= shortBytes && len(src) >= shortBytes }

// moveShort copies a string and what follows it, which takes no call and no branch on its length.
func moveShort(dst, src []byte) {
	to, from := (*[3][16]byte)(unsafe.Pointer((*[shortBytes]byte)(dst))), (*[3][16]byte)(unsafe.Pointer((*[shortBytes]byte)(src)))
	to[0] = from[0]
	to[1] = from[1]
	to[2] = from[2]
}

func pick[T any](into, dictionary []byte, indices []int32) {
	out, entries := mem.View[T](into)[:len(indices)], mem.View[T](dictionary)
	for i, index := range indices {
		out[i] = entries[index]
	}
}

// appendPlain appends the values in the PLAIN encoding. They must not be booleans, which are packed.
func (v *values) appendPlain(encoded []byte) []byte {
	if v.width > 0 {
		return append(encoded, v.data...)
	}
	at, size := len(encoded), len(v.data)+4*v.len()
	out, data := slices.Grow(encoded, size+shortBytes)[:at+size+shortBytes], v.data[:cap(v.data)]
	for i := range v.len() {
		from, size := data[v.offsets[i]:], int(v.offsets[i+1]-v.offsets[i])
		if binary.LittleEndian.PutUint32(out[at:], uint32(size)); isShort(from, size) {
			moveShort(out[at+4:], from)
		} else {
			copy(out[at+4:], from[:size])
		}
		at += 4 + size
	}
	return out[:at]
}

// extend lengthens a slice by n elements, and returns them as they were in memory.
func extend[T any](s *[]T, n int) []T {
	old := len(*s)
	*s = slices.Grow(*s, n)[:old+n]
	return (*s)[old:]
}

// resize returns n elements, in the memory of s if they fit.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// packBits sets the bits of a bitmap from bytes that are 0 or 1.
func packBits(bitmap, flags []byte) {
	clear(bitmap)
	for i, flag := range flags {
		bitmap[i/8] |= flag << (i % 8)
	}
}

// unpackBits is the reverse, from any bit.
func unpackBits(flags, bitmap []byte, from int) {
	for i := range flags {
		flags[i] = bitmap[(from+i)/8] >> ((from + i) % 8) & 1
	}
}

// runsOf yields the start and end of each run of equal bits, from bit from up to bit to.
func runsOf(bitmap []byte, from, to int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start, end := from, from; start < to; start = end {
			same := -(bitmap[start/8] >> (start % 8) & 1)
			for end < to {
				differing := (bitmap[end/8] ^ same) >> (end % 8)
				if differing != 0 {
					end += bits.TrailingZeros8(differing)
					break
				}
				end += 8 - end%8
			}
			if !yield(start, min(end, to)) {
				return
			}
		}
	}
}
