package cpu

import (
	"cmp"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// entryTables say where each entry of a key's dictionary goes, and then where null does.
type entryTables struct {
	ids []uint32 // nil if the rows are to be routed one by one
	// If the term has hot keys, those are the buckets that the entries would have without, and these are their hashes.
	hashes []uint32
}

// routeDictionary returns the tables of the one key's dictionary, if the rows are far more than its entries. An entry
// that has no place may be one that no row uses, so then it leaves the rows to be routed one by one.
func (j *job) routeDictionary(term *routing.Term, room *entryTables) (tables entryTables) {
	if len(term.Keys) != 1 || term.Keys[0].From != nil || term.Keys[0].Path != nil || term.Partitions == 0 {
		return tables
	}
	c := &j.in.Columns[term.Keys[0].Column]
	if c.Shape != layout.Indexed || c.Children[0].Len >= j.in.Rows/2 {
		return tables
	}
	isHot := term.Lookup() != nil
	if isHot {
		term = term.Bare()
	}
	plan, dictionary := term.Plan(), &c.Children[0]
	null, err := plan.Route(nil)
	if err != nil {
		return tables
	}
	entries := j.start(j.ctx, &batch.Batch{Rows: dictionary.Len, Columns: []batch.Column{dictionary.Column}}, 0, j.Threads())
	defer entries.finish()
	tables.ids = resize(&room.ids, dictionary.Len+1)
	tables.ids[dictionary.Len] = null
	if isHot {
		tables.hashes = resize(&room.hashes, dictionary.Len+1)
		tables.hashes[dictionary.Len], _ = term.Null()
		entries.kept = tables.hashes
	}
	if entries.route(plan.KeysOnly(), tables.ids) != nil {
		return entryTables{}
	}
	return tables
}

// byEntries routes a key that is a dictionary by its tables.
func (r *termRouter) byEntries(tables entryTables) router {
	route := r.byEntry(&r.keys[0], tables.ids)
	if tables.hashes == nil {
		return route
	}
	hash, deal := r.byEntry(&r.keys[0], tables.hashes), r.onHashes()
	return r.withOwners(func(ids []uint32, from int) error {
		hashes := r.room.narrow.hashes[0][:len(ids)]
		if err := cmp.Or(route(ids, from), hash(hashes, from)); err != nil {
			return err
		}
		deal(ids, hashes, from)
		return nil
	})
}

// byEntry routes a key that is a dictionary by a table, which has the number of each entry and then of null.
func (r *termRouter) byEntry(key *keyColumn, table []uint32) router {
	entries, null := table[:len(table)-1], table[len(table)-1]
	return func(ids []uint32, from int) error {
		indices := key.hops[0].indices(&r.room.key, from, len(ids))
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
