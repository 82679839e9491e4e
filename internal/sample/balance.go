package sample

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// leeway is how far above the mean a partition may be filled with hot keys. The more, the fewer partitions each needs.
const leeway = 1.05

// A Balance is the load of each partition, to which keys are added so as to keep the largest small.
type Balance struct {
	loads    []float64
	ceiling  float64
	lightest byLoad
}

// NewBalance takes over the loads that cannot move. With those of the keys to come, they add up to total. Only the
// first n partitions take the keys of others.
func NewBalance(loads []float64, n int, total float64) *Balance {
	b := &Balance{loads: loads, ceiling: leeway * total / float64(n), lightest: make(byLoad, n)}
	for id, load := range loads[:n] {
		b.lightest[id] = partition{id, load}
	}
	heap.Init(&b.lightest)
	return b
}

// Add places a key that has so many rows. Add the heaviest first. It returns nil if the key fits its home, and otherwise
// the fewest of the lightest partitions that can share it.
func (b *Balance) Add(rows, home int) (ids []int) {
	if b.loads[home]+float64(rows) <= b.ceiling {
		b.loads[home] += float64(rows)
		return nil
	}
	var taken []partition
	best, least := 0, math.Inf(1)
	for least > b.ceiling && len(b.lightest) > 0 && len(taken) < rows {
		next := b.pop()
		taken = append(taken, next)
		if fullest := next.load + float64(rows)/float64(len(taken)); fullest < least {
			best, least = len(taken), fullest
		}
		if next.load >= least {
			break
		}
	}
	for i, p := range taken {
		if i < best {
			ids, b.loads[p.id] = append(ids, p.id), p.load+float64(rows)/float64(best)
		}
		heap.Push(&b.lightest, partition{p.id, b.loads[p.id]})
	}
	if best == 1 && ids[0] == home {
		return nil
	}
	slices.Sort(ids)
	return ids
}

// pop takes the lightest partition off the heap, which may not know yet of keys that have stayed at home.
func (b *Balance) pop() partition {
	for top := &b.lightest[0]; top.load != b.loads[top.id]; heap.Fix(&b.lightest, 0) {
		top.load = b.loads[top.id]
	}
	return heap.Pop(&b.lightest).(partition)
}

type partition struct {
	id   int
	load float64
}

// byLoad is a [heap.Interface].
type byLoad []partition

func (h byLoad) Len() int { return len(h) }
func (h byLoad) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].load, h[j].load), h[i].id-h[j].id) < 0
}
func (h byLoad) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byLoad) Push(p any)   { *h = append(*h, p.(partition)) }

func (h *byLoad) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
