package placement

import (
	"cmp"
	"errors"
	"slices"
)

// Rescale returns a mapping onto the given workers, whose shares differ by at most one partition. No such mapping
// moves fewer partitions. The order of the workers does not matter.
func (m Mapping) Rescale(workers []Worker) (Mapping, error) {
	if err := errors.Join(checkPartitions(m.Partitions()), checkWorkers(workers)); err != nil {
		return Mapping{}, err
	}
	held := map[Worker]int{}
	for p := range m.outputs {
		held[m.Owner(p)]++
	}
	// The larger shares go to those who hold most, since each saves a move there if it does anywhere.
	workers = slices.SortedFunc(slices.Values(workers), func(a, b Worker) int {
		return cmp.Or(cmp.Compare(held[b], held[a]), cmp.Compare(a, b))
	})
	room := map[Worker]int{}
	for i, worker := range workers {
		room[worker] = (m.Partitions() + len(workers) - 1 - i) / len(workers)
	}

	owners := make([]Worker, m.Partitions())
	var homeless []int
	for p := range owners {
		if owners[p] = m.Owner(p); room[owners[p]] > 0 {
			room[owners[p]]--
		} else {
			homeless = append(homeless, p)
		}
	}
	for _, worker := range workers {
		for _, p := range homeless[:room[worker]] {
			owners[p] = worker
		}
		homeless = homeless[room[worker]:]
	}
	return New(owners)
}
