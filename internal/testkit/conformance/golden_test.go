package conformance

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

// goldenRows is enough rows for every vector to pass through the assembly, which leaves a batch's tail to Go.
const goldenRows = 70

func TestDefaultHashGolden(t *testing.T) {
	groups := vectors.Group(vectors.Load[vectors.Vector](t, "default"), func(v vectors.Vector) []any {
		return []any{v.Types, v.Seed, v.Partitions}
	})
	rules, records := make([]scheme.Hash, len(groups)), make([]arrow.RecordBatch, len(groups))
	for g, group := range groups {
		first := group[0]
		rules[g] = scheme.Hash{Keys: vectors.Keys(len(first.Types)), Partitions: first.Partitions, Seed: first.Seed}
		records[g] = vectors.Record(t, first.Types, sequence(len(group)+goldenRows, func(i int) []any { return group[i%len(group)].Values })...)

		plan := must(rules[g].Bind(records[g].Schema()))(t)
		for row, v := range group {
			key := reference.Key(records[g], plan.Columns(), row)
			if hash, id := must(routing.Of(plan).Terms[0].Hash(key...))(t), must(plan.Route(key...))(t); hash != v.Hash || int64(id) != v.Partition {
				t.Errorf("%+v: a single key has the hash %d and the partition %d", v, hash, id)
			}
		}
	}
	forEach(t, func(s *subject) {
		for g, group := range groups {
			for row, id := range s.route(rules[g], records[g]) {
				if v := group[row%len(group)]; int64(id) != v.Partition {
					s.Fatalf("%+v: row %d is in partition %d", v, row, id)
				}
			}
		}
	})
}
