package placement_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme/placement"
)

func TestPlacementVectors(t *testing.T) {
	for _, v := range vectors.Load[struct {
		JSON, Canonical string
		Valid           bool
		Tiers           []*string
	}](t, "placement") {
		var p placement.Placement
		if err := json.Unmarshal([]byte(v.JSON), &p); v.Valid && err != nil || !v.Valid &&
			!errors.Is(err, placement.ErrInvalid) {
			t.Errorf("%s: %v", v.JSON, err)
		}
		if !v.Valid {
			continue
		}
		if got := string(must(p.MarshalJSON())); got != v.Canonical {
			t.Errorf("%s is written as %s, want %s", v.JSON, got, v.Canonical)
		}
		checkTiers(t, p, v.Tiers)
	}
}

// checkTiers starts a worker for each label and one with none, and then stops them one by one. A nil tier is any worker.
func checkTiers(t *testing.T, p placement.Placement, tiers []*string) {
	t.Helper()
	live := []placement.Candidate{{Worker: 100}}
	for i, label := range slices.Backward(tiers) {
		if label != nil {
			live = append(live, placement.Candidate{Worker: placement.Worker(i), Label: *label})
		}
	}
	var last workers // once no label is left
	for i, label := range tiers {
		switch {
		case label == nil:
			last = workers{100}
			continue
		case *label == "": // it matches no worker
		default:
			if got, err := p.Eligible(live); !slices.Equal(got, workers{placement.Worker(i)}) {
				t.Errorf("%v: tier %d has the workers %v, %v", p, i, got, err)
			}
		}
		live = live[:len(live)-1]
	}
	if got, _ := p.Eligible(live); !slices.Equal(got, last) {
		t.Errorf("%v: with no label live, the workers are %v", p, got)
	}
}

func TestEligible(t *testing.T) {
	live := []placement.Candidate{{Worker: 4, Label: "b"}, {Worker: 3}, {Worker: 2, Label: "a"}, {Worker: 1, Label: "b"}}
	for _, c := range []struct {
		placement placement.Placement
		want      workers // nil to wait
		admitted  int
	}{
		{placement.Unplaced(), workers{1, 2, 3, 4}, 4},
		{placement.Prefer("b", "a"), workers{2}, 4},
		{placement.Prefer("A", "b"), workers{1, 4}, 4},
		{placement.Prefer("c"), workers{1, 2, 3, 4}, 4},
		{placement.Pinned("c", "b"), workers{1, 4}, 2},
		{placement.Pinned("c", ""), nil, 0},
		{placement.Pinned(), nil, 0},
	} {
		got, err := c.placement.Eligible(live)
		if !slices.Equal(got, c.want) || errors.Is(err, placement.ErrMustWait) != (c.want == nil) {
			t.Errorf("%v: %v, %v; want %v", c.placement, got, err, c.want)
		}
		admits := func(alone placement.Candidate) bool {
			_, err := c.placement.Eligible([]placement.Candidate{alone})
			return err == nil
		}
		if refused := slices.DeleteFunc(slices.Clone(live), admits); len(live)-len(refused) != c.admitted {
			t.Errorf("%v refuses %v", c.placement, refused)
		}
		if _, err := c.placement.Eligible(nil); !errors.Is(err, placement.ErrMustWait) {
			t.Errorf("%v with no workers: %v", c.placement, err)
		}
	}
}
