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
	// A slot's digit covers a stretch of time around 1970, of 2^leastTimeBits to 2^mostTimeBits microseconds. The least
	// is 285 years each way or more, and the most holds every 32-bit count of days.
	leastTimeBits, mostTimeBits = 55, 70
)

// Compose returns the plan in which two rows are in one partition if they are under every term.
//
// The terms' numbers are the digits of one combined number, with the first term's the highest. A term with a fixed count
// has its id as its digit, and if all terms have one, the combined number is the plan's id. Otherwise the plan is sparse,
// and the combined number is its label. Stored labels depend on this arithmetic, which never changes.
func Compose(terms []*Term) (*Plan, error) {
	if len(terms) == 1 {
		return terms[0].Plan(), nil
	}
	p := &Plan{Terms: slices.Clone(terms), Radixes: make([]int64, len(terms))}
	if keys := len(p.Columns()); keys > MaxKeys {
		return nil, fmt.Errorf("%w: the terms have %d key columns; the most is %d", ErrLimit, keys, MaxKeys)
	}
	fixed, sparse := uint64(1), false
	for k, t := range terms {
		if t.Kind == BySlot {
			sparse = true
			continue
		}
		p.Radixes[k] = int64(t.Partitions)
		fixed *= uint64(t.Partitions)
		if fixed > MaxPartitions {
			return nil, fmt.Errorf("%w: the terms make more than %d partitions", ErrLimit, int64(MaxPartitions))
		}
	}
	if !sparse {
		p.Partitions = int(fixed)
		return p, nil
	}
	return p, p.divideBits(labelBits - bits.Len64(fixed-1))
}

// divideBits gives the BySlot terms digits that cover about the same stretch of time, and as long a one as room allows.
func (p *Plan) divideBits(room int) error {
	width := func(t *Term, timeBits int) int {
		if t.Kind != BySlot {
			return 0
		}
		return max(timeBits-bits.Len64(uint64(t.Micros)), 2)
	}
	for timeBits := mostTimeBits; timeBits >= leastTimeBits; timeBits-- {
		total := 0
		for _, t := range p.Terms {
			total += width(t, timeBits)
		}
		if total > room {
			continue
		}
		for k, t := range p.Terms {
			if t.Kind == BySlot {
				p.Radixes[k] = 1 << width(t, timeBits)
				p.Terms[k] = t.within(-p.Radixes[k]/2, p.Radixes[k]/2-2)
			}
		}
		return nil
	}
	return fmt.Errorf("%w: the terms have more partitions than a label of %d bits can tell apart", ErrLimit, labelBits)
}

// within returns a BySlot term that refuses the keys whose slots might lie outside first to last.
func (t *Term) within(first, last int64) *Term {
	const shortestMonth = 28
	if days := int64(t.Months) * shortestMonth; days > 0 {
		first, last = first*days, last*days
	}
	narrowed := *t
	narrowed.Keys = slices.Clone(t.Keys)
	narrowed.Keys[0].LimitWords(first, last, "it is too far from 1970 for a label that holds other terms too")
	return &narrowed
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

// Values takes a label apart into that of each term. With one term, or with a mapping, the label is the only value.
func (p *Plan) Values(label int64) []int64 {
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
