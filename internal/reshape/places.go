package reshape

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
)

// firstChildrenOf returns the distinct dictionaries or run ends of some columns. Column i has all[which[i]].
func firstChildrenOf(columns []*batch.Column) (all []*batch.Child, which []int) {
	if len(columns) == 1 {
		return []*batch.Child{&columns[0].Children[0]}, []int{0}
	}
	places, indexOf := places{}, map[int]int{}
	for _, c := range columns {
		place := places.number(0, &c.Children[0])
		if _, seen := indexOf[place]; !seen {
			indexOf[place], all = len(all), append(all, &c.Children[0])
		}
		which = append(which, indexOf[place])
	}
	return all, which
}

// places numbers columns of one type, so that two have the same number if they are the same memory.
type places map[place]int

// A place is a column's own buffers, and the number of all that came before them.
type place struct {
	before, offset, length int
	buffers                [3]extent
}

// An extent is the memory of a buffer. Batches that were imported apart have buffers of their own for the same.
type extent struct {
	host   *byte
	device uint64
	size   int
}

func extentOf(b batch.Buffer) extent {
	if mem.Len(b) == 0 {
		return extent{}
	}
	if onDevice, ok := b.(mem.DeviceBuffer); ok {
		return extent{device: onDevice.Address(), size: b.Len()}
	}
	return extent{host: &batch.Bytes(b)[0], size: b.Len()}
}

// SameMemory reports whether two flat columns are one.
func SameMemory(a, b *batch.Child) bool { return placeOf(0, a) == placeOf(0, b) }

func placeOf(before int, c *batch.Child) place {
	return place{before, c.Offset, c.Len, [3]extent{extentOf(c.Validity), extentOf(c.Offsets), extentOf(c.Values)}}
}

func (p places) of(at place) int {
	n, seen := p[at]
	if !seen {
		n = len(p) + 1
		p[at] = n
	}
	return n
}

func (p places) number(before int, c *batch.Child) int {
	n := p.of(placeOf(before, c))
	for _, data := range c.Data {
		n = p.of(place{before: n, length: -1, buffers: [3]extent{extentOf(data)}})
	}
	for k := range c.Children {
		n = p.number(n, &c.Children[k])
	}
	return n
}
