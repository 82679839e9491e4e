package vectors

import (
	"testing"

	"github.com/cleave-go/cleave/scheme"
)

// A Placement is a vector of any system's hash, or of one of Iceberg's time transforms.
type Placement struct {
	Vector
	System        scheme.System
	Variant       string
	OffsetMinutes int `json:"offset_minutes"`
	Transform     scheme.Period

	// Nil stands for null, or for a field that the vector lacks.
	Hash              *uint64 `json:",string"`
	Partition, Result *int64
}

// PlacementFiles names the files that hold placements.
var PlacementFiles = []string{
	"cudf", "cudf_legacy", "spark", "iceberg", "iceberg_time", "kafka",
	"picodata", "picodata_variants", "risingwave", "risingwave_serial", "mongreldb",
}

// Placements returns the vectors of a file, in groups that have the same scheme and types.
func Placements(t testing.TB, name string) [][]Placement {
	return Group(Load[Placement](t, name), func(p Placement) []any { return []any{p.Types, p.Scheme()} })
}

// Scheme returns the scheme that gives the placement, over the columns of [Record].
func (p Placement) Scheme() scheme.Scheme {
	keys := Keys(len(p.Types))
	if p.Transform != "" {
		return scheme.Time{Key: keys[0], Period: p.Transform}
	}
	h := scheme.Hash{Keys: keys, Partitions: p.Partitions, Like: p.System, Serial: p.Types[0] == "serial"}
	h.Picodata.LegacyDoubles, h.Picodata.BinaryDecimals = p.Variant == "double_25", p.Variant == "decimal_binary"
	if p.Variant == "tz_offset" {
		h.Picodata.OffsetMinutes = map[string]int{keys[0]: p.OffsetMinutes}
	}
	return h
}

// Label returns the partition or the slot.
func (p Placement) Label() scheme.Label {
	for _, number := range []*int64{p.Partition, p.Result} {
		if number != nil {
			return scheme.Label(*number)
		}
	}
	return scheme.NullLabel
}

// Colliding has two strings that have one label under a [scheme.Value]. The second was found by running XXH64 backwards.
var Colliding = [2]string{"one-label-value", "0077642b9uxRJdR"}
