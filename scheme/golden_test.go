package scheme_test

import (
	"encoding/json"
	"testing"

	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// throughJSON returns the scheme that is read back from what s writes.
func throughJSON(s scheme.Scheme) scheme.Scheme { return must(scheme.Parse(must(json.Marshal(s)))) }

func TestSystemsGolden(t *testing.T) {
	for _, name := range vectors.PlacementFiles {
		for _, group := range vectors.Placements(t, name) {
			for _, v := range group {
				record := vectors.Record(t, v.Types, v.Values)
				plan, err := throughJSON(v.Scheme()).Bind(record.Schema())
				if err != nil {
					t.Errorf("%s %v: %v", name, v.Types, err)
					break
				}
				key := reference.Key(record, plan.Columns(), 0)
				if label, err := plan.Locate(key...); err != nil || label != v.Label() {
					t.Errorf("%s %v %q: got %v, %v; want %v", name, v.Types, v.Values, label, err, v.Label())
				} else if v.Hash != nil && must(routing.Of(plan).Terms[0].Hash(key...)) != *v.Hash {
					t.Errorf("%s %v %q: the hash is not %d", name, v.Types, v.Values, *v.Hash)
				}
			}
		}
	}
}
