package scheme

import "github.com/apache/arrow-go/v18/arrow"

// RoundRobin deals rows out in turn: row i of a batch goes to partition (first + i) mod Partitions. It keeps no
// counter, so a retried batch is placed as before; first is 0 unless [Plan.StartingAt] says otherwise.
type RoundRobin struct {
	Partitions int
}

// Validate implements [Scheme].
func (r RoundRobin) Validate() error { return checkPartitions(r.Partitions) }

// Bind implements [Scheme].
func (r RoundRobin) Bind(*arrow.Schema) (*Plan, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	return &Plan{Kind: ByPosition, Partitions: r.Partitions, Buckets: r.Partitions}, nil
}

// StartingAt returns the plan for a batch whose row 0 is row first of its stream. Only round-robin depends on that.
func (p *Plan) StartingAt(first uint64) *Plan {
	if p.Kind != ByPosition {
		return p
	}
	shifted := *p
	shifted.First = uint32(first % uint64(p.Buckets))
	return &shifted
}
