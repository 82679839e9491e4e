package cpu

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// A key that is a dictionary is routed once for each entry, if the rows are far more.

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

// byEntry gives each row the number that r.entries has for its dictionary entry.
func (r *termRouter) byEntry() router {
	key := &r.keys[0]
	hop := &key.hops[0]
	entries, null := r.entries[:len(r.entries)-1], r.entries[len(r.entries)-1]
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
