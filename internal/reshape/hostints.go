package reshape

// The host's loops widen a block of each operand to 64 bits, so that each operation is written once for all widths.

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
)

// blockSize keeps the operands in the first-level cache, and is cheap to clear for a piece of a few rows.
const blockSize = 128

type block [blockSize]int64

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32
}

// wordsOf views a temporary vector.
func wordsOf(v Ints) []int64 { return mem.View[int64](batch.Bytes(v.Buffer))[v.At:][:v.Len] }

// load fills dst with the elements of v from the given one on, and returns it.
func load(dst []int64, v Ints, from int) []int64 {
	v = v.Slice(from, len(dst))
	read(dst, v, nil)
	if v.Times > 1 && v.Buffer != nil {
		for i, value := range dst {
			dst[i] = (value-int64(v.Base))*int64(v.Times) + int64(v.Base)
		}
	}
	if v.Stairs != nil {
		v.Stairs.add(dst, v.At)
	}
	return dst
}

func (s *Stairs) add(values []int64, at int) {
	for k := sort.SearchInts(s.Ends, at+1); len(values) > 0; k++ {
		n := min(s.Ends[k]-at, len(values))
		for i := range values[:n] {
			values[i] += int64(s.Amounts[k])
		}
		values, at = values[n:], at+n
	}
}

func element(v Ints, i int) int {
	var room [1]int64
	return int(load(room[:], v, i)[0])
}

// spanOf returns the span that has element i, or their count if there is no such element.
func (s Selection) spanOf(i int) int {
	return sort.Search(s.Ends.Len, func(span int) bool { return element(s.Ends, span) > i })
}

// before returns the elements of the spans before one.
func (s Selection) before(span int) int {
	if span == 0 {
		return 0
	}
	return element(s.Ends, span-1)
}

// position returns where element i lies in its source.
func (s Selection) position(i int) int {
	if s.IsEach() {
		return element(s.Starts, i)
	}
	span := s.spanOf(i)
	return element(s.Starts, span) + i - s.before(span)
}

// read fills dst with the elements of v at the given positions, or for nil with its first, and returns it.
func read(dst []int64, v Ints, positions []int64) []int64 {
	base, data := int64(v.Base), batch.Bytes(v.Buffer)
	if positions == nil && (v.Buffer == nil || v.Width == 0) {
		for i, step := 0, int64(v.Step); i < len(dst); i++ {
			dst[i] = base + int64(i)*step
		}
		for i := 0; data != nil && i < len(dst); i++ {
			dst[i] += int64(data[(v.At+i)>>3] >> ((v.At + i) & 7) & 1)
		}
		return dst
	}
	switch {
	case v.Buffer == nil:
		for i, position := range positions {
			dst[i] = base + position*int64(v.Step)
		}
	case v.Width == 0:
		for i, position := range positions {
			dst[i] = base + int64(data[(v.At+int(position))>>3]>>((v.At+int(position))&7)&1)
		}
	case v.Width == 8:
		widen[int64](dst, data, v, positions)
	case v.Width == 4 && v.Unsigned:
		widen[uint32](dst, data, v, positions)
	case v.Width == 4:
		widen[int32](dst, data, v, positions)
	case v.Width == 2 && v.Unsigned:
		widen[uint16](dst, data, v, positions)
	case v.Width == 2:
		widen[int16](dst, data, v, positions)
	case v.Unsigned:
		widen[uint8](dst, data, v, positions)
	default:
		widen[int8](dst, data, v, positions)
	}
	return dst
}

func widen[T integer](dst []int64, data []byte, v Ints, positions []int64) {
	stored, base := mem.View[T](data)[v.At:], int64(v.Base)
	if positions == nil {
		for i, value := range stored[:len(dst)] {
			dst[i] = base + int64(value)
		}
	}
	for i, position := range positions {
		dst[i] = base + int64(stored[position])
	}
}

func write(dst Ints, from int, values []int64) {
	switch data, at := batch.Bytes(dst.Buffer), dst.At+from; dst.Width {
	case 0:
		for i, value := range values {
			bitutil.SetBitTo(data, at+i, value != 0)
		}
	case 1:
		narrow(mem.View[int8](data)[at:], values)
	case 2:
		narrow(mem.View[int16](data)[at:], values)
	case 4:
		narrow(mem.View[int32](data)[at:], values)
	default:
		copy(mem.View[int64](data)[at:], values)
	}
}

func narrow[T integer](dst []T, values []int64) {
	dst = dst[:len(values)]
	for i, value := range values {
		dst[i] = T(value)
	}
}

func compute(op Op, dst, a, b Ints, from, to int) {
	var left, right block
	for found := 0; from < to; from += blockSize {
		n := min(blockSize, to-from)
		x, y := left[:n], right[:n]
		if !b.isLinear() || b.Base != 0 || b.Step != 0 {
			load(y, b, from)
		}
		switch op {
		case Lookup:
			read(x, a, y)
		case Search:
			found = search(x, a, y, found)
		default:
			combine(op, load(x, a, from), y)
		}
		write(dst, from, x)
	}
}

func combine(op Op, x, y []int64) {
	y = y[:len(x)]
	switch op {
	case Add:
		for i := range x {
			x[i] += y[i]
		}
	case Sub:
		for i := range x {
			x[i] -= y[i]
		}
	case Mul:
		for i := range x {
			x[i] *= y[i]
		}
	case Min:
		for i := range x {
			x[i] = min(x[i], y[i])
		}
	case Equal:
		for i := range x {
			difference := x[i] ^ y[i]
			x[i] = 1 + (difference|-difference)>>63
		}
	}
}

func search(dst []int64, sorted Ints, keys []int64, found int) int {
	switch data := batch.Bytes(sorted.Buffer); {
	case sorted.Len == 0:
		clear(dst)
		return 0
	case sorted.Width == 2:
		return gallop(dst, mem.View[int16](data)[sorted.At:][:sorted.Len], keys, found)
	case sorted.Width == 4 && sorted.Unsigned:
		return gallop(dst, mem.View[uint32](data)[sorted.At:][:sorted.Len], keys, found)
	case sorted.Width == 4:
		return gallop(dst, mem.View[int32](data)[sorted.At:][:sorted.Len], keys, found)
	default:
		return gallop(dst, wordsOf(sorted), keys, found)
	}
}

// gallop starts each search where the last one ended, since the keys mostly ascend. It returns where its last did.
func gallop[T integer](dst []int64, sorted []T, keys []int64, found int) int {
	for i, key := range keys {
		low, high := 0, found
		if found == 0 || int64(sorted[found-1]) <= key {
			low = found
			for step := 1; high < len(sorted) && int64(sorted[high]) <= key; step *= 2 {
				low, high = high+1, min(high+step, len(sorted))
			}
		}
		found = low
		if low < high {
			found += sort.Search(high-low, func(j int) bool { return int64(sorted[low+j]) > key })
		}
		dst[i] = int64(found)
	}
	return found
}
