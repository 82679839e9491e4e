package distribution

import (
	"fmt"
	"slices"
)

type rule uint8

const (
	anything rule = iota
	anyShard
	byKey
	byExactKey
	physical
)

// A Requirement is what an operator needs of its input's distribution. It is immutable. The zero value is [Any].
type Requirement struct {
	rule         rule
	columns      []int // ascending, with no repeats
	distribution Distribution
}

// Any is met by every distribution.
func Any() Requirement { return Requirement{} }

// AnyShard is met by every distribution but [Single].
func AnyShard() Requirement { return Requirement{rule: anyShard} }

// ShardByKey is met by a hash of some of the columns, so that rows that agree in all of them are together.
func ShardByKey(column int, more ...int) Requirement { return onColumns(byKey, column, more) }

// ShardByExactKey is met by a hash of all the columns, in any order.
func ShardByExactKey(column int, more ...int) Requirement { return onColumns(byExactKey, column, more) }

// PhysicalDist is met by d alone: the same kind, with the same keys in the same order, and the same table.
func PhysicalDist(d Distribution) Requirement { return Requirement{rule: physical, distribution: d} }

func onColumns(r rule, column int, more []int) Requirement {
	columns := append([]int{column}, more...)
	slices.Sort(columns)
	return Requirement{rule: r, columns: slices.Compact(columns)}
}

func (r Requirement) covers(columns []int) bool {
	return !slices.ContainsFunc(columns, func(c int) bool { return !slices.Contains(r.columns, c) })
}

// Satisfies reports whether whatever meets r also meets other.
func (r Requirement) Satisfies(other Requirement) bool {
	keyed := r.rule == byKey || r.rule == byExactKey
	switch {
	case r.rule == physical:
		return r.distribution.Satisfies(other)
	case other.rule == anyShard:
		return r.rule != anything
	case other.rule == byKey:
		return keyed && other.covers(r.columns)
	case other.rule == byExactKey:
		return keyed && slices.Equal(r.columns, other.columns) && (r.rule == byExactKey || len(r.columns) == 1)
	default:
		return other.rule == anything
	}
}

// Enforce returns a distribution that meets the requirement, and whether it takes an exchange to get there from
// provided. An unmet [AnyShard] is an error, because it names no rule by which to spread the rows.
func (r Requirement) Enforce(provided Distribution) (d Distribution, exchange bool, err error) {
	switch {
	case provided.Satisfies(r):
		return provided, false, nil
	case r.rule == physical:
		return r.distribution, true, nil
	case r.rule == anyShard:
		return d, false, fmt.Errorf("%w: AnyShard does not say how to spread %v; require keys", ErrInvalid, provided)
	default:
		return HashShard(r.columns...), true, nil
	}
}
