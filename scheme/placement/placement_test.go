package placement_test

import (
	"encoding/json"
	"errors"
	"fmt"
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
		if !slices.EqualFunc(p.Tiers(), v.Tiers, func(got placement.Tier, want *string) bool {
			return got.Any == (want == nil) && (got.Any || got.Label == *want)
		}) {
			t.Errorf("%s has the tiers %v", v.JSON, p.Tiers())
		}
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
		if refused := slices.DeleteFunc(slices.Clone(live), c.placement.Admits); len(live)-len(refused) != c.admitted {
			t.Errorf("%v refuses %v", c.placement, refused)
		}
		if _, err := c.placement.Eligible(nil); !errors.Is(err, placement.ErrMustWait) {
			t.Errorf("%v with no workers: %v", c.placement, err)
		}
	}
}

func Example() {
	live := []placement.Candidate{{Worker: 1, Label: "eu"}, {Worker: 2, Label: "us"}, {Worker: 3, Label: "eu"}}
	eligible, _ := placement.Prefer("eu").Eligible(live)
	before, _ := placement.Uniform(8, eligible)
	fmt.Println(before.Owned(1), before.Owned(3))

	after, _ := before.Rescale(append(eligible, 4))
	fmt.Println(after.Owned(1), after.Owned(3), after.Owned(4))
	// Output:
	// [0 1 2 3] [4 5 6 7]
	// [0 1 2] [4 5 6] [3 7]
}
