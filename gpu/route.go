package gpu

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

func (g *gpu) Route(ctx context.Context, plan *routing.Plan, b *batch.Batch) (*batch.IDs, error) {
	return produce(ctx, g, cmp.Or(backend.Check(b, g), plan.Accepts(b.Schema)), func(c *call) *batch.IDs {
		buffer := c.output(b.Rows * idSize)
		ids := &batch.IDs{Rows: b.Rows, Partitions: plan.Partitions, Buffer: buffer, Device: g}
		switch {
		case plan.Sparse():
			found := c.routeSparse(plan, b, buffer.address)
			ids.Partitions, ids.Slots, ids.Tuples = len(found.labels), found.labels, found.tuples
		case b.Rows > 0:
			c.fail(c.routeAlone(c.planRouter(plan, b), b.Rows, buffer.address))
		}
		return ids
	})
}

type routeKernel = kernel[launch.RouteArgs]

// A router is a route kernel, and all that it needs to know of where the ids come from.
type router struct {
	kernel     routeKernel
	args       launch.RouteArgs
	keys       []launch.Key
	partitions int
	blame      func(fault uint64) error // explains a fault that the kernel found
}

// route queues a router, whose keys m must hold. It stores the ids too, unless their address is 0.
func (c *call) route(r router, m *manifest, pass launch.Pass, ids driver.DevicePtr) {
	r.args.Pass, r.args.IDs = pass, launch.Out[uint32](ids)
	r.args.Keys, r.args.Fault = launch.In[launch.Key](m.at.keys), launch.Out[uint64](m.at.fault)
	r.kernel.launch(c, tileGrid(pass), &r.args)
}

// routeAlone stores the ids of some rows, and waits. It returns the fault of the first row that has one.
func (c *call) routeAlone(r router, rows int, ids driver.DevicePtr) error {
	m := &manifest{keys: r.keys}
	c.send(m, 0)
	c.route(r, m, tilesOf(rows), ids)
	if c.receive(m) && m.fault != launch.NoFault {
		return r.blame(m.fault)
	}
	return nil
}

// givenRouter takes the ids from device memory. The caller says whom to blame.
func givenRouter(ids driver.DevicePtr, partitions int) router {
	return router{
		kernel:     routeGiven,
		args:       launch.RouteArgs{Given: launch.In[uint32](ids), Buckets: uint32(partitions)},
		partitions: partitions,
	}
}

// planRouter is for a plan that is not sparse, and a batch that has rows.
func (c *call) planRouter(plan *routing.Plan, b *batch.Batch) router {
	if len(plan.Terms) == 1 {
		return c.termRouter(plan.Terms[0], b)
	}
	combined := addressOf(c.combine(plan, b, idSize), 0)
	if plan.Mapping == nil {
		return givenRouter(combined, plan.Partitions)
	}
	r := givenRouter(combined, len(plan.Owners()))
	r.args.Owners, r.partitions = c.hold(plan.Mapping, &c.borrowed).owners, plan.Partitions
	return r
}

// termRouter is for a batch that has rows.
func (c *call) termRouter(term *routing.Term, b *batch.Batch) router {
	keys := c.listKeys(term, b)
	r := router{
		kernel: kernelFor(term, keys.all), keys: keys.all, partitions: term.Partitions, blame: keys.blame,
		args: launch.RouteArgs{KeyCount: uint32(len(keys.all)), Buckets: uint32(term.Buckets), First: term.First},
	}
	if term.Kind == routing.ByHash {
		r.args.Rule = ruleOf(term)
	}
	r.args.Frames = scratchOf[launch.Frame](c, keys.depth*int(tilesOf(b.Rows).Tiles)*launch.TileThreads)
	if term.Table != nil {
		if table := c.hold(term.Table, &c.borrowed); c.ok() {
			r.args.Owners = table.owners
			for k, boundaries := range table.columns {
				r.keys[k].Boundaries = boundaries
			}
		}
	}
	if term.Lookup() != nil {
		r.args.Hot = c.hold(term.Hot.Table, &c.borrowed).hot
		r.args.Hot.Position = term.Position
	}
	if len(r.keys) > 0 {
		r.args.FirstKey = r.keys[0]
	}
	if term.Kind == routing.ByRange {
		r.args.Search = searchOf(term, &r.args.FirstKey)
	}
	return r
}

