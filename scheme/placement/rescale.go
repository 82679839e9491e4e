package placement

import (
	"cmp"
	"errors"
	"slices"
)

// Rescale returns a mapping onto the given workers, in which none has more than one partition above another. No such
// mapping moves fewer partitions. The order of the workers does not matter.
func (m Mapping) Rescale(workers []Worker) (Mapping, error) {
	if err := errors.Join(checkPartitions(m.Partitions()), checkWorkers(workers)); err != nil {
		return Mapping{}, err
	}
	held := map[Worker]int{}
	for p := range m.outputs {
		held[m.Owner(p)]++
	}
	// Those who hold most get the larger quotas, since they are the likeliest to keep one more partition by it.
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
		owners[p] = m.Owner(p)
		if room[owners[p]] > 0 {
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
