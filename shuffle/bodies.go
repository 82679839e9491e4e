package shuffle

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
)

// addBodies takes over a load that the device has scattered straight into packed bodies, of batches like the given one. A
// body is sent as it is, unless it is too large, has fewer than leastRows, or must follow rows that are waiting. The
// rest are copied out, and go as those of [buffer.add] do.
func (b *buffer) addBodies(bodies *batch.PackedParts, like *batch.Batch, leastRows, limit int) error {
	var rest rebatch.Load
	defer rest.Release()
	defer bodies.Release()
	b.out.hold(b.holding() + bodies.Bodies.Len())
	var opener reshape.Opener
	joined := &batch.Parts{Offsets: []int32{0}}
	for i := range bodies.Len() {
		if bodies.Rows(i) == 0 {
			continue
		}
		piece, err := opened(&opener, bodies.Packed(i), like)
		if err != nil {
			return err
		}
		piece.Label = bodies.Label(i)
		if bytes := bytesOf(piece.Batch); bytes <= b.target && piece.Batch.Rows >= leastRows && b.waiting[piece.Label] == nil {
			if err := b.out.sendAndRelease(piece, bytes); err != nil {
				return err
			}
			continue
		}
		piece.packed.Release()
		rest.Add(piece.Batch)
		joined.Offsets, joined.Slots = append(joined.Offsets, int32(rest.Rows)), append(joined.Slots, int64(piece.Label))
	}
	if rest.Rows == 0 {
		return nil
	}
	var err error
	joined.Batch, err = b.engine.Concat(b.ctx, rest.Batches...)
	if rebatch.TooLarge(err) {
		return b.sendUnjoined(rest.Batches, joined.Slots)
	}
	if err != nil {
		return err
	}
	rest.Release()
	bodies.Release()
	return b.add(joined, limit)
}

// sendUnjoined sends the rows of some partitions, and all that are waiting, when the device has no room to join them.
func (b *buffer) sendUnjoined(partitions []*batch.Batch, labels []int64) error {
	for i, rows := range partitions {
		one := &batch.Parts{Batch: rows.Slice(0, rows.Rows), Offsets: []int32{0, int32(rows.Rows)}, Slots: labels[i : i+1]}
		if err := b.add(one, b.budget); err != nil {
			return err
		}
		if err := b.flush(); err != nil {
			return err
		}
	}
	return nil
}
