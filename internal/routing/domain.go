package routing

import (
	"cmp"
	"fmt"
	"math"
	"math/big"

	"github.com/cleave-go/cleave/internal/scalar"
)

// A Domain is the values of a key that have a place. The zero Domain is all of them.
type Domain struct {
	Min, Max     scalar.Int128 // of the stored integer
	Below, Above error         // the errors for the values beyond those; both are nil if the key's type has none
	Null         error         // the error for a null, or nil if it has a place
}

// Bounded reports whether Min and Max apply.
func (d *Domain) Bounded() bool { return d.Above != nil }

// Check returns the error for a value outside the key's domain. It is given as for [Key.Append], or nil for null.
func (k *Key) Check(stored []byte) error {
	d := &k.Domain
	if stored == nil {
		return d.Null
	}
	if !d.Bounded() {
		return nil
	}
	v, fits := k.Type.Int128(stored)
	isNegative := stored[len(stored)-1] >= 0x80
	switch {
	case !fits && isNegative, fits && v.Less(d.Min):
		return d.Below
	case !fits, d.Max.Less(v):
		return d.Above
	}
	return nil
}

// Limit narrows the domain to the stored integers from least to most. The cause says what is wrong with the others.
func (k *Key) Limit(least, most *big.Int, cause string) {
	lowest, highest := k.Type.Extremes()
	d := &k.Domain
	if d.Bounded() {
		lowest, highest = d.Min.Big(), d.Max.Big()
	}
	if least.Cmp(lowest) <= 0 && most.Cmp(highest) >= 0 {
		return
	}
	err := fmt.Errorf("%w: %s", ErrValue, cause)
	if least.Cmp(lowest) > 0 {
		lowest, d.Below = least, err
	}
	if most.Cmp(highest) < 0 {
		highest, d.Above = most, err
	}
	d.Min, d.Max = scalar.WrapInt128(lowest), scalar.WrapInt128(highest)
	d.Below, d.Above = cmp.Or(d.Below, err), cmp.Or(d.Above, err)
}

// LimitMagnitude narrows the domain to the stored integers whose magnitude is below bound.
func (k *Key) LimitMagnitude(bound *big.Int, cause string) {
	most := new(big.Int).Sub(bound, big.NewInt(1))
	k.Limit(new(big.Int).Neg(most), most, cause)
}

// LimitDays narrows the domain of a date or a timestamp to the days from first to last, counted from 1970.
func (k *Key) LimitDays(first, last int64, cause string) {
	k.limitQuotients(first, last, 1, k.Type.PerDay(), cause)
}

// LimitWords narrows the domain to the values whose words lie from first to last: see [Form].
func (k *Key) LimitWords(first, last int64, cause string) {
	k.limitQuotients(first, last, int64(k.Encoding.Multiplier.Lo), k.Encoding.Divisor, cause)
}

// limitQuotients narrows the domain to the values for which value * multiplier / divisor rounds down to first, last or
// between.
func (k *Key) limitQuotients(first, last, multiplier, divisor int64, cause string) {
	leastFor := func(quotient int64) *big.Int {
		v := new(big.Int).Mul(big.NewInt(quotient), big.NewInt(divisor))
		return v.Div(v.Add(v, big.NewInt(multiplier-1)), big.NewInt(multiplier))
	}
	end := leastFor(last + 1)
	k.Limit(leastFor(first), end.Sub(end, big.NewInt(1)), cause)
}

// EncodeInt64 gives the key an encoding, and the domain in which value * Multiplier is an int64.
func (k *Key) EncodeInt64(e Encoding) {
	k.Encoding = e
	m, cause := int64(e.Multiplier.Lo), "it does not fit a signed 64-bit integer"
	if m != 1 {
		cause = "it overflows 64 bits in the system's time unit"
	}
	k.Limit(big.NewInt(math.MinInt64/m), big.NewInt(math.MaxInt64/m), cause)
}
