package placement

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// maxVnodes is the most vnodes that a RisingWave job has.
const maxVnodes = 1 << 15

// A Job is a RisingWave streaming job that is to be spread over a cluster. Its rows are hashed into up to 2^15
// partitions, which RisingWave calls vnodes, and each of those is processed by one actor on one worker.
type Job struct {
	ID      uint32
	Vnodes  int
	Actors  int               // numbered from 0; at most one for each vnode
	Weights map[uint32]uint32 // each worker's parallelism, by its id
}

// An Assignment says where a job's vnodes go.
type Assignment struct {
	Workers Mapping
	Actors  Mapping // whose workers are the actors' numbers
}

// Rendezvous assigns a job as RisingWave does, afresh and by rendezvous hashing: a change to the cluster moves few
// vnodes although the earlier assignment is not known.
func Rendezvous(job Job) (Assignment, error) {
	if err := job.check(); err != nil {
		return Assignment{}, err
	}
	actors := map[uint32][]Worker{}
	for actor, worker := range job.assign(job.Actors, job.Weights, func(i int) any { return uint32(i) }) {
		actors[worker] = append(actors[worker], Worker(actor))
	}

	weights := maps.Clone(job.Weights)
	maps.DeleteFunc(weights, func(worker, _ uint32) bool { return actors[worker] == nil })
	quotas := apportion(job.Vnodes-job.Actors, weights, func(worker uint32) uint64 { return hash(job.ID, worker) })
	for worker := range quotas {
		quotas[worker] += uint32(len(actors[worker]))
	}
	owners := job.assign(job.Vnodes, quotas, func(i int) any { return uint64(i) })

	dealt := map[uint32]int{}
	toActor := make([]Worker, job.Vnodes)
	for vnode, worker := range owners {
		toActor[vnode] = actors[worker][dealt[worker]%len(actors[worker])]
		dealt[worker]++
	}
	return Assignment{
		Workers: build(job.Vnodes, func(vnode int) Worker { return Worker(owners[vnode]) }),
		Actors:  build(job.Vnodes, func(vnode int) Worker { return toActor[vnode] }),
	}, nil
}

func (job Job) check() error {
	switch {
	case job.Vnodes < 1 || job.Vnodes > maxVnodes:
		return invalid("%d vnodes; a job has 1 to %d", job.Vnodes, maxVnodes)
	case job.Actors < 1 || job.Actors > job.Vnodes:
		return invalid("%d actors; a job of %d vnodes has 1 to %[2]d", job.Actors, job.Vnodes)
	case len(job.Weights) == 0 || slices.Min(slices.Collect(maps.Values(job.Weights))) == 0:
		return invalid("a job needs workers, each with a weight of at least 1")
	}
	return nil
}

// assign returns the worker of each of n items, which are hashed as item returns them.
func (job Job) assign(n int, weights map[uint32]uint32, item func(i int) any) []uint32 {
	quotas := apportion(n, weights, func(worker uint32) uint64 { return ^hash(worker, job.ID) })
	workers := slices.Sorted(maps.Keys(weights))
	owners := make([]uint32, n)
	for i := range owners {
		least := math.Inf(1)
		for _, worker := range workers {
			if quotas[worker] == 0 {
				continue
			}
			draw := (float64(hash(item(i), worker, job.ID)) + 1) / (1 << 64)
			if score := -math.Log(draw) / float64(weights[worker]); score < least {
				least = score
				owners[i] = worker
			}
		}
		quotas[owners[i]]--
	}
	return owners
}

// apportion divides n by weight. What is left goes to the largest remainders, and among those to the least rank.
func apportion(n int, weights map[uint32]uint32, rank func(worker uint32) uint64) map[uint32]uint32 {
	var total uint64
	for _, weight := range weights {
		total += uint64(weight)
	}
	scaled := func(worker uint32) uint64 { return uint64(n) * uint64(weights[worker]) }
	quotas := map[uint32]uint32{}
	left := n
	for worker := range weights {
		quotas[worker] = uint32(scaled(worker) / total)
		left -= int(quotas[worker])
	}
	byRemainder := slices.SortedFunc(maps.Keys(weights), func(a, b uint32) int {
		return cmp.Or(cmp.Compare(scaled(b)%total, scaled(a)%total), cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
	})
	for _, worker := range byRemainder[:left] {
		quotas[worker]++
	}
	return quotas
}

// hash is XXH64 of integers of fixed size, little-endian.
func hash(fields ...any) uint64 {
	data := make([]byte, 0, 16)
	for _, field := range fields {
		data, _ = binary.Append(data, binary.LittleEndian, field) // fails only for a type of no fixed size
	}
	return xxhash.Sum64(data)
}
