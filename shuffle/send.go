package shuffle

import (
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/parallel"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
)

const (
	// bytesPerThread is how much a thread copies at a time: long beside waking it, and still in the cache when it is read.
	bytesPerThread = 2 << 20
	// leastParallel is the fewest bytes to copy for which another thread is woken.
	leastParallel = 256 << 10
	// mostRepeated is the most bytes of ordered dictionaries that are packed into each piece on a device. Pieces
	// share larger ones.
	mostRepeated = 16 << 10
)

// sendAll sends a piece for each draft. It builds as many at a time as there is room for.
func (b *buffer) sendAll(all iter.Seq[draft]) error {
	room, weigh := b.hostRoom(), moving()
	if b.resident {
		room, weigh = max(b.budget-b.holding(), b.budget/8)*3/4, packing
	}
	for group := range groups(all, room, weigh) {
		if err := b.send(group); err != nil {
			return err
		}
	}
	return nil
}

// hostRoom returns the memory of the copies that are made at once on the host.
func (b *buffer) hostRoom() int {
	return min(b.budget/16, backend.HostOf(b.engine).Threads()*bytesPerThread)
}

// packing returns the memory that it takes to join a draft to others, and then to pack it.
func packing(d *draft) int {
	m := d.firstBatch()
	return 2*d.bytes + (len(d.segments)-1)*2*m.heap + m.buffers*mem.Alignment + min(m.ordered, mostRepeated)
}

func (b *buffer) send(group drafts) error {
	if b.resident {
		return b.sendPacked(group)
	}
	if fragmented(group) {
		if err := b.regroup(group); err != nil && !rebatch.TooLarge(err) {
			return err
		}
	}
	for wave := range groups(slices.Values(group), b.hostRoom(), copying) {
		if err := b.sendCopies(wave); err != nil {
			return err
		}
	}
	return nil
}

// sendPacked sends pieces that are on a device, which one call packs for all of them.
func (b *buffer) sendPacked(group drafts) error {
	if len(stretches(group)) > 1 {
		if err := b.regroup(group); err != nil {
			return rebatch.InHalves(group, err, b.send)
		}
	}
	first := group[0].segments[0]
	if first.of.ordered > mostRepeated {
		return b.sendSlices(group)
	}
	parts := batch.Parts{Batch: first.of.batch, Offsets: append(make([]int32, 0, len(group)+1), first.from)}
	for i, d := range group {
		parts.Offsets = append(parts.Offsets, parts.Offsets[i]+int32(d.rows))
	}
	bodies, err := b.engine.PackParts(b.ctx, &parts)
	if err != nil {
		return rebatch.InHalves(group, err, b.send)
	}
	defer bodies.Release()
	var opener reshape.Opener
	for i := range group {
		piece, err := opened(&opener, bodies.Packed(i), parts.Batch)
		if err == nil {
			err = b.deliver(&group[i], piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendSlices sends drafts of one stretch each as they lie, so that they share their dictionaries.
func (b *buffer) sendSlices(group drafts) error {
	for i := range group {
		rows := stretches(group[i : i+1])[0].slice()
		if err := b.deliver(&group[i], Piece{Batch: rows}); err != nil {
			return err
		}
	}
	return nil
}

// copying returns the memory of a draft's piece on the host.
func copying(d *draft) int { return d.bytes + d.firstBatch().least() }

// sendCopies sends pieces that are on the host, where each has memory of its own. The engine's threads copy them.
func (b *buffer) sendCopies(wave drafts) error {
	pieces, errs := make([]Piece, len(wave)), make([]error, len(wave))
	defer func() {
		for _, piece := range pieces {
			piece.release()
		}
	}()
	work := 0
	for i := range wave {
		work += copying(&wave[i])
	}
	var next atomic.Int64
	parallel.Each(min(backend.HostOf(b.engine).Threads(), len(wave), 1+work/leastParallel), func(int) {
		for i := next.Add(1) - 1; i < int64(len(wave)); i = next.Add(1) - 1 {
			pieces[i].tight = wave[i].firstBatch().ordered == 0 // an ordered dictionary is not copied
			pieces[i].Batch, errs[i] = b.concat(wave[i].segments, len(wave))
		}
	})
	for i, err := range errs {
		switch {
		case err == nil:
			err = b.deliver(&wave[i], pieces[i])
		case len(wave) > 1 && errors.Is(err, errUnderrated): // alone, a copy may pass its estimate by more
			err = b.sendCopies(wave[i : i+1])
		default:
			err = rebatch.InHalves(wave[i:i+1], err, b.send)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deliver sends a draft's piece, and releases it.
func (b *buffer) deliver(d *draft, piece Piece) error {
	piece.Label = d.label
	b.retire(d)
	return b.out.sendAndRelease(piece, d.bytes)
}

// opened returns the piece that takes over some packed rows of a batch.
func opened(opener *reshape.Opener, packed *batch.Packed, of *batch.Batch) (Piece, error) {
	rows, err := opener.Open(packed)
	if err != nil {
		packed.Release()
		return Piece{}, err
	}
	retypeAll(rows, of)
	return Piece{Batch: rows, packed: packed}, nil
}

// retypeAll gives unpacked rows the schema and types of the batch that they came from, since a header cannot name an
// extension type that is not registered.
func retypeAll(rows, like *batch.Batch) {
	rows.Schema = like.Schema
	for i := range rows.Columns {
		retype(&rows.Columns[i], &like.Columns[i])
	}
}

func retype(c, like *batch.Column) {
	c.Type = like.Type
	for k := range c.Children {
		retype(&c.Children[k].Column, &like.Children[k].Column)
	}
}

func (p Piece) release() {
	if p.Batch != nil {
		p.Batch.Release()
	}
	if p.packed != nil {
		p.packed.Release()
	}
}
