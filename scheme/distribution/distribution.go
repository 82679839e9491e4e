// Package distribution tells a query planner whether rows must move between workers, by the rules of the RisingWave
// database. A [Distribution] says where the rows are, a [Requirement] says what an operator needs, and an [Exchange],
// which package shuffle runs, brings that about.
package distribution

import (
	"errors"
	"fmt"
	"slices"
)

// ErrInvalid marks a distribution or a requirement that cannot serve for what was asked.
var ErrInvalid = errors.New("invalid distribution")

type kind uint8

const (
	someShard kind = iota
	single
	broadcast
	hashShard
	upstreamHashShard
)

var kindNames = []string{"SomeShard", "Single", "Broadcast", "HashShard", "UpstreamHashShard"}

// A Distribution says where rows are. It is immutable. The zero value is [SomeShard].
type Distribution struct {
	kind  kind
	keys  []int
	table uint32
}

// SomeShard has each row on one worker, by no known rule.
func SomeShard() Distribution { return Distribution{} }

// Single has all rows on one worker.
func Single() Distribution { return Distribution{kind: single} }

// Broadcast has every row on every worker.
func Broadcast() Distribution { return Distribution{kind: broadcast} }

// HashShard spreads rows by the hash of the columns with the given indices, in that order.
func HashShard(keys ...int) Distribution {
	return Distribution{kind: hashShard, keys: slices.Clone(keys)}
}

// UpstreamHashShard spreads rows by the hash of the given columns, just as those of a stored table are.
func UpstreamHashShard(table uint32, keys ...int) Distribution {
	return Distribution{upstreamHashShard, slices.Clone(keys), table}
}

func (d Distribution) String() string {
	switch d.kind {
	case hashShard:
		return fmt.Sprintf("%s(%v)", kindNames[d.kind], d.keys)
	case upstreamHashShard:
		return fmt.Sprintf("%s(%v, table %d)", kindNames[d.kind], d.keys, d.table)
	default:
		return kindNames[d.kind]
	}
}

func (d Distribution) hashed() bool { return d.kind == hashShard || d.kind == upstreamHashShard }

// Satisfies reports whether rows that are spread like this meet a requirement with no exchange.
func (d Distribution) Satisfies(r Requirement) bool {
	switch r.rule {
	case anyShard:
		return d.kind != single
	case byKey:
		return d.hashed() && r.covers(d.keys)
	case byExactKey:
		return d.hashed() && r.covers(d.keys) && len(d.keys) == len(r.columns)
	case physical:
		return d.kind == r.distribution.kind && d.table == r.distribution.table && slices.Equal(d.keys, r.distribution.keys)
	default:
		return true
	}
}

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
