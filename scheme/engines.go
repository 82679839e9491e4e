package scheme

import "math/big"

// The encodings of the default hash and of the engines. Stored data depends on them: they never change.

const (
	// hashScale is the scale to which the default hash brings every decimal.
	hashScale = 38
	// maxDigits is the widest decimal that any of the systems has.
	maxDigits = 38
	// microseconds is the exponent of that unit.
	microseconds = 3
)

// encodeDefault gives equal values of one family the same bytes.
func encodeDefault(_ *Hash, k *Key) bool {
	switch t := k.Type; t.family {
	case boolFamily, integerFamily, timeFamily, timestampFamily, durationFamily:
		k.Encoding = sized(AsInteger, 8).scaled(t.unit.exponent)
	case dateFamily:
		if k.Encoding = sized(AsInteger, 8); t.unit != day {
			k.Encoding.Divisor = millisecondsPerDay
		}
	case decimalFamily:
		k.Encoding = as(AsInt128).scaled(max(hashScale-t.scale(), 0))
		return t.scale() <= hashScale
	case floatFamily:
		k.Encoding = as(AsFloat64)
	}
	return true
}

func encodeCuDF(h *Hash, k *Key) bool {
	t := k.Type
	switch {
	case t.coded && h.Like == CuDFLegacy: // it hashed the indices
		return false
	case t.family == floatFamily:
		return k.encodeFloat()
	case t.family == binaryFamily, t.family == timeFamily, t.isDate64(), t.Width > 16:
		return false
	case !t.Wide():
		k.Encoding = sized(AsInteger, t.Width)
	}
	return true
}

// encodeFloat keeps a float's width.
func (k *Key) encodeFloat() bool {
	if k.Encoding = as(AsFloat64); k.Type.Width == 4 {
		k.Encoding = as(AsFloat32)
	}
	return k.Type.Width > 2
}

func encodeSpark(h *Hash, k *Key) bool {
	switch t := k.Type; t.family {
	case boolFamily, integerFamily, dateFamily:
		if k.Encoding = as(AsShortest); t.signedWidth() <= 8 { // uint64 is read as decimal(20,0)
			k.Encoding = sized(AsInteger, max(t.signedWidth(), 4))
		}
		return !t.isDate64()
	case floatFamily:
		return k.encodeFloat()
	case decimalFamily:
		precision, declared := h.Precisions[k.Name]
		if !declared {
			precision = t.precision
		}
		if precision > 18 {
			k.encodeUnscaled(AsShortest)
		} else {
			k.encodeInt64(sized(AsInteger, 8))
		}
		if declared {
			k.limitMagnitude(powerOfTen(precision), "it has more digits than its declared precision")
		}
		return precision <= maxDigits
	case timeFamily:
		k.encodeInt64(sized(AsInteger, 8).scaled(t.unit.exponent))
		return t.unit.exponent >= microseconds
	case timestampFamily, durationFamily:
		k.encodeInt64(sized(AsInteger, 8).scaled(t.unit.exponent - microseconds))
		return t.unit.exponent >= microseconds
	default:
		return !t.uuid
	}
}

// encodeUnscaled gives a decimal key a form that holds 128 bits.
func (k *Key) encodeUnscaled(form Form) {
	k.Encoding = as(form)
	bound := new(big.Int).Rsh(modulus(16), 1)
	k.limit(new(big.Int).Neg(bound), new(big.Int).Sub(bound, big.NewInt(1)), "it does not fit 128 bits")
}

func encodeIceberg(_ *Hash, k *Key) bool {
	switch t := k.Type; t.family {
	case integerFamily, dateFamily:
		k.Encoding = sized(AsInteger, 8)
		return t.signedWidth() <= 8 && !t.isDate64()
	case timeFamily, timestampFamily:
		k.encodeInt64(sized(AsInteger, 8).scaled(t.unit.exponent - microseconds))
		return t.family == timestampFamily || t.unit.exponent == microseconds
	case decimalFamily:
		k.encodeUnscaled(AsShortest)
		return t.precision <= maxDigits
	default:
		return t.isBytes()
	}
}

func encodeKafka(_ *Hash, k *Key) bool {
	switch t := k.Type; {
	case t.uuid:
		k.Encoding = as(AsUUIDText)
	case t.family == floatFamily && t.Width == 8:
		k.Encoding = as(AsJavaDouble)
	case t.family == boolFamily, t.family == floatFamily && t.Width == 4,
		t.family == integerFamily && t.Class == Signed && t.Width > 1:
		k.Encoding = sized(AsBigEndian, t.Width)
	default:
		return t.isBytes()
	}
	return true
}
