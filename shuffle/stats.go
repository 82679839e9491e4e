package shuffle

import (
	"slices"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// PartitionStats counts what a sink has had of one partition.
type PartitionStats struct {
	Label scheme.Label `json:"label"`
	Rows  int64        `json:"rows"`
	// Bytes is the size of the rows' values, offsets and validity bits. It is exact for fixed-width columns, and on the
	// host for strings and lists. The rest go by averages.
	Bytes  int64 `json:"bytes"`
	Pieces int64 `json:"pieces"`
}

// Stats counts what a sink has had of a stream.
type Stats struct {
	Rows   int64 `json:"rows"`
	Bytes  int64 `json:"bytes"`
	Pieces int64 `json:"pieces"`
	// Partitions lists those that had rows, by label.
	Partitions []PartitionStats `json:"partitions"`
	// Skew is the rows of the largest partition over the mean of all: empty ones too, unless the plan is sparse. It is
	// 1 for an even split, and 0 for no rows.
	Skew float64 `json:"skew"`
	// PeakHeld is the most bytes of rows and of room for them that the stage held at once.
	PeakHeld int `json:"peak_held"`
	// PassedThrough says that the stream's layout made moving its rows needless.
	PassedThrough bool `json:"passed_through"`
}

func (o *outlet) stats(partitions int) Stats {
	stats := Stats{PeakHeld: o.peak, Partitions: slices.Clone(o.sent)}
	slices.SortFunc(stats.Partitions, func(a, b PartitionStats) int { return routing.CompareLabels(a.Label, b.Label) })
	var largest int64
	for _, p := range stats.Partitions {
		stats.Rows += p.Rows
		stats.Bytes += p.Bytes
		stats.Pieces += p.Pieces
		largest = max(largest, p.Rows)
	}
	if stats.Rows > 0 {
		stats.Skew = float64(largest) * float64(max(partitions, len(stats.Partitions))) / float64(stats.Rows)
	}
	return stats
}
