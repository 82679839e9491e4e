package scheme

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	// typeSyntax splits a type's name from its one or two parameters.
	typeSyntax = regexp.MustCompile(`^(\w+)(?:[(\[] *([^, ]+?) *(?:, *(.+?) *)?[)\]])?$`)
	// numberSyntax keeps big.Rat from other bases, from fractions and from numbers too large to compute.
	numberSyntax = regexp.MustCompile(`^[+-]?\d{1,400}(\.\d{1,400})?([eE][+-]?\d{1,3})?$`)
)

// parseType is the inverse of [Type.String].
func parseType(name string) (Type, error) {
	if parts := typeSyntax.FindStringSubmatch(name); parts != nil {
		for id, t := range types {
			if t.name != parts[1] || t.Nested() {
				continue
			}
			if parts[2] == "" && !t.hasParameters() {
				return t, nil
			}
			if dataType := withParameters(id, parts[2], parts[3]); dataType != nil {
				return typeOf(dataType)
			}
		}
	}
	return Type{}, fmt.Errorf("%w: unknown type %q; types are spelt like int64, utf8, decimal128(18,2) or timestamp[us,UTC]",
		ErrInvalid, name)
}

func (t Type) hasParameters() bool {
	switch t.family {
	case decimalFamily, timeFamily, timestampFamily, durationFamily:
		return true
	default:
		return t.Class == FixedBytes
	}
}

// withParameters returns the Arrow type id with the given parameters, or nil if they do not suit it.
func withParameters(id arrow.Type, first, second string) arrow.DataType {
	n, err := strconv.ParseInt(first, 10, 32)
	switch {
	case err == nil && id == arrow.FIXED_SIZE_BINARY && second == "":
		return &arrow.FixedSizeBinaryType{ByteWidth: int(n)}
	case err == nil && types[id].family == decimalFamily:
		scale, err := strconv.ParseInt(second, 10, 32)
		if err != nil {
			return nil
		}
		precision := int32(n)
		return map[arrow.Type]arrow.DataType{
			arrow.DECIMAL32:  &arrow.Decimal32Type{Precision: precision, Scale: int32(scale)},
			arrow.DECIMAL64:  &arrow.Decimal64Type{Precision: precision, Scale: int32(scale)},
			arrow.DECIMAL128: &arrow.Decimal128Type{Precision: precision, Scale: int32(scale)},
			arrow.DECIMAL256: &arrow.Decimal256Type{Precision: precision, Scale: int32(scale)},
		}[id]
	}
	for u := range timeUnits {
		if u.String() == first && (second == "" || id == arrow.TIMESTAMP) {
			return map[arrow.Type]arrow.DataType{
				arrow.TIME32:    &arrow.Time32Type{Unit: u},
				arrow.TIME64:    &arrow.Time64Type{Unit: u},
				arrow.DURATION:  &arrow.DurationType{Unit: u},
				arrow.TIMESTAMP: &arrow.TimestampType{Unit: u, TimeZone: second},
			}[id]
		}
	}
	return nil
}

// format spells a value that is not null: dates and times as counts of their unit, and binary in hexadecimal.
func (t Type) format(c cell) string {
	switch t.family {
	case boolFamily:
		return strconv.FormatBool(c[0] != 0)
	case floatFamily:
		return strconv.FormatFloat(t.float(c), 'g', -1, t.floatBits())
	case decimalFamily:
		return t.exact(c).FloatString(max(t.scale(), 0))
	case textFamily:
		return string(c)
	case binaryFamily:
		return hex.EncodeToString(c)
	default:
		return t.integer(c).String()
	}
}

// parse is the inverse of format.
func (t Type) parse(text string) (cell, bool) {
	switch t.family {
	case nullFamily:
		return nil, false
	case boolFamily:
		return boolCell(text == "true"), text == "true" || text == "false"
	case floatFamily:
		f, err := strconv.ParseFloat(text, t.floatBits())
		c, ok := t.fromFloat(f)
		return c, ok && err == nil
	case textFamily:
		return append(cell{}, text...), true
	case binaryFamily:
		c, err := hex.AppendDecode(cell{}, []byte(text))
		return c, err == nil && (t.Class == Bytes || len(c) == t.Width)
	}
	if text = strings.TrimSpace(text); !numberSyntax.MatchString(text) {
		return nil, false
	}
	v, _ := new(big.Rat).SetString(text)
	if t.family != decimalFamily {
		v.Mul(v, t.unit.exact())
	}
	return t.fromExact(v)
}

// floatBits is the precision in which strconv handles t. A half float is spelt in full, as the double that it equals.
func (t Type) floatBits() int {
	if t.Width == 4 {
		return 32
	}
	return 64
}
