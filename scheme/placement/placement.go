package placement

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/internal/strictjson"
)

// ErrMustWait marks a placement that no live worker satisfies. The work stays pending: ask again when one joins.
var ErrMustWait = errors.New("no eligible worker is live")

// The rules by which a placement picks workers, spelt as in JSON.
const (
	unplaced = "unplaced"
	prefer   = "prefer"
	pinned   = "pinned"
)

// A Placement picks workers by the labels of their nodes, such as a region. It is immutable. The zero value is [Unplaced].
type Placement struct {
	rule   string   // empty if it is unplaced
	labels []string // sorted as bytes, with no repeats
}

// Unplaced lets any worker take the work.
func Unplaced() Placement { return Placement{} }

// Prefer tries the labels in sorted order, and then any worker.
func Prefer(labels ...string) Placement { return withLabels(prefer, labels) }

// Pinned tries the labels in sorted order, and no other worker.
func Pinned(labels ...string) Placement { return withLabels(pinned, labels) }

func withLabels(rule string, labels []string) Placement {
	return Placement{rule, slices.Compact(slices.Sorted(slices.Values(labels)))}
}

// A Candidate is a live worker.
type Candidate struct {
	Worker Worker
	Label  string // of its node, matched exactly; empty if it has none, which matches no label
}

// Eligible returns, in ascending order, the workers with the first label that a live worker has: work is not balanced
// across labels. If there is no such label, it returns all the workers, unless the placement is [Pinned]. If that leaves
// none, the error matches [ErrMustWait].
func (p Placement) Eligible(live []Candidate) ([]Worker, error) {
	for _, label := range p.labels {
		workers := workersWhere(live, func(c Candidate) bool { return c.Label != "" && c.Label == label })
		if len(workers) > 0 {
			return workers, nil
		}
	}
	switch {
	case p.rule == pinned:
		return nil, fmt.Errorf("%w: the work is pinned to %q", ErrMustWait, p.labels)
	case len(live) == 0:
		return nil, ErrMustWait
	}
	return workersWhere(live, func(Candidate) bool { return true }), nil
}

func workersWhere(live []Candidate, keep func(Candidate) bool) (workers []Worker) {
	for _, c := range live {
		if keep(c) {
			workers = append(workers, c.Worker)
		}
	}
	slices.Sort(workers)
	return slices.Compact(workers)
}

// MarshalJSON writes "unplaced", {"prefer":[...]} or {"pinned":[...]}. Equal placements give equal bytes.
func (p Placement) MarshalJSON() ([]byte, error) {
	if p.rule == "" {
		return strictjson.Marshal(unplaced)
	}
	text, err := strictjson.Marshal(map[string][]string{p.rule: p.labels})
	if err != nil {
		return nil, invalid("the labels %q are not all UTF-8", p.labels)
	}
	return text, nil
}

// UnmarshalJSON reads what MarshalJSON writes, with the labels in any order.
func (p *Placement) UnmarshalJSON(data []byte) error {
	var labels []string
	rule, err := strictjson.Enum(data, map[string]any{unplaced: nil, prefer: &labels, pinned: &labels})
	switch {
	case err != nil:
		return invalid("%w", err)
	case rule == unplaced:
		*p = Unplaced()
	default:
		*p = withLabels(rule, labels)
	}
	return nil
}
