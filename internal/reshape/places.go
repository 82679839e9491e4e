package reshape

import (
	"slices"
	"unsafe"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
)

// firstChildrenOf returns the distinct dictionaries or run ends of some columns. Column i has all[which[i]].
func firstChildrenOf(columns []*batch.Column) (all []*batch.Child, which []int) {
	if len(columns) == 1 {
		return []*batch.Child{&columns[0].Children[0]}, []int{0}
	}
	var place []uint64
	indexOf := map[string]int{}
	for _, c := range columns {
		place = appendPlace(place[:0], &c.Children[0])
		i, seen := indexOf[string(mem.View[byte](place))]
		if !seen {
			i, all = len(all), append(all, &c.Children[0])
			indexOf[string(mem.View[byte](place))] = i
		}
		which = append(which, i)
	}
	return all, which
}

// SameMemory reports whether two columns of one type are one.
func SameMemory(a, b *batch.Child) bool {
	var room [2][9]uint64 // enough for flat ones
	return slices.Equal(appendPlace(room[0][:0], a), appendPlace(room[1][:0], b))
}

// appendPlace says where a column and its descendants lie. It goes by addresses, since batches that were imported apart
// have buffers of their own for the same memory.
func appendPlace(place []uint64, c *batch.Child) []uint64 {
	place = append(place, uint64(c.Offset), uint64(c.Len), uint64(len(c.Data)))
	for _, b := range ownBuffers(&c.Column) {
		place = append(place, addressOf(b), uint64(mem.Len(b)))
	}
	for k := range c.Children {
		place = appendPlace(place, &c.Children[k])
	}
	return place
}

// addressOf returns where a buffer starts, on the host or on its device. It is 0 if the buffer is nil or empty.
func addressOf(b batch.Buffer) uint64 {
	if mem.Len(b) == 0 {
		return 0
	}
	if onDevice, ok := b.(mem.DeviceBuffer); ok {
		return onDevice.Address()
	}
	return uint64(uintptr(unsafe.Pointer(&batch.Bytes(b)[0])))
}
