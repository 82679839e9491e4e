package routing

import (
	"cmp"
	"math/bits"
	"slices"
)

type labelled struct {
	label int64
	index uint32
}

// sortByLabel returns the label and the index of each tuple, in the order of the labels. Those are hashes, so dealing them
// by their high bits leaves only a few together to be compared, and the time is linear.
func sortByLabel(tuples []string) []labelled {
	shift := 63 - bits.Len(uint(len(tuples)/2))
	labels, ends := make([]int64, len(tuples)), make([]uint32, 1<<(63-shift))
	for i, tuple := range tuples {
		labels[i] = LabelOf(tuple)
		ends[labels[i]>>shift]++
	}
	total := uint32(0)
	for digit, count := range ends {
		ends[digit], total = total, total+count
	}
	sorted := make([]labelled, len(tuples))
	for i, label := range labels {
		end := &ends[label>>shift]
		sorted[*end] = labelled{label, uint32(i)}
		*end++
	}
	start := uint32(0)
	for _, end := range ends {
		if end-start > 1 {
			slices.SortFunc(sorted[start:end], func(a, b labelled) int { return cmp.Compare(a.label, b.label) })
		}
		start = end
	}
	return sorted
}
