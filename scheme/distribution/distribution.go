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
