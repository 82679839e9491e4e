package routing

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/cleave-go/cleave/internal/scalar"
)

// NormalDigits is the most digits that RisingWave keeps of a decimal that does not fit 96 bits, and its greatest scale.
const NormalDigits = 28

// floatFields packs the mantissa, exponent and sign of a float64, or of a narrower float as a float32.
func floatFields(f float64, width int) uint64 {
	if math.IsNaN(f) || f == 0 {
		return scalar.CanonicalBits(f)
	}
	magnitude, fractionBits, bias := math.Float64bits(math.Abs(f)), 52, uint64(1075)
	if width < 8 {
		magnitude, fractionBits, bias = uint64(math.Float32bits(float32(math.Abs(f)))), 23, 150
	}
	exponent, mantissa := magnitude>>fractionBits, magnitude&(1<<fractionBits-1)
	if exponent == 0 {
		mantissa <<= 1
	} else {
		mantissa |= 1 << fractionBits
	}
	return mantissa&(1<<52-1) | (exponent-bias)&0x7FF<<52 | ^math.Float64bits(f)&(1<<63)
}

var tooManyNormalDigits = scalar.WrapInt128(scalar.PowerOfTen(NormalDigits))

func appendNormalDecimal(dst []byte, coefficient scalar.Int128, scale int) []byte {
	magnitude := coefficient.Magnitude()
	long := magnitude.Hi>>32 != 0
	for ; scale > 0; scale-- {
		rest, digit := magnitude.LastDigit()
		cut := scale > NormalDigits || long && (magnitude.Negative() || !magnitude.Less(tooManyNormalDigits))
		if digit != 0 && !cut {
			break
		}
		magnitude = rest
	}
	flags := uint64(scale) << 16
	if coefficient.Negative() && magnitude != (scalar.Int128{}) {
		flags |= 1 << 31
	}
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, 1), magnitude.Lo)
	return binary.LittleEndian.AppendUint64(dst, magnitude.Hi|flags<<32)
}

func dateOf(days int64) time.Time { return time.Unix(days*scalar.SecondsPerDay, 0).UTC() }

func appendOrdinalDate(dst []byte, days int64) []byte {
	date := dateOf(days)
	year, ordinal := date.Year(), date.YearDay()
	_, weekday := scalar.FloorDivide(days-int64(ordinal)+2, 7) // of the last day of the year before, from Tuesday
	flags := int(weekday) + 1
	if year%4 != 0 || year%100 == 0 && year%400 != 0 {
		flags += 8
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(year<<13|ordinal<<4|flags))
}

func appendClock(dst []byte, seconds, nanoseconds int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(seconds|nanoseconds<<32))
}
