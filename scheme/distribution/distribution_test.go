package distribution_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/cleave-go/cleave/internal/testkit/vectors"
	dist "github.com/cleave-go/cleave/scheme/distribution"
)

// spelt is a distribution or a requirement as the vectors have it.
type spelt struct {
	Kind  string
	Keys  []int
	Table uint32 `json:"table_id"`
	Dist  *spelt
}

func (s spelt) distribution() dist.Distribution {
	return map[string]dist.Distribution{
		"Single": dist.Single(), "SomeShard": dist.SomeShard(), "Broadcast": dist.Broadcast(),
		"HashShard": dist.HashShard(s.Keys...), "UpstreamHashShard": dist.UpstreamHashShard(s.Table, s.Keys...),
	}[s.Kind]
}

func (s spelt) requirement() dist.Requirement {
	switch s.Kind {
	case "AnyShard":
		return dist.AnyShard()
	case "ShardByKey":
		return dist.ShardByKey(s.Keys[0], s.Keys[1:]...)
	case "ShardByExactKey":
		return dist.ShardByExactKey(s.Keys[0], s.Keys[1:]...)
	case "PhysicalDist":
		return dist.PhysicalDist(s.Dist.distribution())
	default:
		return dist.Any()
	}
}

func TestSatisfiesVectors(t *testing.T) {
	for i, v := range vectors.Load[struct {
		Provided, Required spelt
		Satisfies          bool
	}](t, "risingwave_satisfies") {
		d, r := v.Provided.distribution(), v.Required.requirement()
		if d.Satisfies(r) != v.Satisfies || dist.PhysicalDist(d).Satisfies(r) != v.Satisfies {
			t.Errorf("vector %d: %v against %+v, want %v", i, d, v.Required, v.Satisfies)
		}
		switch after, exchange, err := r.Enforce(d); {
		case v.Required.Kind == "AnyShard" && !v.Satisfies:
			if !errors.Is(err, dist.ErrInvalid) {
				t.Errorf("vector %d: enforcing AnyShard gives %v", i, err)
			}
		case err != nil || exchange == v.Satisfies || !after.Satisfies(r) || !exchange && !reflect.DeepEqual(after, d):
			t.Errorf("vector %d: enforcing gives %v, %v, %v", i, after, exchange, err)
		}
	}
}

func TestOneRequirementAgainstAnother(t *testing.T) {
	requirements := []dist.Requirement{
		dist.Any(), dist.AnyShard(), dist.ShardByKey(0), dist.ShardByKey(1, 0), dist.ShardByExactKey(0),
		dist.ShardByExactKey(0, 1, 1), dist.PhysicalDist(dist.HashShard(0)),
	}
	for i, row := range []string{
		"y......",
		"yy.....",
		"yyyyy..",
		"yy.y...",
		"yyyyy..",
		"yy.y.y.",
		"yyyyy.y",
	} {
		for j, want := range row {
			if got := requirements[i].Satisfies(requirements[j]); got != (want == 'y') {
				t.Errorf("requirement %d against %d gives %v", i, j, got)
			}
		}
	}
}

func TestEnforcedKeysAreAscending(t *testing.T) {
	if enforced, _, _ := dist.ShardByKey(3, 1).Enforce(dist.Single()); !reflect.DeepEqual(enforced, dist.HashShard(1, 3)) {
		t.Error(enforced)
	}
}
