package shuffle

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

// NoPartition is the [Piece.Partition] of a slot, which has an id only within one batch.
const NoPartition = -1

// An ownership says which rank owns each partition of a plan.
type ownership struct {
	plan   *scheme.Plan
	ranks  int
	owners placement.Mapping    // or empty, for the partition modulo the ranks
	ids    map[scheme.Label]int // or nil, if labels count up from that of partition 0
}

func newOwnership(s scheme.Scheme, plan *scheme.Plan, o Options) (ownership, error) {
	own := ownership{plan: plan, ranks: o.Ranks, owners: o.Owners}
	switch given := o.Owners.Partitions(); {
	case given > 0 && plan.Sparse():
		return own, fmt.Errorf("%w: slots have no fixed number, and so cannot have Owners", errOptions)
	case given > 0 && given != plan.Partitions:
		hint := ""
		if plan.Label(plan.Partitions-1, nil) == scheme.NullLabel {
			hint = ", one of them for nulls"
		}
		return own, fmt.Errorf("%w: Owners has %d partitions, but the scheme has %d%s", errOptions, given, plan.Partitions, hint)
	case !areRanks(o.Owners.Workers(), o.Ranks):
		return own, fmt.Errorf("%w: Owners names worker %d, but the ranks go from 0 to %d",
			errOptions, slices.Max(o.Owners.Workers()), o.Ranks-1)
	}
	if mapped, ok := declared(s).(scheme.Mapped); ok && o.Owners.Partitions() == 0 && areRanks(mapped.Mapping.Workers(), o.Ranks) {
		var err error
		if own.owners, err = placement.New(mapped.Mapping.Workers()); err != nil {
			return own, err
		}
	}
	if !own.countsUp() {
		own.ids = make(map[scheme.Label]int, plan.Partitions)
		for id := range plan.Partitions {
			own.ids[plan.Label(id, nil)] = id
		}
	}
	return own, nil
}

func areRanks(workers []placement.Worker, ranks int) bool {
	return len(workers) == 0 || slices.Max(workers) < placement.Worker(ranks)
}

// countsUp reports whether each label, unless it is the null one at the end, is one more than the last.
func (o *ownership) countsUp() bool {
	for id := range o.plan.Partitions {
		label := o.plan.Label(id, nil)
		if label != o.plan.Label(0, nil)+scheme.Label(id) && (label != scheme.NullLabel || id != o.plan.Partitions-1) {
			return false
		}
	}
	return true
}

// find returns a label's partition and the rank that owns it. It reports false if the plan has no such label.
func (o *ownership) find(label scheme.Label) (partition, owner int, ok bool) {
	switch {
	case o.plan.Sparse() && label == scheme.NullLabel:
		return NoPartition, 0, true
	case o.plan.Sparse():
		ranks := scheme.Label(o.ranks)
		return NoPartition, int((label%ranks + ranks) % ranks), true
	case o.ids != nil:
		partition = o.ids[label]
	case label == scheme.NullLabel:
		partition = o.plan.Partitions - 1
	default:
		partition = int(label - o.plan.Label(0, nil))
	}
	if partition < 0 || partition >= o.plan.Partitions || o.plan.Label(partition, nil) != label {
		return 0, 0, false
	}
	return partition, o.ownerOf(partition), true
}

func (o *ownership) ownerOf(partition int) int {
	if o.owners.Partitions() == 0 {
		return partition % o.ranks
	}
	return int(o.owners.Owner(partition))
}

// declared returns a scheme by value, since a pointer to one is a scheme too.
func declared(s scheme.Scheme) any { return reflect.Indirect(reflect.ValueOf(s)).Interface() }
