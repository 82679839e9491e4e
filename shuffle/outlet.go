package shuffle

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/scheme"
)

// An outlet hands a stream's pieces to its sink, and counts them.
type outlet struct {
	ctx    context.Context
	engine *cleave.Engine
	sink   Sink
	mixed  bool // whether records have differed in their own metadata, after which pieces have none

	sent    []PartitionStats
	indexOf map[scheme.Label]int // in sent
	last    int                  // likewise
	peak    int
}

// send lends the sink a piece whose rows have so many bytes.
func (o *outlet) send(piece Piece, bytes int) error {
	if err := o.ctx.Err(); err != nil {
		return err
	}
	if o.mixed && piece.Batch.Metadata.Len() > 0 {
		piece.Batch.Metadata, piece.packed = arrow.Metadata{}, nil
	}
	piece.outlet, piece.built = o, piece.Batch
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
