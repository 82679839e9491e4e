package gpu

import (
	"context"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/wire"
)

// mostSparePlaces bounds the partitions times the columns, for a batch that has fewer rows than partitions to be scattered
// straight into its bodies. That takes a table with a place for each, though most are then empty.
const mostSparePlaces = 1 << 20

// PartitionPacked moves flat columns straight into their bodies. A batch with others, or whose rows are replicated,
// is partitioned first.
func (g *gpu) PartitionPacked(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.PackedParts, error) {
	if plan.Replicates() {
		return backend.PartitionThenPack(ctx, g, plan, b)
	}
	return produce(ctx, g, g.checkPartitionable(plan, b), func(c *call) *batch.PackedParts {
		r, slots := c.routerFor(plan, b)
		fewPlaces := r.partitions <= b.Rows || r.partitions <= mostSparePlaces/max(len(b.Columns), 1)
		if c.ok() && b.Rows > 0 && fewPlaces && reshape.IsFlat(b) {
			return c.movePacked(b, r, slots)
		}
		parts := c.move(b, r)
		parts.Slots, parts.Tuples = slots.labels, slots.tuples
		c.demote()
		if !c.ok() {
			return nil
		}
		packed := reshape.PackParts(machine{c}, parts)
		c.keep(packed)
		return packed
	})
}

// movePacked scatters flat columns that have rows into their bodies, which the device lays out in one allocation.
func (c *call) movePacked(b *batch.Batch, r router, slots slotTable) *batch.PackedParts {
	m := c.newMover(b, r, true)
	memory, bodies := m.newBodies()
	m.listStrands()
	c.send(m.manifest, 0)

	args := m.reachLastPass()
	args.Bodies = bodies
	m.measure(args, len(m.passes) > 1)
	lines, count := m.payload.planes()+1, r.partitions+1
	layOutBodies.launch(c, grid(lines, min(ceilDiv(count, warpLanes)*warpLanes, launch.ScanMaxThreads)), args)
	placeBuffers.launch(c, c.strideGrid(count*warpLanes), args)
	m.movePayload(args)

	starts := make([]int, lines*(count+1))
	c.download(mem.View[byte](starts), driver.DevicePtr(bodies.Starts))
	if !m.finish() {
		return nil
	}
	packing := m.payload.packing(func(line int) []int { return starts[line*(count+1):][:count+1] })
	offsets := make([]int32, count)
	for i := range offsets {
		offsets[i] = int32(packing.Rows[i])
	}
	memory.size = packing.Bodies[count]
	index := wire.NewIndex(b.Schema, b.Metadata, offsets, packing)
	return &batch.PackedParts{Bodies: memory, Device: b.Device, Index: index, Slots: slots.labels, Tuples: slots.tuples}
}

// newBodies returns memory enough for the bodies however the rows fall, and gives each strand its tables of places.
func (m *mover) newBodies() (*buffer, launch.Bodies) {
	const placeSize = 8
	p, last, partitions := m.payload, len(m.passes)-1, m.router.partitions
	buffers, size := 0, 0
	for s, strand := range p.strands {
		buffers++
		size += p.sources[s].room
		if strand.Shape == launch.ShapeStrings { // and its offsets
			buffers++
			size += p.Rows * int(strand.From.Width)
			if last > 0 { // a digit then has rows of many partitions, whose strings only copy_long can separate
				p.tallies[strand.Plane].IsLong = true
			}
		}
	}
	// In each body, a buffer needs at most a line more than its rows do: for an offset or a partial byte, and padding.
	memory := m.output(size + buffers*(min(partitions, p.Rows)+1)*mem.Alignment)

	table := (partitions + 1) * placeSize
	places := m.scratch(buffers * table)
	for s := range p.strands {
		strand := &p.strands[s]
		if strand.Shape == launch.ShapeStrings {
			strand.Offsets, places = launch.Out[uint8](places), places.Add(table)
		}
		strand.Values, places = launch.Out[uint8](places), places.Add(table)
	}

	pass := m.passes[last]
	bodies := launch.Bodies{
		Memory: launch.Out[uint8](memory.address), Starts: scratchOf[uint64](m.call, (p.planes()+1)*(partitions+2)),
		Sizes: pass.Totals, Partitions: uint32(partitions), Planes: uint32(p.planes()),
	}
	if last > 0 {
		sizes := p.planes() * int(pass.Radix<<pass.Shift)
		bodies.Sizes, bodies.IDs = scratchOf[uint64](m.call, sizes), launch.In[uint32](m.pairs.idsBefore(last))
		m.zero(driver.DevicePtr(bodies.Sizes), 8*sizes)
	}
	return memory, bodies
}

// packing says what the bodies hold, given the lines of their [launch.Bodies.Starts].
func (p *payload) packing(starts func(line int) []int) wire.Packing {
	packing := wire.Packing{Rows: starts(0), Bodies: starts(p.planes()), Columns: make([]wire.Division, len(p.Columns))}
	for i, column := range p.Columns {
		packing.Columns[i] = wire.Division{Layout: column.Layout, Rows: packing.Rows}
		if column.Shape == layout.Empty {
			packing.Columns[i].Nulls = packing.Rows
		}
	}
	for s, source := range p.sources {
		switch column, plane := &packing.Columns[source.column], int(p.strands[s].Plane); {
		case source.isValidity:
			column.Nulls = starts(plane)
		case column.Shape == layout.Variable:
			column.Items = starts(plane)
		}
	}
	return packing
}
