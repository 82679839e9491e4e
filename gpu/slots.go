package gpu

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/kernels"
	"github.com/cleave-go/cleave/scheme"
)

const (
	// firstSlotBits sizes the first table that is tried. Most batches hold a few slots, and the host reads it all.
	firstSlotBits = 12
	// crowdedProbes is how far a row looks for room before it asks for a larger table.
	crowdedProbes = 32
)

// routeSlots stores the ids of a sparse plan, and returns the slots that they index.
func (c *call) routeSlots(plan *scheme.Plan, b *batch.Batch, ids cuda.DevicePtr) []int64 {
	slots := []int64{}
	if b.Rows == 0 {
		return slots
	}
	places := c.scratch(b.Rows * idSize)
	entries := c.findSlots(plan, b, places)
	for _, entry := range entries {
		if entry != 0 {
			slots = append(slots, int64(entry^kernels.NoSlot))
		}
	}
	slices.SortFunc(slots, scheme.CompareSlots)

	ranks := make([]uint32, len(entries))
	for place, entry := range entries {
		if entry != 0 {
			rank, _ := slices.BinarySearchFunc(slots, int64(entry^kernels.NoSlot), scheme.CompareSlots)
			ranks[place] = uint32(rank)
		}
	}
	r := c.givenRouter(places, len(ranks))
	r.args.Owners = uploaded(c, ranks)
	c.routeAlone(r, b.Rows, ids) // every place has a rank, so there is nobody to blame
	return slots
}

// findSlots returns a table of the batch's slots, and stores each row's place in it.
func (c *call) findSlots(plan *scheme.Plan, b *batch.Batch, places cuda.DevicePtr) []uint64 {
	const entrySize = 8
	r := c.planRouter(plan, b)
	ample := min(bits.Len(uint(b.Rows))+1, 31) // room for a slot a row
	for size := min(firstSlotBits, ample); c.ok(); size = min(size+4, ample) {
		entries := make([]uint64, 1<<size+1)
		table := c.scratch(len(entries) * entrySize)
		r.args.Slots = kernels.Slots{
			Entries: kernels.Out[uint64](table), Mask: 1<<size - 1, MostProbes: crowdedProbes, Months: uint32(plan.Months),
		}
		if size == ample {
			r.args.Slots.MostProbes = math.MaxUint32
		}
		c.zero(table, len(entries)*entrySize)
		c.routeAlone(r, b.Rows, places)
		c.download(mem.View[byte](entries), table)
		if c.wait() && entries[1<<size] == 0 {
			return entries[:1<<size]
		}
	}
	return nil
}
