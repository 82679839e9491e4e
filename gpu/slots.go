package gpu

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
)

const (
	// firstSlotBits sizes the first table that is tried. Most batches hold a few slots, and the host reads it all.
	firstSlotBits = 12
	// crowdedProbes is how far a row looks for room before it asks for a larger table.
	crowdedProbes = 32
)

// A slotTable is the partitions of one batch under a sparse plan, as [batch.IDs] has them.
type slotTable struct {
	labels []int64
	tuples []string
}

// routeSparse stores the ids of a sparse plan, and returns the table that they index.
func (c *call) routeSparse(plan *routing.Plan, b *batch.Batch, ids driver.DevicePtr) slotTable {
	term := plan.Terms[0]
	switch {
	case b.Rows == 0:
		return slotTable{labels: []int64{}}
	case plan.Hashed:
		return c.routeTuples(plan, b, ids)
	case len(plan.Terms) > 1:
		labels := batch.Column{Layout: layout.Layout{Shape: layout.Fixed, Width: wideSize}, Values: c.combine(plan, b, wideSize)}
		term, b = routing.Numbering, &batch.Batch{Rows: b.Rows, Columns: []batch.Column{labels}}
	}
	slots, fault := c.numberSlots(term, b, ids)
	c.fail(fault)
	return slotTable{labels: slots}
}

// numberSlots is [call.routeSparse] for one BySlot term, and a batch that has rows. It returns the fault of the first row
// that has one.
func (c *call) numberSlots(term *routing.Term, b *batch.Batch, ids driver.DevicePtr) (slots []int64, fault error) {
	cells := c.scratch(b.Rows * idSize)
	entries, fault := c.findSlots(term, b, cells)
	if fault != nil {
		return nil, fault
	}
	for _, entry := range entries {
		if entry != 0 {
			slots = append(slots, int64(entry^launch.NoSlot))
		}
	}
	slices.SortFunc(slots, routing.CompareLabels)

	ranks := make([]uint32, len(entries))
	for cell, entry := range entries {
		if entry != 0 {
			rank, _ := slices.BinarySearchFunc(slots, int64(entry^launch.NoSlot), routing.CompareLabels)
			ranks[cell] = uint32(rank)
		}
	}
	r := givenRouter(cells, len(ranks))
	r.args.Owners = uploaded(c, ranks)
	return slots, c.routeAlone(r, b.Rows, ids) // every cell has a rank, so no row has a fault
}

// findSlots returns a table of the batch's slots, and stores each row's cell in it.
func (c *call) findSlots(term *routing.Term, b *batch.Batch, cells driver.DevicePtr) (_ []uint64, fault error) {
	const entrySize = 8
	r := c.termRouter(term, b)
	ample := min(bits.Len(uint(b.Rows))+1, 31) // room for a slot a row
	for size := min(firstSlotBits, ample); c.ok(); size = min(size+4, ample) {
		entries := make([]uint64, 1<<size+1)
		table := c.scratch(len(entries) * entrySize)
		r.args.Slots = launch.Slots{
			Entries: launch.Out[uint64](table), Mask: 1<<size - 1, MostProbes: crowdedProbes, Months: uint32(term.Months),
		}
		if size == ample {
			r.args.Slots.MostProbes = math.MaxUint32
		}
		c.zero(table, len(entries)*entrySize)
		if fault := c.routeAlone(r, b.Rows, cells); fault != nil {
			return nil, fault
		}
		c.download(mem.View[byte](entries), table)
		if c.wait() && entries[1<<size] == 0 {
			return entries[:1<<size], nil
		}
	}
	return nil, nil
}
