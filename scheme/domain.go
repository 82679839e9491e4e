package scheme

import (
	"fmt"
	"math"
	"math/big"
)

// A Domain is the values of a key that have a place. The zero Domain is all of them.
type Domain struct {
	Min, Max     Int128 // of the stored integer
	Below, Above error  // the errors for the values beyond those; both are nil if the key's type has none
	Null         error  // the error for a null, or nil if it has a place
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
	switch v, fits := k.Type.int128(stored); {
	case !fits && stored[len(stored)-1] >= 0x80, fits && v.less(d.Min):
		return d.Below
	case !fits, d.Max.less(v):
		return d.Above
	}
	return nil
}

// limit narrows the domain to the stored integers from least to most. The cause says what is wrong with the others.
func (k *Key) limit(least, most *big.Int, cause string) {
	lowest, highest := k.Type.extremes()
	if least.Cmp(lowest) <= 0 && most.Cmp(highest) >= 0 {
		return
	}
	if least.Cmp(lowest) < 0 {
		least = lowest
	}
	if most.Cmp(highest) > 0 {
		most = highest
	}
	k.Domain.Min, k.Domain.Max = wrapInt128(least), wrapInt128(most)
	k.Domain.Above = fmt.Errorf("%w: %s", ErrValue, cause)
	k.Domain.Below = k.Domain.Above
}

// limitMagnitude narrows the domain to the stored integers whose magnitude is below bound.
func (k *Key) limitMagnitude(bound *big.Int, cause string) {
	most := new(big.Int).Sub(bound, big.NewInt(1))
	k.limit(new(big.Int).Neg(most), most, cause)
}

// limitDays narrows the domain of a date or a timestamp to the days from first to last, counted from 1970.
func (k *Key) limitDays(first, last int64, cause string) {
	perDay := new(big.Rat).Quo(day.exact(), k.Type.unit.exact()).Num()
	k.limitSlots(first, last, perDay, cause)
}

// limitSlots narrows the domain to the stored integers that, divided by width, round down to first, last or between.
func (k *Key) limitSlots(first, last int64, width *big.Int, cause string) {
	end := new(big.Int).Mul(big.NewInt(last+1), width)
	k.limit(new(big.Int).Mul(big.NewInt(first), width), end.Sub(end, big.NewInt(1)), cause)
}

const overflowsUnit = "it overflows 64 bits in the system's time unit"

// encodeInt64 gives the key an encoding, and the domain in which value * Multiplier is an int64.
func (k *Key) encodeInt64(e Encoding) {
	k.Encoding = e
	m, cause := int64(e.Multiplier.Lo), "it does not fit a signed 64-bit integer"
	if m != 1 {
		cause = overflowsUnit
	}
	k.limit(big.NewInt(math.MinInt64/m), big.NewInt(math.MaxInt64/m), cause)
}

// extremes returns the least and the greatest integer that t stores.
func (t Type) extremes() (least, most *big.Int) {
	least, most = new(big.Int), modulus(t.Width)
	switch t.Class {
	case Signed:
		least.Neg(most.Rsh(most, 1))
	case Bit:
		most.SetInt64(2)
	}
	return least, most.Sub(most, big.NewInt(1))
}
