package scheme

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
)

// fingerprintVersion changes if ever a rule or the text below does, so that no stored fingerprint matches by mistake.
const fingerprintVersion = 1

// Fingerprint sums up where the plan puts each key. Two plans with one fingerprint give equal keys the same partition.
// It is the same on every machine and can be stored. The names and positions of the columns play no part in it.
//
// It is empty for round-robin, which places no key: an empty fingerprint proves nothing, even beside another.
func (p *Plan) Fingerprint() string {
	if p.Kind == ByPosition {
		return ""
	}
	digest := sha256.New()
	p.describe(digest)
	return fmt.Sprintf("v%d-%s", fingerprintVersion, hex.EncodeToString(digest.Sum(nil)[:16]))
}

// CoPartitionedWith reports whether equal keys are certain to get the same partition under p and other, so that a
// join of the two needs no shuffle. It may say no of plans that do agree, but never yes of plans that do not.
func (p *Plan) CoPartitionedWith(other *Plan) bool {
	return other != nil && p.Kind != ByPosition && p.Fingerprint() == other.Fingerprint()
}

func (p *Plan) describe(w io.Writer) {
	fmt.Fprintln(w, p.Kind, p.Like, p.Partitions, p.Buckets, p.Function, p.Fold, p.Reduction, p.Seed,
		p.Months, p.UpperInclusive, p.labels, len(p.Keys))
	for i := range p.Keys {
		p.describeKey(w, &p.Keys[i])
	}
	for _, row := range p.boundaries {
		for k, c := range row {
			fmt.Fprintf(w, "%q", p.Keys[k].Type.canonical(c))
		}
	}
	fmt.Fprintln(w, p.Owners())
}

func (p *Plan) describeKey(w io.Writer, k *Key) {
	switch t, e := k.Type, k.Encoding; {
	case k.From != nil:
		k.From.describe(w)
	case p.Kind == ByRange:
		fmt.Fprintln(w, t.family, t.zoned, k.Descending, k.NullsFirst)
	case p.Kind == ByHash && p.Like == "":
		fmt.Fprintln(w, t.hashFamily(), len(k.Children))
	default:
		if t.Class == Bytes {
			t.Width = 0
		}
		fmt.Fprintln(w, t.family, t.Class, t.Width, t.unit, t.zoned, t.uuid, len(k.Children),
			e.Form, e.Size, e.Divisor, e.Multiplier, e.Scale, e.Minutes)
	}
	for i := range k.Children {
		p.describeKey(w, &k.Children[i])
	}
}

// hashFamily merges the families whose values the default hash treats alike.
func (t Type) hashFamily() family {
	switch t.family {
	case boolFamily:
		return integerFamily
	case timeFamily, durationFamily:
		return timestampFamily
	case binaryFamily:
		return textFamily
	default:
		return t.family
	}
}

// canonical spells equal values of one family alike, whatever their width, unit or scale.
func (t Type) canonical(c cell) string {
	switch {
	case c == nil:
		return ""
	case t.isBytes():
		return "=" + string(c)
	case t.Class == Float:
		return fmt.Sprint(math.Float64frombits(canonicalBits(t.float(c))))
	default:
		return t.exact(c).String()
	}
}
