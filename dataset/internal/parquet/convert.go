package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/mem"
)

// A conversion changes values between Parquet's form and Arrow's. Each function fills dst from as many values, and
// reports whether all were kept exactly.
type conversion struct {
	read  func(dst []byte, src values) bool
	write func(dst, src []byte) bool
}

var errInexact = errors.New("a value is beyond the range or the precision that its type has in Parquet")

const millisPerDay = 86_400_000

// conversionOf returns nil where the two forms are the same.
func conversionOf(t arrow.DataType, e *element) *conversion {
	stamp, isStamp := t.(*arrow.TimestampType)
	id := t.ID()
	switch {
	case id == arrow.INT8:
		return scaled[int8, int32](1, 1)
	case id == arrow.INT16:
		return scaled[int16, int32](1, 1)
	case id == arrow.UINT8:
		return scaled[uint8, int32](1, 1)
	case id == arrow.UINT16:
		return scaled[uint16, int32](1, 1)
	case id == arrow.DATE64:
		return scaled[int64, int32](1, millisPerDay)
	case id == arrow.TIME32 && isRescaled(t):
		return scaled[int32, int32](1000, 1)
	case isStamp && isRescaled(t):
		return scaled[int64, int64](1000, 1)
	case isStamp && e.Type.V == format.Int96 && stamp.Unit == arrow.Microsecond:
		return timestamps(int96.micros, int96OfMicros)
	case isStamp && e.Type.V == format.Int96:
		return timestamps(int96.nanos, int96OfNanos)
	case !arrow.IsDecimal(id), id == arrow.DECIMAL64 && e.Type.V == format.Int64:
		return nil
	case e.Type.V == format.Int32:
		return smallDecimals[int32](widthOf(t))
	case e.Type.V == format.Int64:
		return smallDecimals[int64](widthOf(t))
	default:
		return bigEndianDecimals(widthOf(t), e.width())
	}
}

// Narrowed returns a decimal64 for a decimal128 that needs no more, and otherwise t. A writer takes either for the other.
func Narrowed(t arrow.DataType) arrow.DataType {
	if wide, ok := t.(*arrow.Decimal128Type); ok && wide.Precision <= 18 {
		return &arrow.Decimal64Type{Precision: wide.Precision, Scale: wide.Scale}
	}
	return t
}

// widthOf returns the bytes in each value, or 0 if that varies. A boolean is held as one byte.
func widthOf(t arrow.DataType) int {
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		return (fixed.BitWidth() + 7) / 8
	}
	return 0
}

type integral interface {
	int8 | int16 | int32 | int64 | uint8 | uint16
}

// scaled stores an Arrow value times up, over down.
func scaled[Arrow, Stored integral](up, down int64) *conversion {
	return &conversion{
		read:  func(dst []byte, src values) bool { return rescale[Arrow, Stored](dst, src.data, down, up) },
		write: func(dst, src []byte) bool { return rescale[Stored, Arrow](dst, src, up, down) },
	}
}

func rescale[To, From integral](dst, src []byte, up, down int64) bool {
	out, exact := mem.View[To](dst), true
	if up == down {
		for i, v := range mem.View[From](src) {
			out[i] = To(v)
			exact = exact && int64(To(v)) == int64(v)
		}
		return exact
	}
	for i, v := range mem.View[From](src) {
		out[i] = To(int64(v) * up / down)
		exact = exact && int64(out[i])*down/up == int64(v)
	}
	return exact
}

func timestamps(count func(int96) int64, stored func(int64) int96) *conversion {
	return &conversion{
		read: func(dst []byte, src values) bool {
			out, exact := mem.View[int64](dst), true
			for i := range out {
				v := int96Of(src.at(i))
				out[i] = count(v)
				exact = exact && stored(out[i]) == v
			}
			return exact
		},
		write: func(dst, src []byte) bool {
			for i, v := range mem.View[int64](src) {
				stored(v).put(dst[i*int96Width:])
			}
			return true
		},
	}
}

// smallDecimals stores decimals of the given width as integers.
func smallDecimals[Stored int32 | int64](width int) *conversion {
	if width == 4 {
		return scaled[int32, Stored](1, 1)
	}
	words := width / 8
	return &conversion{
		read: func(dst []byte, src values) bool {
			out := mem.View[int64](dst)
			for i, v := range mem.View[Stored](src.data) {
				signExtend(out[i*words:][:words], int64(v))
			}
			return true
		},
		write: func(dst, src []byte) bool {
			in, out := mem.View[int64](src), mem.View[Stored](dst)
			var lost int64
			if words == 2 { // the usual width, with no inner loop
				for i, value := range mem.View[[2]int64](src) {
					out[i] = Stored(value[0])
					lost |= value[0] ^ int64(Stored(value[0])) | (value[1] ^ value[0]>>63)
				}
				return lost == 0
			}
			for i := range out {
				value := in[i*words:][:words]
				out[i] = Stored(value[0])
				lost |= value[0] ^ int64(out[i])
				for _, high := range value[1:] {
					lost |= high ^ value[0]>>63
				}
			}
			return lost == 0
		},
	}
}

func signExtend(words []int64, v int64) {
	for i := range words {
		words[i] = v
		v >>= 63
	}
}

// bigEndianDecimals stores decimals of the given width in size bytes, or if that is 0 reads them from any number.
func bigEndianDecimals(width, size int) *conversion {
	return &conversion{
		read: func(dst []byte, src values) bool {
			exact, i := true, 0
			if words := width / 8; size > 0 && size <= 8 && words > 0 {
				for out := mem.View[int64](dst); i*size+8 <= len(src.data); i++ {
					signExtend(out[i*words:][:words], int64(binary.BigEndian.Uint64(src.data[i*size:]))>>(64-8*size))
				}
			}
			var reversed []byte
			for ; i < src.len(); i++ {
				reversed = append(reversed[:0], src.at(i)...)
				slices.Reverse(reversed)
				exact = resizeSigned(dst[i*width:][:width], reversed) && exact
			}
			return exact
		},
		write: func(dst, src []byte) bool {
			exact := true
			for i := range len(src) / width {
				out := dst[i*size:][:size]
				exact = resizeSigned(out, src[i*width:][:width]) && exact
				slices.Reverse(out)
			}
			return exact
		},
	}
}

// resizeSigned copies a little-endian signed integer into another width, and reports whether it fits.
func resizeSigned(dst, src []byte) bool {
	n := copy(dst, src)
	var sign byte
	if n > 0 {
		sign = byte(int8(dst[n-1]) >> 7)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = sign
	}
	return !slices.ContainsFunc(src[n:], func(b byte) bool { return b != sign })
}
