package routing

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/big"
	"slices"

	"github.com/cleave-go/cleave/internal/scalar"
)

// fingerprintVersion changes if ever a rule or the text below does, so that no stored fingerprint matches by mistake.
const fingerprintVersion = 1

// Fingerprint sums up where the plan puts each key. It is empty unless each key has one partition.
func (p *Plan) Fingerprint() string {
	if p.ByPosition() || p.HasHot() {
		return ""
	}
	return p.fingerprint()
}

// fingerprint leaves hot keys out.
func (p *Plan) fingerprint() string {
	digest := sha256.New()
	if len(p.Terms) > 1 {
		fmt.Fprintln(digest, "composed", p.Radixes, p.Owners(), p.workers)
	}
	for _, t := range p.Terms {
		t.describe(digest)
	}
	return fmt.Sprintf("v%d-%s", fingerprintVersion, hex.EncodeToString(digest.Sum(nil)[:16]))
}

// Digest sums up any plan, so that the senders of one schema can be told to have the same. Unlike a fingerprint, it
// covers which columns are the keys, and any hot keys. The row at which the plan starts plays no part.
func (p *Plan) Digest() [16]byte {
	digest := sha256.New()
	fmt.Fprintln(digest, p.fingerprint(), p.Columns())
	if p.ReadsFields() {
		fmt.Fprintln(digest, p.Paths())
	}
	if hot := p.Terms[0].Hot; hot != nil {
		fmt.Fprintln(digest, hot.Replicates, hot.Keys)
	}
	return [16]byte(digest.Sum(nil))
}

func (t *Term) describe(w io.Writer) {
	fmt.Fprintln(w, t.Kind, t.Like, t.Partitions, t.Buckets, t.Function, t.Fold, t.Reduction, t.Seed,
		t.Months, t.UpperInclusive, t.labels, len(t.Keys))
	if t.Constant {
		fmt.Fprintln(w, t.FirstLabel)
	}
	for i := range t.Keys {
		t.describeKey(w, &t.Keys[i])
	}
	for _, row := range t.boundaries {
		for k, c := range row {
			fmt.Fprintf(w, "%q", t.Keys[k].Type.Canonical(c))
		}
	}
	fmt.Fprintln(w, t.Owners())
}

func (t *Term) describeKey(w io.Writer, k *Key) {
	switch kt, e := k.Type, k.Encoding; {
	case k.From != nil:
		k.From.describe(w)
	case t.Kind == ByValue:
		// Only a truncation that wraps around depends on the width of its integers.
		wraps := t.Width&(t.Width-1) != 0 && kt.Family == scalar.IntegerFamily && kt.Class == scalar.Signed && kt.Width == 4
		fmt.Fprintln(w, kt.Family, kt.Unit, kt.Zoned, t.Width, wraps)
	case t.Kind == ByRange:
		fmt.Fprintln(w, kt.Family, kt.Zoned, k.Descending, k.NullsFirst)
	case t.Kind == ByHash && t.Like == "":
		fmt.Fprintln(w, hashFamily(kt), len(k.Children))
	default:
		if kt.Class == scalar.Bytes {
			kt.Width = 0
		}
		fmt.Fprintln(w, kt.Family, kt.Class, kt.Width, kt.Unit, kt.Zoned, kt.UUID, len(k.Children),
			e.Form, e.Size, e.Divisor, e.Multiplier, e.Scale, e.Minutes)
	}
	for i := range k.Children {
		t.describeKey(w, &k.Children[i])
	}
}

// hashFamily merges the families whose values the default hash treats alike.
func hashFamily(t scalar.Type) scalar.Family {
	switch t.Family {
	case scalar.BoolFamily:
		return scalar.IntegerFamily
	case scalar.TimeFamily, scalar.DurationFamily:
		return scalar.TimestampFamily
	case scalar.BinaryFamily:
		return scalar.TextFamily
	default:
		return t.Family
	}
}

// Meets reports whether equal keys get the same label under p and other, which are one scheme bound to two schemas.
func (p *Plan) Meets(other *Plan) bool {
	return !p.HasHot() && !other.HasHot() && slices.EqualFunc(p.Terms, other.Terms, (*Term).meets)
}

// Complements reports whether one plan spreads the hot keys that the other replicates, and they agree on all else.
func (p *Plan) Complements(other *Plan) bool {
	if !p.HasHot() || !other.HasHot() || p.Replicates() == other.Replicates() {
		return false
	}
	a, b := p.Terms[0], other.Terms[0]
	ownersOf := func(t *Term) []uint32 { return t.Owners()[:max(len(t.Owners())-len(t.Hot.marked), 0)] }
	sameKey := func(a, b HotKey) bool { return a.Hash == b.Hash && slices.Equal(a.Buckets, b.Buckets) }
	return a.Rule == b.Rule && a.Like == b.Like && a.Buckets == b.Buckets && slices.EqualFunc(a.Hot.Keys, b.Hot.Keys, sameKey) &&
		slices.Equal(ownersOf(a), ownersOf(b)) && slices.Equal(a.labels, b.labels) && a.Bare().meets(b.Bare())
}

func (t *Term) meets(other *Term) bool {
	if t.Kind == ByValue {
		return t.Plan().fingerprint() == other.Plan().fingerprint() ||
			t.Keys[0].Type.Class == scalar.Null || other.Keys[0].Type.Class == scalar.Null
	}
	comparesValues := t.Kind == BySlot || t.Kind == ByRange && t.Like == ""
	return comparesValues || t.Plan().fingerprint() == other.Plan().fingerprint() ||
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
