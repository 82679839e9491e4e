// Package placement says which worker gets a partition. A [Placement] picks the workers that are eligible, and a
// [Mapping] gives each partition to one of them.
package placement

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cleave-go/cleave/internal/strictjson"
)

// maxPartitions is the most partitions in a mapping: the most into which rows can be moved.
const maxPartitions = 1 << 24

// ErrInvalid marks a mapping or a placement that cannot be built or read.
var ErrInvalid = errors.New("invalid placement")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// A Worker is whatever owns partitions: a rank, a process or an actor.
type Worker uint64

// Ranks returns the workers 0 to n-1.
func Ranks(n int) []Worker {
	workers := make([]Worker, max(n, 0))
	for i := range workers {
		workers[i] = Worker(i)
	}
	return workers
}

// A Mapping gives each of up to 2^24 partitions, counted from 0, to one worker. It is immutable. The zero value has no
// partitions.
type Mapping struct {
	workers []Worker // those that own a partition, ascending
	outputs []uint32 // for each partition, an index into workers
}

// New returns the mapping in which partition p belongs to owners[p].
func New(owners []Worker) (Mapping, error) {
	if err := checkPartitions(len(owners)); err != nil {
		return Mapping{}, err
	}
	return build(len(owners), func(p int) Worker { return owners[p] }), nil
}

// RoundRobin deals the partitions out in turn, as rapidsmpf does for a hash shuffle.
func RoundRobin(partitions int, workers []Worker) (Mapping, error) {
	return byRule(partitions, workers, func(p int) int { return p % len(workers) })
}

// Contiguous gives partition p of P to worker p*R/P of R, as rapidsmpf does for a sort.
func Contiguous(partitions int, workers []Worker) (Mapping, error) {
	return byRule(partitions, workers, func(p int) int { return int(int64(p) * int64(len(workers)) / int64(partitions)) })
}

// Uniform gives the workers consecutive runs with the longer ones first, as RisingWave does. Each must get one.
func Uniform(partitions int, workers []Worker) (Mapping, error) {
	if len(workers) > partitions {
		return Mapping{}, invalid("%d workers for %d partitions", len(workers), partitions)
	}
	return byRule(partitions, workers, func(p int) int {
		length := partitions / len(workers)
		longer := partitions % len(workers) // so many runs have one partition more
		if p < longer*(length+1) {
			return p / (length + 1)
		}
		return (p - longer) / length
	})
}

// Expand reads RisingWave's compressed form: run i ends with partition last[i] and belongs to owners[i].
func Expand(last []uint32, owners []Worker) (Mapping, error) {
	if len(last) != len(owners) || len(last) == 0 {
		return Mapping{}, invalid("%d runs with %d owners", len(last), len(owners))
	}
	for i := 1; i < len(last); i++ {
		if last[i] <= last[i-1] {
			return Mapping{}, invalid("run %d ends at %d, which is not after %d", i, last[i], last[i-1])
		}
	}
	partitions := int(last[len(last)-1]) + 1
	if err := checkPartitions(partitions); err != nil {
		return Mapping{}, err
	}
	return build(partitions, func(p int) Worker {
		run, _ := slices.BinarySearch(last, uint32(p))
		return owners[run]
	}), nil
}

// Compress is the inverse of [Expand].
func (m Mapping) Compress() (last []uint32, owners []Worker) {
	for p, output := range m.outputs {
		if p == len(m.outputs)-1 || m.outputs[p+1] != output {
			last = append(last, uint32(p))
			owners = append(owners, m.workers[output])
		}
	}
	return last, owners
}

// Partitions returns the number of partitions.
func (m Mapping) Partitions() int { return len(m.outputs) }

// Owner returns the worker of a partition, which must be one of the mapping's.
func (m Mapping) Owner(partition int) Worker { return m.workers[m.outputs[partition]] }

// Workers returns the workers that own a partition, ascending.
func (m Mapping) Workers() []Worker { return slices.Clone(m.workers) }

// Outputs returns, for each partition, the index of its owner in [Mapping.Workers].
func (m Mapping) Outputs() []uint32 { return slices.Clone(m.outputs) }

// Owned returns a worker's partitions, ascending.
func (m Mapping) Owned(worker Worker) []int {
	var owned []int
	for p, output := range m.outputs {
		if m.workers[output] == worker {
			owned = append(owned, p)
		}
	}
	return owned
}

// byRule gives each partition to the worker whose index rule returns.
func byRule(partitions int, workers []Worker, rule func(p int) int) (Mapping, error) {
	if err := errors.Join(checkPartitions(partitions), checkWorkers(workers)); err != nil {
		return Mapping{}, err
	}
	return build(partitions, func(p int) Worker { return workers[rule(p)] }), nil
}

func build(partitions int, owner func(p int) Worker) Mapping {
	m := Mapping{outputs: make([]uint32, partitions)}
	index := map[Worker]uint32{}
	for p := range partitions {
		index[owner(p)] = 0
	}
	m.workers = slices.Sorted(maps.Keys(index))
	for i, worker := range m.workers {
		index[worker] = uint32(i)
	}
	for p := range partitions {
		m.outputs[p] = index[owner(p)]
	}
	return m
}

func checkPartitions(n int) error {
	if n < 1 || n > maxPartitions {
		return invalid("%d partitions; a mapping has 1 to %d", n, maxPartitions)
	}
	return nil
}

func checkWorkers(workers []Worker) error {
	if len(workers) == 0 {
		return invalid("no workers")
	}
	sorted := slices.Sorted(slices.Values(workers))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return invalid("worker %d is listed twice", sorted[i])
		}
	}
	return nil
}

const mappingVersion = 1

// A mappingForm is the compressed form under RisingWave's names. RisingWave's own has no version.
type mappingForm struct {
	Version *int     `json:"version"`
	Last    []uint32 `json:"original_indices"`
	Owners  []Worker `json:"data"`
}

// MarshalJSON writes the compressed form under RisingWave's names, with a version.
func (m Mapping) MarshalJSON() ([]byte, error) {
	if err := checkPartitions(m.Partitions()); err != nil {
		return nil, err
	}
	last, owners := m.Compress()
	return strictjson.Marshal(mappingForm{new(mappingVersion), last, owners})
}

// UnmarshalJSON reads what MarshalJSON writes, and RisingWave's own form, which has no version.
func (m *Mapping) UnmarshalJSON(data []byte) error {
	var form mappingForm
	if err := strictjson.Struct(data, &form); err != nil {
		return invalid("%w", err)
	}
	if form.Version != nil && *form.Version != mappingVersion {
		return invalid("the mapping has version %d, but this release reads %d", *form.Version, mappingVersion)
	}
	read, err := Expand(form.Last, form.Owners)
	if err == nil {
		*m = read
	}
	return err
}
