package mongreldb

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// State says where a tablet is in its life.
type State uint8

// The states. Only the first three are routable: they take rows. The zero value is Active.
const (
	Active State = iota
	Splitting
	Merging
	Creating
	Retiring
	Retired
)

var stateNames = []string{
	Active: "Active", Splitting: "Splitting", Merging: "Merging", Creating: "Creating", Retiring: "Retiring", Retired: "Retired",
}

// String returns MongrelDB's name for the state.
func (s State) String() string {
	if s > Retired {
		return fmt.Sprintf("State(%d)", s)
	}
	return stateNames[s]
}

// A Tablet holds the rows of one table whose routed keys lie within its bounds.
type Tablet struct {
	ID     uint64
	Table  uint64
	State  State
	Bounds Bounds
}

func (t Tablet) serves(table uint64) bool { return t.Table == table && t.State <= Merging }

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

// compareLow orders low ends by where their ranges start.
func compareLow(a, b Bound) int {
	if !a.Bounded || !b.Bounded {
		return cmp.Compare(bit(a.Bounded), bit(b.Bounded))
	}
	return cmp.Or(bytes.Compare(a.Key, b.Key), cmp.Compare(bit(b.Inclusive), bit(a.Inclusive)))
}

// A Table is MongrelDB's record of how a table is partitioned.
type Table struct {
	ID            uint64       `json:"table_id"`
	Partitioning  Partitioning `json:"partitioning"`
	Origin        string       `json:"origin"`         // "Declared", or "AutomaticDefault" for a hash of the primary key
	ColocatedWith *uint64      `json:"colocated_with"` // a table that is partitioned alike; it changes no route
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
