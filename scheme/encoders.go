package scheme

import (
	"math/big"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// How the default hash, cuDF, Spark, Iceberg and Kafka encode keys. Stored data depends on these: they never change.

const (
	// hashScale is the scale to which the default hash brings every decimal.
	hashScale = 38
	// maxDigits is the widest decimal that any of the systems has.
	maxDigits = 38
	// microseconds is the exponent of that unit.
	microseconds = 3
)

// encodeDefault gives equal values of one family the same bytes.
func encodeDefault(_ *Hash, k *routing.Key) bool {
	switch t := k.Type; t.Family {
	case scalar.BoolFamily, scalar.IntegerFamily, scalar.TimeFamily, scalar.TimestampFamily, scalar.DurationFamily:
		k.Encoding = routing.Sized(routing.AsInteger, 8).Scaled(t.Unit.Exponent)
	case scalar.DateFamily:
		k.Encoding = routing.Sized(routing.AsInteger, 8)
		if t.IsDate64() {
			k.Encoding.Divisor = scalar.MillisecondsPerDay
		}
	case scalar.DecimalFamily:
		k.Encoding = routing.As(routing.AsInt128).Scaled(max(hashScale-t.Scale(), 0))
		return t.Scale() <= hashScale
	case scalar.FloatFamily:
		k.Encoding = routing.As(routing.AsFloat64)
	}
	return true
}

func encodeCuDF(h *Hash, k *routing.Key) bool {
	t := k.Type
	switch {
	case t.Coded && h.Like == CuDFLegacy: // it hashed the indices
		return false
	case t.Family == scalar.FloatFamily:
		return encodeFloat(k)
	case t.Family == scalar.BinaryFamily, t.Family == scalar.TimeFamily, t.IsDate64(), t.Width > 16:
		return false
	case !t.Wide():
		k.Encoding = routing.Sized(routing.AsInteger, t.Width)
	}
	return true
}

// encodeFloat keeps a float's width.
func encodeFloat(k *routing.Key) bool {
	k.Encoding = routing.As(routing.AsFloat64)
	if k.Type.Width == 4 {
		k.Encoding = routing.As(routing.AsFloat32)
	}
	return k.Type.Width > 2
}

func encodeSpark(h *Hash, k *routing.Key) bool {
	switch t := k.Type; t.Family {
	case scalar.BoolFamily, scalar.IntegerFamily, scalar.DateFamily:
		k.Encoding = routing.As(routing.AsShortest)
		if t.SignedWidth() <= 8 { // uint64 is read as decimal(20,0)
			k.Encoding = routing.Sized(routing.AsInteger, max(t.SignedWidth(), 4))
		}
		return !t.IsDate64()
	case scalar.FloatFamily:
		return encodeFloat(k)
	case scalar.DecimalFamily:
		precision, declared := h.Precisions[k.Name]
		if !declared {
			precision = t.Precision
		}
		if precision > 18 {
			encodeUnscaled(k, routing.AsShortest)
		} else {
			k.EncodeInt64(routing.Sized(routing.AsInteger, 8))
		}
		if declared {
			k.LimitMagnitude(scalar.PowerOfTen(precision), "it has more digits than its declared precision")
		}
		return precision <= maxDigits
	case scalar.TimeFamily:
		k.EncodeInt64(routing.Sized(routing.AsInteger, 8).Scaled(t.Unit.Exponent))
		return t.Unit.Exponent >= microseconds
	case scalar.TimestampFamily, scalar.DurationFamily:
		k.EncodeInt64(routing.Sized(routing.AsInteger, 8).Scaled(t.Unit.Exponent - microseconds))
		return t.Unit.Exponent >= microseconds
	default:
		return !t.UUID
	}
}

// encodeUnscaled gives a decimal key a form that holds 128 bits.
func encodeUnscaled(k *routing.Key, form routing.Form) {
	k.Encoding = routing.As(form)
	bound := new(big.Int).Rsh(scalar.Modulus(16), 1)
	k.Limit(new(big.Int).Neg(bound), new(big.Int).Sub(bound, big.NewInt(1)), "it does not fit 128 bits")
}

func encodeIceberg(_ *Hash, k *routing.Key) bool {
	switch t := k.Type; t.Family {
	case scalar.IntegerFamily, scalar.DateFamily:
		k.Encoding = routing.Sized(routing.AsInteger, 8)
		return t.SignedWidth() <= 8 && !t.IsDate64()
	case scalar.TimeFamily, scalar.TimestampFamily:
		k.EncodeInt64(routing.Sized(routing.AsInteger, 8).Scaled(t.Unit.Exponent - microseconds))
		return t.Family == scalar.TimestampFamily || t.Unit.Exponent == microseconds
	case scalar.DecimalFamily:
		encodeUnscaled(k, routing.AsShortest)
		return t.Precision <= maxDigits
	default:
		return t.IsBytes()
	}
}

func encodeKafka(_ *Hash, k *routing.Key) bool {
	switch t := k.Type; {
	case t.UUID:
		k.Encoding = routing.As(routing.AsUUIDText)
	case t.Family == scalar.FloatFamily && t.Width == 8:
		k.Encoding = routing.As(routing.AsJavaDouble)
	case t.Family == scalar.BoolFamily, t.Family == scalar.FloatFamily && t.Width == 4,
		t.Family == scalar.IntegerFamily && t.Class == scalar.Signed && t.Width > 1:
		k.Encoding = routing.Sized(routing.AsBigEndian, t.Width)
	default:
		return t.IsBytes()
	}
	return true
}