func ruleOf(term *routing.Term) launch.Rule {
	nullHash, nullBucket := term.Null()
	return launch.Rule{
		Function: launch.Enum[routing.Function](term.Function), Fold: launch.Enum[routing.Fold](term.Fold),
		Reduction: launch.Enum[routing.Reduction](term.Reduction), Seed: term.Seed, Reciprocal: math.MaxUint64 / uint64(term.Buckets),
		NullBytes: affixOf(term.NullBytes), NullHash: nullHash, NullBucket: nullBucket, NullPartition: term.NullPartition,
	}
}

func searchOf(term *routing.Term, first *launch.Key) launch.Search {
	const prefixSize = 8
	all, nulls := uint32(term.Buckets-1), first.Boundaries.Nulls
	s := launch.Search{Count: all - nulls, Nulls: launch.Ties{Begin: all - nulls, End: all}, UpperInclusive: term.UpperInclusive}
	if first.NullsFirst {
		s.First, s.Nulls = nulls, launch.Ties{End: nulls}
	}
	if first.Descending {
		s.Flip = math.MaxUint64
	}
	s.Prefixes = first.Boundaries.Prefixes + launch.In[uint64](s.First)*prefixSize
	levels := uint32(max(bits.Len32(s.Count), 1))
	s.Levels = min(levels, launch.TreeLevels)
	s.LevelsBelow = levels - s.Levels
	return s
}

// kernelFor names the quickest kernel that can run a term. Hashes and ranges have one for each way of reading keys.
func kernelFor(term *routing.Term, keys []launch.Key) routeKernel {
	switch {
	case term.Kind == routing.ByPosition:
		return "route_position"
	case term.Kind == routing.BySlot:
		return "route_slot"
	case term.Kind == routing.ByValue:
		return "route_tuple"
	case term.Kind == routing.ByRange:
		return "route_range" + readerOf(keys)
	case term.Like == "" && !slices.ContainsFunc(term.Keys, func(k routing.Key) bool { return k.Type.Nested() }),
		term.Function <= routing.Murmur2 && isCommon(&term.Keys[0]) && readerOf(keys) != "_any":
		return "route_hash" + readerOf(keys)
	default:
		return "route_rule_any"
	}
}

// isCommon reports whether a key's encoding is a word of 4 or 8 bytes, or a string's own bytes.
func isCommon(key *routing.Key) bool {
	switch e := &key.Encoding; {
	case e.Prefix != "" || e.Suffix != "":
		return false
	case e.Form == routing.AsInteger || e.Form == routing.AsBigEndian:
		return e.Size == 4 || e.Size == 8
	case e.Form == routing.AsStored:
		return key.Type.Class == scalar.Bytes
	default:
		return e.Form == routing.AsFloat32 || e.Form == routing.AsFloat64 || e.Form == routing.AsJavaDouble
	}
}

func readerOf(keys []launch.Key) routeKernel {
	k := &keys[0]
	isNumber := k.Storage == launch.ClassSigned || k.Storage == launch.ClassUnsigned || k.Storage == launch.ClassFloat
	switch {
	case len(keys) > 1 || k.HopCount > 0 || k.Domain.Bounded || k.Domain.NotNull:
		return "_any"
	case k.Storage == launch.ClassBytes:
		return "_string"
	case isNumber && k.Array.Width == 4:
		return "_word4"
	case isNumber && k.Array.Width == 8:
		return "_word8"
	default:
		return "_any"
	}
}
