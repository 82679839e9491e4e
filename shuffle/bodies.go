package shuffle

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
)

// addBodies takes over a load that the device has scattered straight into packed bodies, of batches like the given one. A
// body is sent as it is, unless it is too large, has fewer than leastRows, or must follow rows that are waiting. The
// rest are copied out, and go as those of [buffer.add] do.
func (b *buffer) addBodies(bodies *batch.PackedParts, like *batch.Batch, plan *scheme.Plan, leastRows, limit int) error {
	var rest []*batch.Batch
	var labels []scheme.Label
	defer func() { release(rest) }()
	defer bodies.Release()
	b.out.hold(b.holding() + bodies.Bodies.Len())
	var opener reshape.Opener
	offsets := []int32{0}
	for i := range bodies.Len() {
		if bodies.Rows(i) == 0 {
			continue
		}
		piece, err := opened(&opener, bodies.Packed(i), like)
		if err != nil {
			return err
		}
		piece.Label = plan.Label(i, bodies.Slots)
		rows := piece.Batch.Rows
		if bytes := measure(piece.Batch).bytes(0, rows); bytes <= b.target && rows >= leastRows && b.waiting[piece.Label] == nil {
			if err := b.sendAndRelease(piece, bytes); err != nil {
				return err
			}
			continue
		}
		piece.packed.Release()
		rest, labels, offsets = append(rest, piece.Batch), append(labels, piece.Label), append(offsets, offsets[len(rest)]+int32(rows))
	}
	if len(rest) == 0 {
		return nil
	}
	joined, err := b.engine.Concat(b.ctx, rest...)
	if tooLarge(err) {
		return b.sendUnjoined(rest, labels)
	}
	if err != nil {
		return err
	}
	release(rest)
	bodies.Release()
	return b.add(&batch.Parts{Batch: joined, Offsets: offsets}, func(i int) scheme.Label { return labels[i] }, limit)
}

// sendUnjoined sends the rows of some partitions, and all that are waiting, when the device has no room to join them.
func (b *buffer) sendUnjoined(partitions []*batch.Batch, labels []scheme.Label) error {
	for i, rows := range partitions {
		one := &batch.Parts{Batch: rows.Slice(0, rows.Rows), Offsets: []int32{0, int32(rows.Rows)}}
		if err := b.add(one, func(int) scheme.Label { return labels[i] }, b.budget); err != nil {
			return err
		}
		if err := b.flush(); err != nil {
			return err
		}
	}
	return nil
}
