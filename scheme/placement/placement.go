package placement

import (
	"errors"
	"fmt"
	"slices"
)

// ErrMustWait marks a placement that no live worker satisfies. The work stays pending: ask again when one joins.
var ErrMustWait = errors.New("no eligible worker is live")

// Kind is the rule by which a placement picks workers.
type Kind uint8

// The kinds of placement.
const (
	KindUnplaced Kind = iota
	KindPrefer
	KindPinned
)

// A Placement picks workers by the labels of their nodes. It is immutable. The zero value is [Unplaced].
type Placement struct {
	kind   Kind
	labels []string // sorted as bytes, with no repeats
}

// Unplaced lets any worker take the work.
func Unplaced() Placement { return Placement{} }

// Prefer tries the labels in sorted order, and then spills to any worker.
func Prefer(labels ...string) Placement { return withLabels(KindPrefer, labels) }

// Pinned tries the labels in sorted order, and never spills.
func Pinned(labels ...string) Placement { return withLabels(KindPinned, labels) }

func withLabels(kind Kind, labels []string) Placement {
	return Placement{kind, slices.Compact(slices.Sorted(slices.Values(labels)))}
}

// Kind returns the placement's rule.
func (p Placement) Kind() Kind { return p.kind }

// Labels returns the placement's labels, sorted as bytes.
func (p Placement) Labels() []string { return slices.Clone(p.labels) }

// Equal reports whether both placements have the same rule and labels.
func (p Placement) Equal(other Placement) bool {
	return p.kind == other.kind && slices.Equal(p.labels, other.labels)
}

// A Candidate is a live worker.
type Candidate struct {
	Worker Worker
	Label  string // of its node, matched exactly; empty if it has none, which matches no label
}

// A Tier is a group of workers: those with one label, or all.
type Tier struct {
	Label string
	Any   bool
}

func (t Tier) holds(c Candidate) bool { return t.Any || c.Label != "" && c.Label == t.Label }

// Tiers returns the groups of workers in the order in which they are tried.
func (p Placement) Tiers() []Tier {
	var tiers []Tier
	for _, label := range p.labels {
		tiers = append(tiers, Tier{Label: label})
	}
	if p.kind != KindPinned {
		tiers = append(tiers, Tier{Any: true})
	}
	return tiers
}

// Admits reports whether the placement could ever give work to a worker.
func (p Placement) Admits(c Candidate) bool {
	return slices.ContainsFunc(p.Tiers(), func(t Tier) bool { return t.holds(c) })
}

// Eligible returns the workers of the first tier that has any, ascending. Work is not balanced across labels. If no
// tier has a worker, the error matches [ErrMustWait].
func (p Placement) Eligible(live []Candidate) ([]Worker, error) {
	for _, tier := range p.Tiers() {
		var workers []Worker
		for _, c := range live {
			if tier.holds(c) {
				workers = append(workers, c.Worker)
			}
		}
		if workers != nil {
			slices.Sort(workers)
			return slices.Compact(workers), nil
		}
	}
	if p.kind == KindPinned {
		return nil, fmt.Errorf("%w: the work is pinned to %q", ErrMustWait, p.labels)
	}
	return nil, ErrMustWait
}
