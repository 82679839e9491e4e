package scheme

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"
)

const (
	// The days, from 1970, that RisingWave's dates span.
	firstOrdinalDay, lastOrdinalDay = -95746129, 95026236
	// normalDigits is the most digits that it keeps of a decimal that does not fit 96 bits, and its greatest scale.
	normalDigits = 28
)

// serialRule reads the vnode out of a row id, which has at least ten bits for it.
func serialRule(vnodes int) Rule {
	return Rule{Function: RowIDBits, Reduction: Modulo, Seed: uint32(max(10, bits.Len(uint(vnodes-1))))}
}

func encodeRisingWave(_ *Hash, k *Key) bool {
	const outsideCalendar = "it is outside the years -262143 to 262142"
	switch t := k.Type; t.family {
	case boolFamily:
		k.Encoding = sized(AsInteger, 1)
	case integerFamily:
		if k.Encoding = as(AsNormalDecimal); t.signedWidth() <= 8 {
			k.Encoding = sized(AsInteger, max(t.signedWidth(), 2))
		}
	case floatFamily:
		k.Encoding = as(AsFloatFields)
	case decimalFamily:
		k.encodeUnscaled(AsNormalDecimal)
		k.Encoding.Scale = t.scale()
		if bound := powerOfTen(normalDigits + min(max(t.scale(), 0), 11)); bound.BitLen() < 128 {
			if bound.BitLen() <= 96 {
				bound = modulus(12)
			}
			k.limitMagnitude(bound, "its whole part does not fit 96 bits")
		}
		return t.scale() >= 0 && t.precision <= maxDigits
	case textFamily:
		k.Encoding.Suffix = "\xFF"
	case binaryFamily:
		k.Encoding = as(AsCounted)
	case dateFamily:
		k.Encoding = as(AsOrdinalDate)
		k.limitDays(firstOrdinalDay, lastOrdinalDay, outsideCalendar)
		return !t.isDate64()
	case timeFamily:
		k.Encoding = as(AsClock).scaled(t.unit.exponent - microseconds)
		k.limitDays(0, 0, "it is not within one day")
	case timestampFamily:
		if t.zoned {
			k.encodeInt64(sized(AsInteger, 8).scaled(t.unit.exponent - microseconds))
		} else {
			k.Encoding = inSeconds(AsDateAndClock, t)
			k.limitDays(firstOrdinalDay, lastOrdinalDay, outsideCalendar)
		}
	default:
		return false
	}
	return true
}

// floatFields packs the mantissa, exponent and sign of a float64, or of a narrower float as a float32.
func floatFields(f float64, width int) uint64 {
	if math.IsNaN(f) || f == 0 {
		return canonicalBits(f)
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

var tooManyNormalDigits = wrapInt128(powerOfTen(normalDigits))

func appendNormalDecimal(dst []byte, coefficient Int128, scale int) []byte {
	magnitude := coefficient.magnitude()
	long := magnitude.Hi>>32 != 0
	for ; scale > 0; scale-- {
		rest, digit := magnitude.lastDigit()
		cut := scale > normalDigits || long && (magnitude.negative() || !magnitude.less(tooManyNormalDigits))
		if digit != 0 && !cut {
			break
		}
		magnitude = rest
	}
	flags := uint64(scale) << 16
	if coefficient.negative() && magnitude != (Int128{}) {
		flags |= 1 << 31
	}
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, 1), magnitude.Lo)
	return binary.LittleEndian.AppendUint64(dst, magnitude.Hi|flags<<32)
}

func dateOf(days int64) time.Time { return time.Unix(days*secondsPerDay, 0).UTC() }

func appendOrdinalDate(dst []byte, days int64) []byte {
	date := dateOf(days)
	year, ordinal := date.Year(), date.YearDay()
	_, weekday := floorDivide(days-int64(ordinal)+2, 7) // of the last day of the year before, from Tuesday
	flags := int(weekday) + 1
	if year%4 != 0 || year%100 == 0 && year%400 != 0 {
		flags += 8
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(year<<13|ordinal<<4|flags))
}

func appendClock(dst []byte, seconds, nanoseconds int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(seconds|nanoseconds<<32))
}
