package cpu

import (
	"cmp"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// blockScratch is a worker's room for one term of one block.
type blockScratch struct {
	key     keyScratch
	words   [2*blockRows + shortBytes/8]uint64
	offsets [blockRows + 1]int32
	encoded []byte

	narrow states[uint32]
	wide   *states[uint64]
	joined *states[kernel.MurmurStream]
	slots  *slotSet
	ranges *rangeScratch
}

// A router sets the buckets of one block, whose first row is from. If several rows are faulty, it may blame any.
type router func(ids []uint32, from int) error

// A termRouter is what one worker makes the router of one term of.
type termRouter struct {
	kernels *kernel.Set
	term    *routing.Term
	keys    []keyColumn
	rows    int
	room    *blockScratch
	entries []uint32 // if not nil, the id of each entry of the one key's dictionary, and then of null
}

// route sets the id of every row. If the job moves rows, the workers count them too.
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

// routeWindow sets the ids of some rows of a job that is prepared, from a row on.
func (j *job) routeWindow(ids []uint32, first int) error {
	if len(ids) <= blockRows { // too few to share, or to repay a closure
		return cmp.Or(j.ctx.Err(), j.workers[0].routeBlock(ids, first))
	}
	j.share(first, first+len(ids))
	return j.each(func(w *worker) error {
		return j.blocks(w, func(from, to int) error { return w.routeBlock(ids[from-first:to-first], from) })
	})
}

func (w *worker) routeBlock(ids []uint32, from int) error {
	if err := w.route(ids, from); err != nil {
		return firstFault(w.route, ids, from, err)
	}
	return nil
}

// prepare gives each worker its router.
func (j *job) prepare(plan *routing.Plan) error {
	for k, term := range plan.Terms {
		shared, err := j.routerOf(term, roomAt(&j.entries, k))
		if err != nil {
			return err
		}
		for _, w := range j.workers {
			r := shared
			r.room = roomAt(&w.rooms, k)
			w.terms = append(w.terms[:k], r.router())
		}
	}
	for _, w := range j.workers {
		w.route = w.compose(plan)
	}
	return nil
}

// roomAt returns element k of a list that grows on first use.
func roomAt[T any](list *[]*T, k int) *T {
	for len(*list) <= k {
		*list = append(*list, new(T))
	}
	return (*list)[k]
}

// routerOf returns what the workers' routers of a term have in common. It may keep ids in entries.
func (j *job) routerOf(term *routing.Term, entries *[]uint32) (termRouter, error) {
	r := termRouter{kernels: j.kernels, term: term, keys: make([]keyColumn, len(term.Keys)), rows: j.in.Rows}
	for i := range term.Keys {
		key := &term.Keys[i]
		if key.From == nil {
			if err := j.checkRunEnds(&j.in.Columns[key.Column]); err != nil {
				return r, err
			}
			r.keys[i] = newKeyColumn(key, &j.in.Columns[key.Column], j.in.Rows)
			continue
		}
		derived, err := j.Route(j.ctx, key.From.Plan(), j.in)
		if err != nil {
			return r, err
		}
		j.derived = append(j.derived, derived)
		r.keys[i] = newKeyColumn(key, reshape.IDColumn(derived), j.in.Rows)
	}
	r.entries = j.routeDictionary(term, entries)
	return r, nil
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

// keyAhead returns the first key's values from a row on, where those are cheap to find.
func (j *job) keyAhead(plan *routing.Plan, row int) []byte {
	keys := plan.Terms[0].Keys
	if len(keys) == 0 || j.in.Columns[keys[0].Column].Shape != layout.Fixed {
		return nil
	}
	c := &j.in.Columns[keys[0].Column]
	return batch.Bytes(c.Values)[(c.Offset+row)*c.Width:]
}

// firstFault routes a block that has failed again, a row at a time, for the error of its first faulty row.
func firstFault(route router, ids []uint32, from int, some error) error {
	for i := range ids {
		if err := route(ids[i:i+1], from+i); err != nil {
			return err
		}
	}
	return some
}

func (r *termRouter) router() router {
	switch {
	case r.entries != nil:
		return r.byEntry()
	case r.term.Kind == routing.ByHash:
		return r.withOwners(r.byHash())
	case r.term.Kind == routing.ByRange:
		return r.withOwners(r.byRange())
	case r.term.Kind == routing.BySlot:
		return r.bySlot()
	default:
		return r.withOwners(r.byPosition)
	}
}

func (r *termRouter) byPosition(ids []uint32, from int) error {
	buckets := r.term.Buckets
	id := (int(r.term.First) + from) % buckets
	for i := range ids {
		ids[i] = uint32(id)
		if id++; id == buckets {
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
			if ids[i] = owners[bucket]; ids[i] == routing.NoOwner {
				return r.keys[0].blame(from+i, r.term.Unowned)
			}
		}
		return nil
	}
}

// routeDictionary returns the id of each entry of the one key's dictionary, and then of null, if that saves work. An
// entry that has no place may be one that no row uses, so then it leaves the rows to be routed one by one.
func (j *job) routeDictionary(term *routing.Term, room *[]uint32) []uint32 {
	if len(term.Keys) != 1 || term.Keys[0].From != nil || term.Kind == routing.BySlot {
		return nil
	}
	c := &j.in.Columns[term.Keys[0].Column]
	if c.Shape != layout.Indexed || c.Children[0].Len >= j.in.Rows/2 {
		return nil
	}
	plan := term.Plan()
	null, err := plan.Route(nil)
	if err != nil {
		return nil
	}
	dictionary := &c.Children[0]
	entries := j.start(j.ctx, &batch.Batch{Rows: dictionary.Len, Columns: []batch.Column{dictionary.Column}}, 0)
	defer entries.finish()
	ids := resize(room, dictionary.Len+1)
	ids[dictionary.Len] = null
	if entries.route(plan.KeysOnly(), ids) != nil {
		return nil
	}
	return ids
}

func (r *termRouter) byEntry() router {
	key := &r.keys[0]
	hop, entries, null := &key.hops[0], r.entries[:len(r.entries)-1], r.entries[len(r.entries)-1]
	return func(ids []uint32, from int) error {
		indices := hop.indices(&r.room.key, from, len(ids))
		for i, index := range indices.integers(r.room.words[:]) {
			if index < uint64(len(entries)) {
				ids[i] = entries[index]
			} else if !indices.isNull(i) {
				return reshape.ReferenceError(key.column, from+i)
			}
		}
		kernel.Fill(r.kernels, ids, indices.nulls, null)
		return nil
	}
}

// count checks and counts ids that the caller chose.
func (j *job) count(ids *batch.IDs) error {
	return j.each(func(w *worker) error {
		clear(resize(&w.rows, j.partitions))
		return j.blocks(w, func(from, to int) error {
			for i, id := range ids.Values()[from:to] {
				if int(id) >= len(w.rows) {
					return reshape.RangeError(ids, from+i)
				}
				w.rows[id]++
			}
			return nil
		})
	})
}
