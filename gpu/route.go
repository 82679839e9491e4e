package gpu

import (
	"context"
	"fmt"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/kernels"
	"github.com/cleave-go/cleave/scheme"
)

// Route returns the partition of each row of a device batch, on the device.
func (g *Backend) Route(ctx context.Context, plan *scheme.Plan, b *batch.Batch) (*batch.IDs, error) {
	if err := g.checkRoutable(plan, b); err != nil {
		return nil, err
	}
	return run(ctx, g, func(c *call) *batch.IDs {
		ids := c.output(b.Rows * idSize)
		if b.Rows > 0 {
			r := c.planRouter(plan, b)
			m := &manifest{keys: r.keys}
			c.send(m, 0)
			c.route(r, m, tilesOf(b.Rows), ids.address)
			if c.receive(m) {
				if suspect, row, found := m.culprit(); found {
					c.fail(r.blame(suspect, row))
				}
			}
		}
		return &batch.IDs{Rows: b.Rows, Partitions: plan.Partitions, Buffer: ids, Device: g}
	})
}

func (g *Backend) checkRoutable(plan *scheme.Plan, b *batch.Batch) error {
	if err := g.checkResident(b); err != nil {
		return err
	}
	if plan.Like != "" || plan.UpperInclusive {
		return fmt.Errorf("%w: no kernel routes by this rule", scheme.ErrInvalid)
	}
	return plan.Accepts(b.Schema)
}

// A router is a route kernel, and all that it needs to know of where the ids come from.
type router struct {
	kernel routeKernel
	args   kernels.RouteArgs
	keys   []kernels.Key
	blame  func(suspect, row int) error // explains a fault that the kernel found
}

// route queues a router, whose keys m must hold. It stores the ids too, unless their address is 0.
func (c *call) route(r router, m *manifest, pass kernels.Pass, ids cuda.DevicePtr) {
	r.args.Pass, r.args.IDs = pass, kernels.Out[uint32](ids)
	r.args.Keys, r.args.Fault = kernels.In[kernels.Key](m.at.keys), kernels.Out[uint64](m.at.fault)
	launch(c, r.kernel, tileGrid(pass), &r.args)
}

// givenRouter takes the ids from device memory. The caller says whom to blame.
func (c *call) givenRouter(ids cuda.DevicePtr, partitions int) router {
	return router{
		kernel: c.program.routeGiven,
		args:   kernels.RouteArgs{Given: kernels.In[uint32](ids), Partitions: uint32(partitions)},
	}
}

func (c *call) planRouter(plan *scheme.Plan, b *batch.Batch) router {
	r := router{
		kernel: c.program.routePosition,
		args:   kernels.RouteArgs{Partitions: uint32(plan.Partitions), Seed: plan.Seed, First: plan.First},
		blame:  func(key, row int) error { return b.Columns[plan.Keys[key].Column].OffsetsError(row) },
	}
	if plan.Kind == scheme.ByPosition {
		return r
	}
	family, known := c.program.routeKeyed[plan.Kind]
	if !known {
		c.fail(fmt.Errorf("%w: no kernel routes by a plan of kind %d", scheme.ErrInvalid, plan.Kind))
		return r
	}

	r.keys = make([]kernels.Key, len(plan.Keys))
	for k := range plan.Keys {
		r.keys[k] = c.keyOf(&plan.Keys[k], b)
	}
	if plan.Table != nil {
		if table := c.hold(plan.Table, &c.borrowed); c.ok() {
			for k := range r.keys {
				r.keys[k].Boundaries = table.columns[k]
			}
		}
	}
	r.kernel, r.args.FirstKey, r.args.KeyCount = family[readerOf(plan.Keys)], r.keys[0], uint32(len(r.keys))
	return r
}

func readerOf(keys []scheme.Key) keyReader {
	switch t := keys[0].Type; {
	case len(keys) > 1:
		return anyKeys
	case t.Class == scheme.Bytes:
		return oneString
	case !t.Wide() && t.Width == 4:
		return oneWord4
	case !t.Wide() && t.Width == 8:
		return oneWord8
	default:
		return anyKeys
	}
}

// The kernels' names for what they implement of package scheme.
var (
	classes = map[scheme.Class]kernels.Class{
		scheme.Null:       kernels.ClassNull,
		scheme.Bit:        kernels.ClassBit,
		scheme.Signed:     kernels.ClassSigned,
		scheme.Unsigned:   kernels.ClassUnsigned,
		scheme.Float:      kernels.ClassFloat,
		scheme.FixedBytes: kernels.ClassFixedBytes,
		scheme.Bytes:      kernels.ClassBytes,
	}
	forms = map[scheme.Form]kernels.Form{
		scheme.AsStored:  kernels.AsStored,
		scheme.AsInteger: kernels.AsInt64,
		scheme.AsInt128:  kernels.AsInt128,
		scheme.AsFloat64: kernels.AsFloat64,
	}
)

func (c *call) keyOf(key *scheme.Key, b *batch.Batch) kernels.Key {
	column := &b.Columns[key.Column]
	class, knownClass := classes[key.Type.Class]
	form, knownForm := forms[key.Encoding.Form]
	if !knownClass || !knownForm {
		c.refuse(column.Name, scheme.ErrType, "no kernel reads %s as this scheme needs", key.Type)
	}
	if column.Shape == batch.Fixed && !key.Type.Wide() {
		c.requireAligned(column.Name, column.Values, column.Width)
	}
	out := kernels.Key{
		Array: c.valuesOf(column, b.Rows),
		Encoding: kernels.Encoding{
			Form:         form,
			Divisor:      key.Encoding.Divisor,
			MultiplierLo: key.Encoding.Multiplier.Lo,
			MultiplierHi: key.Encoding.Multiplier.Hi,
		},
		Storage:    class,
		Descending: key.Descending,
		NullsFirst: key.NullsFirst,
	}
	if hasValidity(column) {
		out.Validity = bitsOf(column.Validity, column.Offset).Values
	}
	return out
}
