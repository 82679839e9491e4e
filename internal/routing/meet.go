package routing

import (
	"math/big"
	"slices"

	"github.com/cleave-go/cleave/internal/scalar"
)

// Meets reports whether equal keys get the same label under p and other, which are one scheme bound to two schemas.
func (p *Plan) Meets(other *Plan) bool { return slices.EqualFunc(p.Terms, other.Terms, (*Term).meets) }

func (t *Term) meets(other *Term) bool {
	comparesValues := t.Kind == BySlot || t.Kind == ByRange && t.Like == ""
	return comparesValues || t.Plan().Fingerprint() == other.Plan().Fingerprint() ||
		slices.EqualFunc(t.inputs(), other.inputs(), encodedAlike)
}

// encodedAlike reports whether equal values of two keys are certain to be hashed as the same bytes.
func encodedAlike(a, b Key) bool {
	switch s, t := a.Type, b.Type; {
	case s.Class == scalar.Null || t.Class == scalar.Null:
		return true
	case s.Nested() || t.Nested():
		return s.Class == t.Class && slices.EqualFunc(a.Children, b.Children, encodedAlike)
	case s.IsBytes() && t.IsBytes():
		return a.Encoding == b.Encoding
	case s.Family != t.Family:
		return false
	case s.Family == scalar.FloatFamily || a.Encoding.Form == AsStored:
		return a.Encoding == b.Encoding && s.Unit == t.Unit && (s.Width == t.Width || a.Encoding.Form == AsFloat64)
	default:
		unscaled := b.Encoding
		unscaled.Multiplier, unscaled.Divisor = a.Encoding.Multiplier, a.Encoding.Divisor
		return a.Encoding == unscaled && a.encodedUnit().Cmp(b.encodedUnit()) == 0
	}
}

// encodedUnit returns what a 1 is worth once the key's encoding has scaled it.
func (k *Key) encodedUnit() *big.Rat {
	multiplier := k.Encoding.Multiplier.Big()
	multiplier.Mod(multiplier, scalar.Modulus(16)) // as an unsigned number
	if multiplier.Sign() == 0 {                    // it has wrapped around, and every value is hashed as 0
		return new(big.Rat)
	}
	unit := new(big.Rat).SetFrac(big.NewInt(k.Encoding.Divisor), multiplier)
	return unit.Mul(unit, k.Type.Unit.Exact())
}
