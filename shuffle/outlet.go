package shuffle

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// An outlet hands a stream's pieces to its sink, and counts them.
type outlet struct {
	ctx   context.Context
	stage *Stage
	sink  Sink
	mixed bool // whether records have differed in their own metadata, after which pieces have none

	attempt uint64        // tells this stream's frames from those of the sender's other streams
	numbers map[int]int64 // of the next piece for each owner

	tuples map[scheme.Label]string // of all the labels that the stream has met, if those are hashes

	sent    []PartitionStats
	indexOf map[scheme.Label]int // in sent
	last    int                  // likewise
	peak    int
}

func newOutlet(ctx context.Context, s *Stage, sink Sink) *outlet {
	return &outlet{ctx: ctx, stage: s, sink: sink, attempt: rand.Uint64(), numbers: map[int]int64{}, indexOf: map[scheme.Label]int{}}
}

// meet notes the tuples of some labels, if they have any. It fails if the stream has met another with one of the labels.
func (o *outlet) meet(labels []int64, tuples []string) error {
	if o.tuples == nil && tuples != nil {
		o.tuples = make(map[scheme.Label]string, len(tuples))
	}
	for i, tuple := range tuples {
		switch known, met := o.tuples[scheme.Label(labels[i])]; {
		case !met:
			o.tuples[scheme.Label(labels[i])] = strings.Clone(tuple) // or it would keep all the tuples of its batch
		case known != tuple:
			return routing.Of(o.stage.Plan()).Collision(known, tuple)
		}
	}
	return nil
}

// send lends the sink a piece whose rows have so many bytes.
func (o *outlet) send(piece Piece, bytes int) error {
	if err := o.ctx.Err(); err != nil {
		return err
	}
	if o.mixed && piece.Batch.Metadata.Len() > 0 {
		piece.Batch.Metadata, piece.packed = arrow.Metadata{}, nil
	}
	piece.outlet, piece.built, piece.tuple = o, piece.Batch, o.tuples[piece.Label]
	piece.Partition, piece.Owner, _ = o.stage.ownership.find(piece.Label)
	piece.Sender, piece.Number = o.stage.options.Rank, o.numbers[piece.Owner]
	o.numbers[piece.Owner]++
	rows := piece.Batch.Rows
	if err := o.sink(o.ctx, piece); err != nil {
		return err
	}
	p := o.statsOf(piece.Label)
	p.Rows += int64(rows)
	p.Bytes += int64(bytes)
	p.Pieces++
	return nil
}

func (o *outlet) sendAndRelease(piece Piece, bytes int) error {
	defer piece.release()
	return o.send(piece, bytes)
}

// statsOf first tries the partition after the last one in sent, since pieces tend to come in rounds.
func (o *outlet) statsOf(label scheme.Label) *PartitionStats {
	o.last++
	if o.last < len(o.sent) && o.sent[o.last].Label == label {
		return &o.sent[o.last]
	}
	i, met := o.indexOf[label]
	if !met {
		i = len(o.sent)
		o.indexOf[label], o.sent = i, append(o.sent, PartitionStats{Label: label})
	}
	o.last = i
	return &o.sent[i]
}

// hold notes the bytes that the stream holds now.
func (o *outlet) hold(bytes int) { o.peak = max(o.peak, bytes) }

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
