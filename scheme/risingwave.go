package scheme

import (
	"math/bits"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// The days, from 1970, that RisingWave's dates span.
const firstOrdinalDay, lastOrdinalDay = -95746129, 95026236

// serialRule reads the vnode out of a row id, which has at least ten bits for it.
func serialRule(vnodes int) routing.Rule {
	return routing.Rule{Function: routing.RowIDBits, Reduction: routing.Modulo, Seed: uint32(max(10, bits.Len(uint(vnodes-1))))}
}

func encodeRisingWave(_ *Hash, k *routing.Key) bool {
	const outsideCalendar = "it is outside the years -262143 to 262142"
	switch t := k.Type; t.Family {
	case scalar.BoolFamily:
		k.Encoding = routing.Sized(routing.AsInteger, 1)
	case scalar.IntegerFamily:
		k.Encoding = routing.As(routing.AsNormalDecimal)
		if t.SignedWidth() <= 8 {
			k.Encoding = routing.Sized(routing.AsInteger, max(t.SignedWidth(), 2))
		}
	case scalar.FloatFamily:
		k.Encoding = routing.As(routing.AsFloatFields)
	case scalar.DecimalFamily:
		encodeUnscaled(k, routing.AsNormalDecimal)
		k.Encoding.Scale = t.Scale()
		if bound := scalar.PowerOfTen(routing.NormalDigits + min(max(t.Scale(), 0), 11)); bound.BitLen() < 128 {
			if bound.BitLen() <= 96 {
				bound = scalar.Modulus(12)
			}
			k.LimitMagnitude(bound, "its whole part does not fit 96 bits")
		}
		return t.Scale() >= 0 && t.Precision <= maxDigits
	case scalar.TextFamily:
		k.Encoding.Suffix = "\xFF"
	case scalar.BinaryFamily:
		k.Encoding = routing.As(routing.AsCounted)
	case scalar.DateFamily:
		k.Encoding = routing.As(routing.AsOrdinalDate)
		k.LimitDays(firstOrdinalDay, lastOrdinalDay, outsideCalendar)
		return !t.IsDate64()
	case scalar.TimeFamily:
		k.Encoding = routing.As(routing.AsClock).Scaled(t.Unit.Exponent - microseconds)
		k.LimitDays(0, 0, "it is not within one day")
	case scalar.TimestampFamily:
		if t.Zoned {
			k.EncodeInt64(routing.Sized(routing.AsInteger, 8).Scaled(t.Unit.Exponent - microseconds))
		} else {
			k.Encoding = routing.InSeconds(routing.AsDateAndClock, t)
			k.LimitDays(firstOrdinalDay, lastOrdinalDay, outsideCalendar)
		}
	default:
		return false
	}
	return true
}
