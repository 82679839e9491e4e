package gpu

import (
	"cmp"
	"context"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/replica"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

func (g *gpu) Partition(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.Parts, error) {
	if plan.Replicates() && b.Rows > 0 {
		return g.replicate(ctx, plan, b)
	}
	return produce(ctx, g, g.checkPartitionable(plan, b), func(c *call) *batch.Parts {
		r, slots := c.routerFor(plan, b)
		parts := c.move(b, r)
		parts.Slots, parts.Tuples = slots.labels, slots.tuples
		return parts
	})
}

// replicate is Partition by a plan that replicates, of a batch that has rows.
func (g *gpu) replicate(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.Parts, error) {
	marks, err := g.Route(ctx, plan, b)
	if err != nil {
		return nil, err
	}
	defer marks.Release()
	copies, err := replica.Of(ctx, g, plan, b, marks)
	if err != nil {
		return nil, err
	}
	return copies.Move(ctx)
}

func (g *gpu) checkPartitionable(plan *routing.Plan, b *batch.Batch) error {
	return cmp.Or(backend.Check(b, g), plan.Accepts(b.Schema), backend.CheckMovable(plan))
}

// routerFor is [call.planRouter] for any plan and batch. It also returns the slots if the plan is sparse.
func (c *call) routerFor(plan *routing.Plan, b *batch.Batch) (r router, slots slotTable) {
	switch {
	case plan.Sparse(): // the partitions are not known until every row has been routed
		ids := c.scratch(b.Rows * idSize)
		slots = c.routeSparse(plan, b, ids)
		if len(slots.labels) > 0 {
			c.fail(reshape.CheckPartitions(len(slots.labels)))
		}
		return givenRouter(ids, len(slots.labels)), slots
	case b.Rows == 0:
		return router{partitions: plan.Partitions}, slots
	default:
		return c.planRouter(plan, b), slots
	}
}

func (g *gpu) Move(ctx context.Context, b *batch.Batch, ids *batch.IDs) (*batch.Parts, error) {
	expected := &batch.Batch{Rows: b.Rows} // of the ids, which may be on the host
	if ids.Device != nil {
		expected.Device = g
	}
	return produce(ctx, g, cmp.Or(backend.Check(b, g), reshape.CheckIDs(ids, expected)), func(c *call) *batch.Parts {
		r := givenRouter(c.reach(ids), ids.Partitions)
		r.blame = func(fault uint64) error { return reshape.RangeError(ids, int(uint32(fault))) }
		parts := c.move(b, r)
		parts.Plan, parts.Slots, parts.Tuples = ids.Plan, ids.Slots, ids.Tuples
		return parts
	})
}

// reach returns where the kernels can read some ids. It uploads those that are on the host.
func (c *call) reach(ids *batch.IDs) driver.DevicePtr {
	if ids.Device == nil {
		c.mostPinned = bulkPinned
		defer func() { c.mostPinned = maxPinned }()
		return driver.DevicePtr(uploaded(c, ids.Values()))
	}
	if ids.Rows > 0 {
		c.requireAligned("ids", ids.Buffer, idSize)
	}
	return addressOf(ids.Buffer, 0)
}

// move partitions a batch of any columns. If the call fails, the result is only fit to be dropped.
func (c *call) move(b *batch.Batch, r router) *batch.Parts {
	if !c.ok() || reshape.IsFlat(b) {
		return c.moveFlat(b, r)
	}
	flat := reshape.Flatten(machine{c}, b)
	if !c.ok() {
		return new(batch.Parts)
	}
	parts := c.moveFlat(flat.Batch, r)
	c.demote()
	if c.ok() {
		parts.Batch = flat.Rebuild(parts.Batch)
		c.keep(parts.Batch)
	}
	return parts
}

// A mover is the state of one move of flat columns that have rows.
type mover struct {
	*call
	router   router
	payload  *payload
	passes   []launch.Pass
	pairs    pairs
	manifest *manifest
	early    int // the strands of each pass but the last, which come first in the manifest
}

func (c *call) newMover(b *batch.Batch, r router, packed bool) *mover {
	m := &mover{call: c, router: r, payload: c.newPayload(b, packed)}
	m.passes = c.planPasses(b.Rows, r.partitions, m.payload.planes())
	m.pairs = c.newPairs(b.Rows, len(m.passes))
	m.manifest = &manifest{keys: r.keys, tallies: m.payload.tallies}
	return m
}

func (c *call) moveFlat(b *batch.Batch, r router) *batch.Parts {
	if !c.ok() {
		return new(batch.Parts)
	}
	if b.Rows == 0 {
		empty := reshape.Concat(machine{c}, []*batch.Batch{b})
		c.keep(empty)
		return &batch.Parts{Batch: empty, Offsets: make([]int32, r.partitions+1)}
	}
	m := c.newMover(b, r, false)
	out, trim := m.payload.outputs(c)
	last := len(m.passes) - 1
	m.listStrands()
	if last > 0 {
		m.manifest.strands = append(m.manifest.strands, m.pairs.idStrand(last))
	}
	c.send(m.manifest, r.partitions+1)

	args, starts := m.reachLastPass(), launch.Out[uint32](m.manifest.at.starts)
	if last == 0 {
		args.Starts = starts // the digits are the partitions
	}
	m.measure(args, m.payload.hasBitmaps)
	m.movePayload(args)
	if last > 0 {
		findOffsets.launch(c, c.strideGrid(r.partitions+1), &launch.OffsetsArgs{
			IDs:        launch.In[uint32](m.pairs.idsBefore(last + 1)),
			Starts:     starts,
			Rows:       args.Pass.Rows,
			Partitions: uint32(r.partitions),
		})
	}
	if m.finish() {
		trim()
	}
	return &batch.Parts{Batch: out, Offsets: m.manifest.starts}
}

// finish waits for the kernels, and reports whether they have found no fault.
func (m *mover) finish() bool {
	if m.receive(m.manifest) && m.manifest.fault != launch.NoFault {
		if suspect, row := culprit(m.manifest.fault); suspect >= launch.SuspectStrands {
			source := m.payload.sources[suspect-launch.SuspectStrands]
			m.fail(reshape.OffsetsError(&m.payload.Columns[source.column], row))
		} else {
			m.fail(m.router.blame(m.manifest.fault))
		}
	}
	return m.err == nil
}

// mostCarried is the width up to which moving a value twice costs less than fetching its sector, at random, once.
const mostCarried = 8

// listStrands gives each pass its strands. All passes but the last move the ids. Of two passes, the first
// also carries the narrow values halfway. The last reads the rest through the row numbers.
func (m *mover) listStrands() {
	last, rows := len(m.passes)-1, int(m.passes[0].Rows)
	var carried, payload []launch.Strand
	for _, strand := range m.payload.strands {
		if last == 1 && strand.Shape == launch.ShapeFixed && strand.From.Width <= mostCarried {
			halfway := strand
			halfway.Values = launch.Out[uint8](m.scratch(rows * int(strand.From.Width)))
			carried = append(carried, halfway)
			strand.From.Values = launch.In[uint8](halfway.Values)
		} else {
			strand.Order = m.pairs.orderBefore(last)
		}
		payload = append(payload, strand)
	}

	var strands []launch.Strand
	for pass := range last {
		strands = append(append(strands, carried...), m.pairs.idStrand(pass))
		if len(carried) < len(payload) {
			strands = append(strands, m.pairs.rowStrand(pass))
		}
	}
	m.early = len(strands) / max(last, 1)
	m.manifest.strands = slices.Concat(strands, payload)
}

// reachLastPass queues all that comes before the last pass's counts of its payload, and returns that pass's arguments.
func (m *mover) reachLastPass() *launch.MoveArgs {
	last := len(m.passes) - 1
	m.route(m.router, m.manifest, m.passes[0], m.pairs.idsBefore(0))
	for pass := range last {
		args := m.manifest.moveArgs(m.passes[pass], pass*m.early, (pass+1)*m.early)
		m.scan(args.Pass, 0, 1)
		m.scatter(&args)
		m.route(givenRouter(m.pairs.idsBefore(pass+1), m.router.partitions), m.manifest, m.passes[pass+1], 0)
	}
	args := m.manifest.moveArgs(m.passes[last], last*m.early, len(m.manifest.strands))
	if m.payload.mayBeLong() {
		args.Origins = scratchOf[uint32](m.call, m.payload.Rows)
	}
	return &args
}

// measure counts and sums the planes of the last pass. It launches prepare if there is more than one, or if it must.
func (m *mover) measure(args *launch.MoveArgs, mustPrepare bool) {
	if mustPrepare || m.payload.planes() > 1 {
		prepare.launch(m.call, tileGrid(args.Pass), args)
	}
	m.scan(args.Pass, 0, m.payload.planes())
}

func (m *mover) movePayload(args *launch.MoveArgs) {
	m.scatter(args)
	if m.payload.mayBeLong() {
		warps := m.payload.mostBytes/launch.LongChunkBytes + 1
		copyLong.launch(m.call, m.strideGrid(warps*warpLanes), args)
	}
}
