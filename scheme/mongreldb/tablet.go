package mongreldb

import (
	"bytes"
	"cmp"
	"slices"
)

// State is the stage of a tablet's life.
type State uint8

// The states. The zero value is Active.
const (
	Active State = iota
	Splitting
	Merging
	Creating
	Retiring
	Retired
)

// Routable reports whether a tablet in this state takes rows.
func (s State) Routable() bool { return s <= Merging }

// A Tablet holds the rows of one table whose routed keys lie within its bounds.
type Tablet struct {
	ID     uint64
	Table  uint64
	State  State
	Bounds Bounds
}

func (t Tablet) serves(table uint64) bool { return t.Table == table && t.State.Routable() }

// Tablets is a cluster's list of tablets. It is the cluster's state, and cannot be computed.
type Tablets []Tablet

// Lookup returns the index of the first routable tablet of a table that contains a routed key. A miss means that the
// list is stale.
func (ts Tablets) Lookup(table uint64, routed Key) (index int, found bool) {
	index = slices.IndexFunc(ts, func(t Tablet) bool { return t.serves(table) && t.Bounds.Contains(routed) })
	return index, index >= 0
}

// Overlapping returns the routable tablets of a table that overlap bounds, by their low ends and then by their ids.
func (ts Tablets) Overlapping(table uint64, bounds Bounds) Tablets {
	found := slices.DeleteFunc(slices.Clone(ts), func(t Tablet) bool {
		return !t.serves(table) || !t.Bounds.Overlaps(bounds)
	})
	slices.SortStableFunc(found, func(a, b Tablet) int {
		return cmp.Or(compareLow(a.Bounds.Low, b.Bounds.Low), cmp.Compare(a.ID, b.ID))
	})
	return found
}

func compareLow(a, b Bound) int {
	byKind := cmp.Compare(a.Kind, b.Kind)
	if a.Kind == KindUnbounded || b.Kind == KindUnbounded {
		return byKind
	}
	return cmp.Or(bytes.Compare(a.Key, b.Key), byKind)
}

// Origin says who chose a table's partitioning.
type Origin string

// The origins.
const (
	Declared         Origin = "Declared"
	AutomaticDefault Origin = "AutomaticDefault" // a hash of the primary key
)

// A Table is MongrelDB's record of how a table is partitioned.
type Table struct {
	ID            uint64       `json:"table_id"`
	Partitioning  Partitioning `json:"partitioning"`
	Origin        Origin       `json:"origin"`
	ColocatedWith *uint64      `json:"colocated_with"` // a table with the same layout; it changes no route
}

// Validate reports what is wrong with the record.
func (t Table) Validate() error {
	switch {
	case t.ID == 0:
		return invalid("a table's id cannot be 0")
	case t.Partitioning == nil:
		return invalid("table %d has no partitioning", t.ID)
	case t.ColocatedWith != nil && *t.ColocatedWith == t.ID:
		return invalid("table %d is colocated with itself", t.ID)
	}
	return t.Partitioning.Validate()
}
