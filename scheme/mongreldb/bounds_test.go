package mongreldb_test

import (
	"reflect"
	"slices"
	"testing"

	db "github.com/cleave-go/cleave/scheme/mongreldb"
)

// A span is bounds with ends at the keys 2, 4 and 6, and the set of the keys 1 to 7 that lie within them.
type span struct {
	db.Bounds
	keys uint
}

func spans() (all []span) {
	type end struct {
		db.Bound
		first, last byte // the nearest keys inside it, as a low end and as a high end
	}
	ends := []end{{db.Unbounded(), 1, 7}}
	for k := byte(2); k <= 6; k += 2 {
		ends = append(ends, end{db.Included(db.Key{k}), k, k}, end{db.Excluded(db.Key{k}), k + 1, k - 1})
	}
	for _, low := range ends {
		for _, high := range ends {
			s := span{Bounds: db.Bounds{Low: low.Bound, High: high.Bound}}
			for k := low.first; k <= high.last; k++ {
				s.keys |= 1 << k
			}
			all = append(all, s)
		}
	}
	return all
}

func keysIn(b db.Bounds) (keys uint) {
	for k := byte(1); k <= 7; k++ {
		if b.Contains(db.Key{k}) {
			keys |= 1 << k
		}
	}
	return keys
}

func TestBoundsActAsSets(t *testing.T) {
	for _, a := range spans() {
		if valid := a.Validate() == nil; valid != (a.keys != 0) || keysIn(a.Bounds) != a.keys {
			t.Errorf("%v: valid %v, keys %b", a, valid, keysIn(a.Bounds))
		}
		for k := byte(2); k <= 6; k += 2 {
			below, rest, ok := a.SplitAt(db.Key{k})
			wantBelow := a.keys & (1<<k - 1)
			if ok != (wantBelow != 0 && a.keys>>k&1 == 1) || ok &&
				(keysIn(below) != wantBelow || keysIn(rest) != a.keys&^wantBelow) {
				t.Errorf("%v split at %d: %v, %v, %v", a, k, below, rest, ok)
			}
		}
		for _, b := range spans() {
			if a.keys == 0 || b.keys == 0 {
				continue
			}
			overlap := a.keys&b.keys != 0
			adjacent := !overlap && (a.keys<<1|a.keys>>1)&b.keys != 0
			merged, ok := a.Merge(b.Bounds)
			if a.Overlaps(b.Bounds) != overlap || a.Adjacent(b.Bounds) != adjacent || ok != adjacent ||
				ok && keysIn(merged) != a.keys|b.keys {
				t.Errorf("%v and %v: overlap %v, merged %v, %v", a, b, a.Overlaps(b.Bounds), merged, ok)
			}
		}
	}
}

func TestTablets(t *testing.T) {
	from := func(low db.Bound) db.Bounds { return db.Bounds{Low: low, High: db.Excluded(db.Key{9})} }
	tablets := db.Tablets{
		{ID: 1, Table: 2},
		{ID: 2, Table: 1, State: db.Creating},
		{ID: 3, Table: 1, State: db.Retiring},
		{ID: 4, Table: 1, State: db.Retired},
		{ID: 5, Table: 1, State: db.Splitting, Bounds: from(db.Excluded(db.Key{4}))},
		{ID: 7, Table: 1, State: db.Merging, Bounds: from(db.Included(db.Key{4}))},
		{ID: 6, Table: 1, Bounds: from(db.Included(db.Key{4}))},
		{ID: 8, Table: 1, Bounds: from(db.Unbounded())},
		{ID: 9, Table: 1, Bounds: db.Bounds{Low: db.Included(db.Key{10})}},
	}
	for key, want := range map[byte]int{0: 7, 4: 5, 5: 4, 9: -1} {
		if i, found := tablets.Lookup(1, db.Key{key}); i != want || found != (want >= 0) {
			t.Errorf("key %d: index %d, %v; want %d", key, i, found, want)
		}
	}
	var ids []uint64
	for _, tablet := range tablets.Overlapping(1, db.Bounds{High: db.Excluded(db.Key{10})}) {
		ids = append(ids, tablet.ID)
	}
	if want := []uint64{8, 6, 7, 5}; !slices.Equal(ids, want) {
		t.Errorf("overlapping tablets %v, want %v", ids, want)
	}
}

func TestTenantBoundsHoldOneTenant(t *testing.T) {
	p := db.Tenant{BucketsPerTenant: 8}
	for _, a := range ascending {
		for _, b := range ascending {
			if got := p.TenantBounds(a).Contains(must(p.RoutedKey(db.Encode(b)))); got != (a == b) {
				t.Errorf("the bounds of %v contain %v: %v", a, b, got)
			}
		}
	}
	want := db.Bounds{Low: db.Included(db.Key{0, 0, 0, 0, 0, 0, 0, 8}), High: db.Excluded(db.Key{0, 0, 0, 0, 0, 0, 1, 0})}
	if got := db.HashSlotBounds(8, 256); !reflect.DeepEqual(got, want) {
		t.Errorf("slots 8 to 256 have the bounds %v", got)
	}
}
