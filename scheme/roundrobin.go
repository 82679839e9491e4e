package scheme

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
)

// RoundRobin deals rows out in turn: row i of a batch goes to partition (first + i) mod Partitions. It keeps no
// counter, so a retried batch is placed as before; first is 0 unless cleave.StartingAt says otherwise.
type RoundRobin struct {
	Partitions int `json:"partitions"`
}

// Bind implements [Scheme].
func (r RoundRobin) Bind(schema *arrow.Schema) (*Plan, error) { return bind(r, schema) }

// MarshalJSON implements [Scheme].
func (r RoundRobin) MarshalJSON() ([]byte, error) { return marshal(r, roundRobinDocument(r)) }

// UnmarshalJSON is [Parse] for JSON that must hold a RoundRobin.
func (r *RoundRobin) UnmarshalJSON(data []byte) error { return unmarshal(data, r) }

func init() { register[roundRobinDocument](RoundRobin{}) }

func (RoundRobin) kind() string { return "round-robin" }

func (r RoundRobin) validate() error { return checkPartitions(r.Partitions) }

func (r RoundRobin) plan(*arrow.Schema) (*routing.Plan, error) {
	term := routing.Term{Kind: routing.ByPosition, Partitions: r.Partitions, Buckets: r.Partitions}
	return term.Plan(), nil
}

type roundRobinDocument RoundRobin

func (d roundRobinDocument) scheme() (Scheme, error) { return RoundRobin(d), nil }
