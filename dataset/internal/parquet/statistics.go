package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/mem"
)

// longestBound keeps long strings out of the footer. A chunk whose least or greatest value is longer has no bounds.
const longestBound = 1024

// An ordering finds the least and the greatest of some values, as they lie in memory. It reports false if any is NaN:
// readers disagree on where that sorts, so the chunk must then have no bounds.
type ordering func(v *values) (least, greatest []byte, ok bool)

// orderingOf returns nil for a type to which Parquet gives no order, or whose values are too long to be bounds.
func orderingOf(e *element) ordering {
	logical := e.logical()
	integer, isInteger := logical.(*format.IntType)
	unsigned := isInteger && !integer.IsSigned
	switch {
	case e.Type.V == format.Int96, e.annotation() == intervalAnnotation, e.width() > longestBound,
		is[*format.GeometryType](logical), is[*format.GeographyType](logical):
		return nil
	case e.Type.V == format.Boolean:
		return flags
	case e.Type.V == format.Int32 && unsigned:
		return numbers[uint32]
	case e.Type.V == format.Int32:
		return numbers[int32]
	case e.Type.V == format.Int64 && unsigned:
		return numbers[uint64]
	case e.Type.V == format.Int64:
		return numbers[int64]
	case e.Type.V == format.Float:
		return floats[int32](0xFF << 23)
	case e.Type.V == format.Double:
		return floats[int64](0x7FF << 52)
	case is[*format.Float16Type](logical):
		return floats[int16](0x1F << 10)
	case is[*format.DecimalType](logical):
		return by(func(a, b []byte) int { return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b)) })
	default:
		return byteStrings
	}
}

func numbers[T cmp.Ordered](v *values) (least, greatest []byte, ok bool) {
	all := mem.View[T](v.data)
	return mem.View[byte]([]T{slices.Min(all)}), mem.View[byte]([]T{slices.Max(all)}), true
}

// flags has no need to look further than the first value that differs.
func flags(v *values) (least, greatest []byte, ok bool) {
	if bytes.IndexByte(v.data, v.data[0]^1) < 0 {
		return v.at(0), v.at(0), true
	}
	return booleans.at(0), booleans.at(1), true
}

// floats compares the bits, given those of infinity, since Go has no type for halves. It widens a bound of zero to both
// zeros, as the format asks.
func floats[T int16 | int32 | int64](infinity T) ordering {
	return func(v *values) (least, greatest []byte, ok bool) {
		// Subtracting from the sign bit turns a negative float into minus its magnitude, and back.
		sign := T(1) << (8*v.width - 1)
		low, high := infinity, -infinity
		for _, rank := range mem.View[T](v.data) {
			if rank < 0 {
				rank = sign - rank
			}
			low, high = min(low, rank), max(high, rank)
		}
		ok = low >= -infinity && high <= infinity
		if low <= 0 {
			low = sign - low
		}
		if high < 0 {
			high = sign - high
		}
		return mem.View[byte]([]T{low}), mem.View[byte]([]T{high}), ok
	}
}

func by(compare func(a, b []byte) int) ordering {
	return func(v *values) (least, greatest []byte, ok bool) {
		least, greatest = v.at(0), v.at(0)
		for i := range v.len() {
			if value := v.at(i); compare(value, least) < 0 {
				least = value
			} else if compare(value, greatest) > 0 {
				greatest = value
			}
		}
		return least, greatest, true
	}
}

// byteStrings settles most comparisons by the first bytes.
var byteStrings = by(func(a, b []byte) int {
	if len(a) >= 4 && len(b) >= 4 {
		if order := cmp.Compare(binary.BigEndian.Uint32(a), binary.BigEndian.Uint32(b)); order != 0 {
			return order
		}
	}
	return bytes.Compare(a, b)
})

// statistics gathers those of a column chunk. parquet-go finds bounds only for its own pages.
type statistics struct {
	ordering ordering // nil once there can be no bounds
	bounds   values   // those of each page, cut short where they are too long
	nulls    int64
}

func (s *statistics) add(v *values) {
	if s.ordering == nil || v.len() == 0 {
		return
	}
	least, greatest, ok := s.ordering(v)
	if !ok {
		s.ordering = nil
		return
	}
	s.bounds.add(least[:min(len(least), longestBound+1)])
	s.bounds.add(greatest[:min(len(greatest), longestBound+1)])
}

func (s *statistics) result() format.Statistics {
	result := format.Statistics{NullCount: s.nulls}
	if s.ordering == nil || s.bounds.len() == 0 {
		return result
	}
	if least, greatest, _ := s.ordering(&s.bounds); max(len(least), len(greatest)) <= longestBound {
		result.MinValue, result.MaxValue = append([]byte{}, least...), append([]byte{}, greatest...)
	}
	return result
}
