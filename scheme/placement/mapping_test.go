package placement_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme/placement"
)

type workers = []placement.Worker

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func owners(m placement.Mapping) workers {
	all := make(workers, m.Partitions())
	for p := range all {
		all[p] = m.Owner(p)
	}
	return all
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		mapping placement.Mapping
		want    workers
	}{
		"round-robin":  {must(placement.RoundRobin(10, placement.Ranks(4))), workers{0, 1, 2, 3, 0, 1, 2, 3, 0, 1}},
		"contiguous":   {must(placement.Contiguous(10, placement.Ranks(4))), workers{0, 0, 0, 1, 1, 2, 2, 2, 3, 3}},
		"idle workers": {must(placement.Contiguous(2, placement.Ranks(4))), workers{0, 2}},
		"uniform":      {must(placement.Uniform(10, workers{9, 5, 7})), workers{9, 9, 9, 9, 5, 5, 5, 7, 7, 7}},
		"compressed":   {must(placement.Expand([]uint32{2, 4, 5}, workers{9, 7, 9})), workers{9, 9, 9, 7, 7, 9}},
	} {
		m := c.mapping
		if got := owners(m); !slices.Equal(got, c.want) {
			t.Errorf("%s: owners %v, want %v", name, got, c.want)
		}
		if want := slices.Compact(slices.Sorted(slices.Values(c.want))); !slices.Equal(m.Workers(), want) {
			t.Errorf("%s: workers %v, want %v", name, m.Workers(), want)
		}
		for p, output := range m.Outputs() {
			if worker := m.Workers()[output]; worker != c.want[p] || !slices.Contains(m.Owned(worker), p) {
				t.Errorf("%s: partition %d has output %d, whose worker owns %v", name, p, output, m.Owned(worker))
			}
		}
		var read placement.Mapping
		if err := json.Unmarshal(must(json.Marshal(m)), &read); err != nil || !reflect.DeepEqual(read, m) {
			t.Errorf("%s: JSON gives back %v, %v", name, owners(read), err)
		}
	}
}

func TestMappingJSON(t *testing.T) {
	var m placement.Mapping
	if err := json.Unmarshal([]byte(`{"original_indices": [2, 4], "data": [7, 9]}`), &m); err != nil {
		t.Fatal(err)
	}
	if got, want := string(must(json.Marshal(m))), `{"version":1,"original_indices":[2,4],"data":[7,9]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, text := range []string{
		`null`, `{}`, `{"original_indices":[],"data":[]}`, `{"original_indices":[1],"data":[1,2]}`,
		`{"original_indices":[3,3],"data":[1,2]}`, `{"original_indices":[4294967295],"data":[1]}`,
		`{"original_indices":[1],"data":[null]}`, `{"version":2,"original_indices":[1],"data":[1]}`,
		`{"original_indices":[1],"data":[1],"owners":[]}`,
	} {
		if err := json.Unmarshal([]byte(text), &m); !errors.Is(err, placement.ErrInvalid) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestBadMappings(t *testing.T) {
	failure := func(_ any, err error) error { return err }
	one := map[uint32]uint32{1: 1}
	for i, err := range []error{
		failure(placement.New(nil)),
		failure(placement.RoundRobin(0, workers{1})),
		failure(placement.RoundRobin(1<<24+1, workers{1})),
		failure(placement.Contiguous(4, nil)),
		failure(placement.Uniform(4, workers{1, 2, 1})),
		failure(placement.Uniform(1, workers{1, 2})),
		failure(placement.Mapping{}.Rescale(workers{1})),
		failure(placement.Rendezvous(placement.Job{Vnodes: 4, Actors: 5, Weights: one})),
		failure(placement.Rendezvous(placement.Job{Vnodes: 1<<15 + 1, Actors: 1, Weights: one})),
		failure(placement.Rendezvous(placement.Job{Vnodes: 4, Actors: 1, Weights: map[uint32]uint32{1: 0}})),
	} {
		if !errors.Is(err, placement.ErrInvalid) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

// leastMoves tries every way to give the partitions from p on to the workers.
func leastMoves(before, to workers, held []int, p int) int {
	if p == len(before) {
		if slices.Max(held)-slices.Min(held) > 1 {
			return len(before) + 1
		}
		return 0
	}
	least := len(before) + 1
	for i, worker := range to {
		held[i]++
		moves := leastMoves(before, to, held, p+1)
		held[i]--
		if worker != before[p] {
			moves++
		}
		least = min(least, moves)
	}
	return least
}

func TestRescaleIsBalancedAndMovesLeast(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		before := make(workers, 1+r.IntN(7))
		for p := range before {
			before[p] = placement.Worker(r.IntN(4))
		}
		var to workers
		for _, worker := range r.Perm(5)[:1+r.IntN(4)] {
			to = append(to, placement.Worker(worker))
		}
		after := must(must(placement.New(before)).Rescale(to))

		moves, held, total := 0, make([]int, len(to)), 0
		for i, worker := range to {
			for _, p := range after.Owned(worker) {
				held[i], total = held[i]+1, total+1
				if before[p] != worker {
					moves++
				}
			}
		}
		least := leastMoves(before, to, make([]int, len(to)), 0)
		if total != len(before) || slices.Max(held)-slices.Min(held) > 1 || moves != least {
			t.Fatalf("%v onto %v gives %v: %d moves, but %d would do", before, to, owners(after), moves, least)
		}
	}
}

func TestRendezvousVectors(t *testing.T) {
	for i, v := range vectors.Load[struct {
		JobID    uint32 `json:"job_id"`
		Actors   int
		Vnodes   int `json:"vnode_count"`
		Workers  [][2]uint32
		ToWorker workers `json:"vnode_to_worker"`
		ToActor  workers `json:"vnode_to_actor"`
	}](t, "risingwave_assignment") {
		job := placement.Job{ID: v.JobID, Vnodes: v.Vnodes, Actors: v.Actors, Weights: map[uint32]uint32{}}
		for _, worker := range v.Workers {
			job.Weights[worker[0]] = worker[1]
		}
		got := must(placement.Rendezvous(job))
		if !slices.Equal(owners(got.Workers), v.ToWorker) || !slices.Equal(owners(got.Actors), v.ToActor) {
			t.Errorf("vector %d: workers %v and actors %v", i, owners(got.Workers), owners(got.Actors))
		}
	}
}
