package scheme

import (
	"fmt"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// PicodataOptions say how the rows reach a Picodata cluster, where that changes their buckets. The zero value is
// release 26.1.1 or later, decimals sent as text, and timestamps sent in UTC.
type PicodataOptions struct {
	// LegacyDoubles hashes a whole double as a double, as releases up to 25.5 did, and not as an integer.
	LegacyDoubles bool `json:"legacy_doubles,omitempty"`
	// BinaryDecimals is for decimals sent in the binary format, which multiplies out a negative scale. Past 28 digits
	// it rounds, so a longer value is an error.
	BinaryDecimals bool `json:"binary_decimals,omitempty"`
	// OffsetMinutes has, by column, the UTC offset with which timestamps are written as text. It is hashed too.
	OffsetMinutes map[string]int `json:"offset_minutes,omitempty"`
}

func (o *PicodataOptions) isZero() bool {
	return !o.LegacyDoubles && !o.BinaryDecimals && len(o.OffsetMinutes) == 0
}

const binaryDecimalDigits = 28

func encodePicodata(h *Hash, k *routing.Key) bool {
	switch t := k.Type; t.Family {
	case scalar.BoolFamily:
		k.Encoding = routing.Sized(routing.AsInteger, 1)
		k.Encoding.Flip = 0xC2
	case scalar.IntegerFamily:
		k.EncodeInt64(routing.As(routing.AsPackedInteger))
	case scalar.FloatFamily:
		k.Encoding = routing.As(routing.AsPackedNumber)
		if h.Picodata.LegacyDoubles {
			k.Encoding = routing.As(routing.AsPackedDouble)
		}
		return t.Width > 2
	case scalar.TimestampFamily:
		k.Encoding = routing.InSeconds(routing.AsPackedDatetime, t)
		k.Encoding.Minutes = h.Picodata.OffsetMinutes[k.Name]
		return t.Zoned
	case scalar.DecimalFamily:
		return encodePackedDecimal(k, h.Picodata.BinaryDecimals)
	case scalar.BinaryFamily:
		k.Encoding.Prefix = "\xD8\x02"
		return t.UUID
	default:
		return t.Family == scalar.TextFamily
	}
	return true
}

func encodePackedDecimal(k *routing.Key, binaryFormat bool) bool {
	digits, scale := maxDigits, k.Type.Scale()
	zeros := max(-scale, 0)
	k.Encoding = routing.As(routing.AsPackedDecimal)
	if binaryFormat {
		digits, scale, k.Encoding = binaryDecimalDigits, scale+zeros, k.Encoding.Scaled(zeros)
	}
	k.Encoding.Scale = scale
	k.LimitMagnitude(scalar.PowerOfTen(max(digits-zeros, 0)), fmt.Sprintf("it has more than %d digits", digits))
	return scale <= digits && zeros < digits && k.Type.Precision <= maxDigits
}
