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

// orderingOf returns nil for a type to which Parquet gives no order.
func orderingOf(e *element) ordering {
	logical := e.logical()
	integer, isInteger := logical.(*format.IntType)
	unsigned := isInteger && !integer.IsSigned
	switch {
	case e.Type.V == format.Int96, e.annotation() == intervalAnnotation,
		is[*format.GeometryType](logical), is[*format.GeographyType](logical):
		return nil
	case e.Type.V == format.Int32 && unsigned:
		return numbers[uint32]
	case e.Type.V == format.Int32:
		return numbers[int32]
	case e.Type.V == format.Int64 && unsigned:
		return numbers[uint64]
	case e.Type.V == format.Int64:
		return numbers[int64]
	case e.Type.V == format.Float:
		return floats[float32]
	case e.Type.V == format.Double:
		return floats[float64]
	case is[*format.Float16Type](logical):
		return halves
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

// floats widens a bound of zero to both zeros, as the format asks.
func floats[T float32 | float64](v *values) (least, greatest []byte, ok bool) {
	least, greatest, _ = numbers[T](v)
	low, high := &mem.View[T](least)[0], &mem.View[T](greatest)[0]
	if *low == 0 {
		least[len(least)-1] = 0x80
	}
	if *high == 0 {
		*high = 0
	}
	return least, greatest, *low <= *high
}

// halves compares the bits, since arrow-go's conversions lose subnormal values.
func halves(v *values) (least, greatest []byte, ok bool) {
	const sign, infinity = 0x8000, 0x7C00
	low, high := infinity, -infinity
	for _, bits := range mem.View[uint16](v.data) {
		rank := int(bits &^ sign)
		if bits&sign != 0 {
			rank = -rank
		}
		low, high = min(low, rank), max(high, rank)
	}
	encode := func(rank int, negative bool) []byte {
		if negative {
			rank = -rank | sign
		}
		return binary.LittleEndian.AppendUint16(nil, uint16(rank))
	}
	return encode(low, low <= 0), encode(high, high < 0), low >= -infinity && high <= infinity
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
	bounds   values   // the least and the greatest so far
	nulls    int64
}

func (s *statistics) add(v *values) {
	if s.ordering == nil || v.len() == 0 {
		return
	}
	candidates := newValues(v.width)
	candidates.addRange(&s.bounds, 0, s.bounds.len())
	for _, from := range []*values{v, &candidates} { // the bounds of v, and then of those and the old ones
		least, greatest, ok := s.ordering(from)
		if !ok {
			s.ordering = nil
			return
		}
		s.bounds = newValues(v.width)
		s.bounds.add(least)
		s.bounds.add(greatest)
		candidates.addRange(&s.bounds, 0, 2)
	}
}

func (s *statistics) result() format.Statistics {
	result := format.Statistics{NullCount: s.nulls}
	if s.ordering != nil && s.bounds.len() > 0 && max(len(s.bounds.at(0)), len(s.bounds.at(1))) <= longestBound {
		result.MinValue, result.MaxValue = append([]byte{}, s.bounds.at(0)...), append([]byte{}, s.bounds.at(1)...)
	}
	return result
}
