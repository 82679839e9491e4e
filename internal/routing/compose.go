package routing

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/scalar"
)

const (
	// labelBits is the room for a combined number, which is never negative.
	labelBits = 62
	// The digit of a BySlot term covers a stretch of values around 0, of about 2^leastReach to 2^mostReach. In
	// microseconds the least is centuries each way from 1970, and the most holds every 32-bit count of days.
	leastReach, mostReach = 55, 70
)

// Compose returns the plan in which two rows are in one partition if they are under every term.
//
// The terms' numbers are the digits of one combined number, with the first term's the highest. A term with a fixed count
// has its id as its digit, and if all terms have one, the combined number is the plan's id. Otherwise the plan is sparse,
// and the combined number is its label. Stored labels depend on this arithmetic, which never changes.
//
// A value fits no digit, so a plan that goes by one is hashed instead. So is one of Iceberg's terms alone whose digits do
// not fit, since every partition spec must have a plan.
func Compose(terms []*Term) (*Plan, error) {
	if len(terms) == 1 {
		return terms[0].Plan(), nil
	}
	p := &Plan{Terms: slices.Clone(terms), Radixes: make([]int64, len(terms))}
	if keys := len(p.Columns()); keys > MaxKeys {
		return nil, fmt.Errorf("%w: the terms have %d key columns; the most is %d", ErrLimit, keys, MaxKeys)
	}
	hashed := &Plan{Terms: slices.Clone(terms), Hashed: true}
	if slices.ContainsFunc(terms, func(t *Term) bool { return t.Kind == ByValue }) {
		return hashed, nil
	}
	switch err := p.setRadixes(); {
	case err == nil:
		return p, nil
	case slices.ContainsFunc(terms, func(t *Term) bool { return t.Like != LikeIceberg && !t.Constant }):
		return nil, err
	default:
		return hashed, nil
	}
}

// LikeIceberg is the [Term.Like] of Iceberg's buckets and periods.
const LikeIceberg = "iceberg"

func (p *Plan) setRadixes() error {
	fixed := uint64(1)
	for k, t := range p.Terms {
		p.Radixes[k] = int64(t.Partitions)
		fixed *= uint64(max(t.Partitions, 1))
		if fixed > MaxPartitions {
			return fmt.Errorf("%w: the terms make more than %d partitions", ErrLimit, int64(MaxPartitions))
		}
	}
	if slices.Contains(p.Radixes, 0) {
		return p.divideBits(labelBits - bits.Len64(fixed-1))
	}
	p.Partitions = int(fixed)
	return nil
}

// divideBits gives the BySlot terms digits that reach about equally far, and as far as room allows.
func (p *Plan) divideBits(room int) error {
	for reach := mostReach; reach >= leastReach; reach-- {
		total := 0
		for _, t := range p.Terms {
			total += t.slotBits(reach)
		}
		if total > room {
			continue
		}
		for k, t := range p.Terms {
			if t.Kind == BySlot {
				p.Radixes[k] = 1 << t.slotBits(reach)
				p.Terms[k] = t.within(-p.Radixes[k]/2, p.Radixes[k]/2-2) // the last digit is null's
			}
		}
		return nil
	}
	return fmt.Errorf("%w: the terms have more partitions than a label of %d bits can tell apart", ErrLimit, labelBits)
}

// slotBits returns the size of a digit for the slots of about 2^reach values, or 0 for a term that has no slots.
func (t *Term) slotBits(reach int) int {
	if t.Kind != BySlot {
		return 0
	}
	return max(reach-bits.Len64(uint64(t.Span)), 2)
}

// within returns a BySlot term that refuses the keys whose slots might lie outside first to last.
func (t *Term) within(first, last int64) *Term {
	const shortestMonth = 28
	words := max(int64(t.Months)*shortestMonth, 1) // the fewest in a slot
	narrowed := t.clone()
	narrowed.Keys[0].LimitWords(first*words, last*words, "it is out of the reach of a label that holds other terms too")
	return narrowed
}

// Digit returns term k's digit, given its id or slot. Slots keep their order, with null last.
func (p *Plan) Digit(k int, number int64) int64 {
	switch {
	case p.Terms[k].Kind != BySlot:
		return number
	case number == NullLabel:
		return p.Radixes[k] - 1
	default:
		return number + p.Radixes[k]/2
	}
}

// WithDigit adds term k's digit to the combined number of the terms before it. A plan of one term has no digits.
func (p *Plan) WithDigit(combined int64, k int, number int64) int64 {
	if len(p.Terms) == 1 {
		return number
	}
	return combined*p.Radixes[k] + p.Digit(k, number)
}

// Values takes a label apart into that of each term. With one term, or with a mapping, the label is the only value. A
// hashed label has none.
func (p *Plan) Values(label int64) []int64 {
	if p.Hashed {
		return nil
	}
	if len(p.Terms) == 1 || p.Mapping != nil {
		return []int64{label}
	}
	values := make([]int64, len(p.Terms))
	for k, t := range slices.Backward(p.Terms) {
		rest, digit := scalar.FloorDivide(label, p.Radixes[k])
		label = rest
		switch {
		case t.Kind != BySlot:
			values[k] = t.label(int(digit))
		case digit == p.Radixes[k]-1:
			values[k] = NullLabel
		default:
			values[k] = digit - p.Radixes[k]/2
		}
	}
	return values
}

// Numbering is the term whose slots are the values of column 0, an int64. A backend can run it on the combined numbers of
// a sparse plan, to find the labels that a batch holds.
var Numbering = &Term{Kind: BySlot, Keys: []Key{KeyOf("label", arrow.PrimitiveTypes.Int64, Sized(AsInteger, 8))}}
