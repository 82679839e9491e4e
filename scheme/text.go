package scheme

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// numberSyntax keeps big.Rat from other bases, from fractions and from numbers too large to compute.
var numberSyntax = regexp.MustCompile(`^[+-]?\d{1,400}(\.\d{1,400})?([eE][+-]?\d{1,3})?$`)

// parseType is the inverse of [Type.String].
func parseType(name string) (Type, error) {
	if dataType := arrowtype.Parse(name); dataType != nil {
		return typeOf(dataType)
	}
	return Type{}, fmt.Errorf("%w: unknown type %q; types are spelt like int64, utf8, decimal128(18,2) or timestamp[us,UTC]",
		ErrInvalid, name)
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
