package scheme

// The tags of MongrelDB's key encoding, which orders keys as their bytes.
const (
	mongrelNull      = "\x01"
	mongrelBool      = "\x02"
	mongrelInt       = "\x03"
	mongrelTimestamp = "\x04"
	mongrelText      = "\x05"
	mongrelBytes     = "\x06"
	mongrelEnd       = "\x00\x00"
)

func encodeMongrel(_ *Hash, k *Key) bool {
	ordered := sized(AsBigEndian, 8)
	ordered.Flip = 1 << 63
	switch t := k.Type; t.family {
	case boolFamily:
		k.Encoding = sized(AsBigEndian, 1).between(mongrelBool, "")
	case integerFamily:
		k.encodeInt64(ordered.between(mongrelInt, ""))
	case timestampFamily:
		k.encodeInt64(ordered.between(mongrelTimestamp, "").scaled(t.unit.exponent - microseconds))
		return t.unit.exponent >= microseconds
	case textFamily:
		k.Encoding = as(AsEscaped).between(mongrelText, mongrelEnd)
	case binaryFamily:
		k.Encoding = as(AsEscaped).between(mongrelBytes, mongrelEnd)
	default:
		return false
	}
	return true
}
