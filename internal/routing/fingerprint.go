package routing

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/cleave-go/cleave/internal/scalar"
)

// fingerprintVersion changes if ever a rule or the text below does, so that no stored fingerprint matches by mistake.
const fingerprintVersion = 1

// Fingerprint sums up where the plan puts each key. It is empty if the plan deals rows out by position.
func (p *Plan) Fingerprint() string {
	if p.ByPosition() {
		return ""
	}
	digest := sha256.New()
	if len(p.Terms) > 1 {
		fmt.Fprintln(digest, "composed", p.Radixes, p.Owners(), p.workers)
	}
	for _, t := range p.Terms {
		t.describe(digest)
	}
	return fmt.Sprintf("v%d-%s", fingerprintVersion, hex.EncodeToString(digest.Sum(nil)[:16]))
}

func (t *Term) describe(w io.Writer) {
	fmt.Fprintln(w, t.Kind, t.Like, t.Partitions, t.Buckets, t.Function, t.Fold, t.Reduction, t.Seed,
		t.Months, t.UpperInclusive, t.labels, len(t.Keys))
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
