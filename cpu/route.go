package cpu

import (
	"cmp"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/distinct"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// blockScratch is a worker's room for one term of one block.
type blockScratch struct {
	words   [2*blockRows + shortBytes/8]uint64 // first, so that no vector of them straddles a cache line
	key     keyScratch
	offsets [blockRows + 1]int32
	encoded []byte
	entries entryTables
	indices keyScratch // see [termRouter.byEntryMet]

	narrow states[uint32]
	wide   *states[uint64]
	joined *states[kernel.MurmurStream]
	finder *finder
	pairs  distinct.Pairs // see [worker.byCombination]
	ranges *rangeScratch
}

// A router sets a number for each row of one block, whose first row is from: its id or, if there is no fixed count, the worker's own
// number. If several rows are faulty, it may blame any.
type router func(ids []uint32, from int) error

// A termRouter has all that one worker needs to route by one term. Each kind of term has a method that makes a router.
type termRouter struct {
	room     blockScratch
	kernels  *kernel.Set
	term     *routing.Term
	keys     []keyColumn
	rows     int
	kept     []uint32 // the job's
	route    router
	isPaired bool // see [worker.byCombination]
}

// route sets the id of every row. If the job moves rows, the workers count them too. On Zen 5, it gains less than a tenth
// to hash and count in one loop, or to rank the rows as they are counted.
func (j *job) route(plan *routing.Plan, ids []uint32) error {
	if err := j.prepare(plan); err != nil {
		return err
	}
	return j.each(func(w *worker) error {
		clear(resize(&w.rows, j.partitions))
		return j.blocks(w, func(from, to int) error {
			err := w.routeBlock(ids[from:to], from)
			if err == nil && j.partitions > 0 {
				j.kernels.Count(w.rows, ids[from:to], j.keyAhead(plan, to))
			}
			return err
		})
	})
}

// routeWindow sets the ids of some consecutive rows, starting at first. Call [job.prepare] before it.
func (j *job) routeWindow(ids []uint32, first int) error {
	if len(ids) <= blockRows { // too few to divide, or to repay a closure
		return cmp.Or(j.ctx.Err(), j.workers[0].routeBlock(ids, first))
	}
	j.divide(first, first+len(ids))
	return j.each(func(w *worker) error {
		return j.blocks(w, func(from, to int) error { return w.routeBlock(ids[from-first:to-first], from) })
	})
}

// routeBlock is w.route, but blames the first faulty row.
func (w *worker) routeBlock(ids []uint32, from int) error {
	some := w.route(ids, from)
	for i := 0; some != nil && i < len(ids); i++ { // a row at a time, to find the first
		if err := w.route(ids[i:i+1], from+i); err != nil {
			return err
		}
	}
	return some
}

// prepare gives each worker its router.
func (j *job) prepare(plan *routing.Plan) error {
	for k, term := range plan.Terms {
		keys, err := j.keysOf(term)
		if err != nil {
			return err
		}
		entries := j.routeDictionary(term, &j.workers[0].term(k).room.entries)
		for _, w := range j.workers {
			r := w.term(k)
			r.kernels, r.term, r.keys, r.rows, r.kept = j.kernels, term, keys, j.in.Rows, j.kept
			r.route = r.newRouter(entries)
		}
	}
	for _, w := range j.workers {
		w.route = w.compose(plan)
	}
	return nil
}

func (w *worker) term(k int) *termRouter {
	for len(w.terms) <= k {
		w.terms = append(w.terms, new(termRouter))
	}
	return w.terms[k]
}

// keysOf finds a term's keys in the batch, or computes those that come from other terms.
func (j *job) keysOf(term *routing.Term) ([]keyColumn, error) {
	keys := make([]keyColumn, len(term.Keys))
	for i := range term.Keys {
		key := &term.Keys[i]
		if key.From == nil {
			if err := j.checkRunEnds(&j.in.Columns[key.Column]); err != nil {
				return nil, err
			}
			keys[i] = newKeyColumn(key, &j.in.Columns[key.Column], j.in.Rows)
			continue
		}
		derived, err := j.Route(j.ctx, key.From.Plan(), j.in)
		if err != nil {
			return nil, err
		}
		j.derived = append(j.derived, derived)
		keys[i] = newKeyColumn(key, reshape.IDColumn(derived), j.in.Rows)
	}
	return keys, nil
}

func (j *job) checkRunEnds(c *batch.Column) error {
	if len(c.Children) == 0 || j.in.Rows == 0 {
		return nil
	}
	m := reshape.NewHost(j.ctx, j.allocator, 1)
	defer m.Release()
	reshape.ValidateRunEnds(m, c)
	return m.Err()
}

// keyAhead returns the first key's values from a row on, to be prefetched, or nil unless their width is fixed.
func (j *job) keyAhead(plan *routing.Plan, row int) []byte {
	keys := plan.Terms[0].Keys
	if len(keys) == 0 || j.in.Columns[keys[0].Column].Shape != layout.Fixed {
		return nil
	}
	c := &j.in.Columns[keys[0].Column]
	return batch.Bytes(c.Values)[(c.Offset+row)*c.Width:]
}

// newRouter takes what [job.routeDictionary] returns.
func (r *termRouter) newRouter(entries entryTables) router {
	switch {
	case entries.ids != nil:
		return r.byEntries(entries)
	case r.term.Kind == routing.ByHash:
		return r.withOwners(r.byHash())
	case r.term.Kind == routing.ByRange:
		return r.withOwners(r.byRange())
	case r.term.Kind == routing.BySlot:
		return r.bySlot()
	case r.term.Kind == routing.ByValue:
		return r.byValue()
	default:
		return r.withOwners(r.byPosition)
	}
}

func (r *termRouter) byPosition(ids []uint32, from int) error {
	buckets := r.term.Buckets
	id := (int(r.term.First) + from) % buckets
	for i := range ids {
		ids[i] = uint32(id)
		id++
		if id == buckets {
			id = 0
		}
	}
	return nil
}

// withOwners makes a router turn its buckets into ids.
func (r *termRouter) withOwners(route router) router {
	owners := r.term.Owners()
	if owners == nil {
		return route
	}
	return func(ids []uint32, from int) error {
		if err := route(ids, from); err != nil {
			return err
		}
		for i, bucket := range ids {
			ids[i] = owners[bucket]
			if ids[i] == routing.NoOwner {
				return r.keys[0].blame(from+i, r.term.Unowned)
			}
		}
		return nil
	}
}
