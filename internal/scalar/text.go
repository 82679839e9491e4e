package scalar

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// numberSyntax keeps big.Rat from other bases, from fractions and from numbers too large to compute.
var numberSyntax = regexp.MustCompile(`^[+-]?\d{1,400}(\.\d{1,400})?([eE][+-]?\d{1,3})?$`)

// Format spells a value that is not null: dates and times as counts of their unit, and binary in hexadecimal.
func (t Type) Format(c Cell) string {
	switch t.Family {
	case BoolFamily:
		return strconv.FormatBool(c[0] != 0)
	case FloatFamily:
		return strconv.FormatFloat(t.Float(c), 'g', -1, t.floatBits())
	case DecimalFamily:
		return t.Exact(c).FloatString(max(t.Scale(), 0))
	case TextFamily:
		return string(c)
	case BinaryFamily:
		return hex.EncodeToString(c)
	}
	if t.Class == Unsigned {
		return strconv.FormatUint(ZeroExtend(c), 10)
	}
	return strconv.FormatInt(SignExtend(c), 10)
}

// Parse is the inverse of [Type.Format].
func (t Type) Parse(text string) (Cell, bool) {
	switch t.Family {
	case NullFamily:
		return nil, false
	case BoolFamily:
		return boolCell(text == "true"), text == "true" || text == "false"
	case FloatFamily:
		f, err := strconv.ParseFloat(text, t.floatBits())
		c, ok := t.fromFloat(f)
		return c, ok && err == nil
	case TextFamily:
		return append(Cell{}, text...), true
	case BinaryFamily:
		c, err := hex.AppendDecode(Cell{}, []byte(text))
		return c, err == nil && (t.Class == Bytes || len(c) == t.Width)
	}
	text = strings.TrimSpace(text)
	if v, err := strconv.ParseInt(text, 10, 64); err == nil && t.Family != DecimalFamily { // big.Rat is several times slower
		return t.fromInt64(v)
	}
	if !numberSyntax.MatchString(text) {
		return nil, false
	}
	v, _ := new(big.Rat).SetString(text)
	if t.Family != DecimalFamily {
		v.Mul(v, t.Unit.Exact())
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

// Canonical spells equal values of one family alike, whatever their width, unit or scale.
func (t Type) Canonical(c Cell) string {
	switch {
	case c == nil:
		return ""
	case t.IsBytes():
		return "=" + string(c)
	case t.Class == Float:
		return fmt.Sprint(math.Float64frombits(CanonicalBits(t.Float(c))))
	default:
		return t.Exact(c).String()
	}
}
