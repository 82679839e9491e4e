package shuffle

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/wire"
	"github.com/cleave-go/cleave/shuffle/internal/store"
)

// An unpacker checks a partition's pieces, and makes batches of them. On the host each piece is a batch as it lies. For
// the GPU, where each check is a wait, pieces are gathered and then joined.
type unpacker struct {
	ctx    context.Context
	engine *cleave.Engine
	use    func(*batch.Batch) error

	like   *template
	opener reshape.Opener

	room     int // the bytes to gather; 0 on the host
	gathered group
	bytes    int
}

// A template is what the batches of a stage are like.
type template struct {
	*batch.Batch // which has no rows
	opener       reshape.Opener
	asPacked     *arrow.Schema // as a header gives it, which cannot name an extension type that is not registered
}

func (s *Stage) newTemplate() (*template, error) {
	empty, err := reshape.Empty(s.schema)
	if err != nil {
		return nil, err
	}
	preamble := wire.Preamble(s.schema, arrow.Metadata{})
	d, err := wire.Open(preamble.Sealed())
	if err != nil {
		return nil, err
	}
	asPacked := d.Schema()
	return &template{empty, reshape.OpenerFor(s.schema), asPacked}, d.Err
}

// mostGathered is the bytes past which the waits of a join no longer matter.
const mostGathered = 64 << 20

func (c *Collector) newUnpacker(ctx context.Context, use func(*batch.Batch) error) *unpacker {
	u := &unpacker{ctx: ctx, engine: c.stage.options.Engine, use: use, like: c.template, opener: c.template.opener}
	if c.options.OnDevice {
		u.room = min(c.options.Budget/8, c.options.DeviceBudget/8, mostGathered)
	}
	return u
}

// add takes over a piece.
func (u *unpacker) add(piece *store.Piece) error {
	if u.bytes+int(piece.Size()) > u.room {
		if err := u.flush(); err != nil {
			piece.Release()
			return err
		}
	}
	u.gathered = append(u.gathered, piece)
	u.bytes += int(piece.Size())
	if u.bytes < u.room {
		return nil
	}
	return u.flush()
}

func (u *unpacker) flush() error {
	defer u.release()
	switch {
	case len(u.gathered) == 0:
		return nil
	case u.room == 0:
		return u.open(u.gathered[0])
	default:
		return u.join(u.gathered)
	}
}

func (u *unpacker) release() {
	mem.ReleaseAll(u.gathered)
	u.gathered, u.bytes = u.gathered[:0], 0
}

func (u *unpacker) open(piece *store.Piece) error {
	unchecked, err := u.opener.Open(&piece.Packed)
	if err != nil {
		return group{piece}.blame(err)
	}
	defer unchecked.Release()
	b, err := backend.Reshape(u.ctx, backend.HostOf(u.engine), reshape.Verified, unchecked)
	if err != nil {
		return group{piece}.blame(err)
	}
	return u.deliver(b, group{piece})
}

func (u *unpacker) join(pieces group) error {
	b, err := u.joined(pieces)
	if err != nil {
		return rebatch.InHalves(pieces, rebatch.JoinError(pieces.blame(err), len(pieces)), u.join)
	}
	if b.Metadata.Len() > 0 && !u.allHave(b.Metadata, pieces) {
		b.Metadata = arrow.Metadata{}
	}
	return u.deliver(b, pieces)
}

func (u *unpacker) allHave(metadata arrow.Metadata, pieces group) bool {
	return !slices.ContainsFunc(pieces, func(piece *store.Piece) bool {
		b, err := u.opener.Open(&piece.Packed)
		if err != nil {
			return true
		}
		defer b.Release()
		return !b.Metadata.Equal(metadata)
	})
}

// joined sends up the bodies that are on the host in one copy.
func (u *unpacker) joined(pieces group) (*batch.Batch, error) {
	size := 0
	for _, piece := range pieces {
		if piece.Device == nil {
			size += int(piece.BodySize)
		}
	}
	bodies := batch.NewBuffer(backend.HostOf(u.engine).Allocator(), size)
	defer bodies.Release()
	rest := bodies.Bytes()
	for _, piece := range pieces {
		if piece.Device == nil {
			rest = rest[copy(rest, batch.Bytes(piece.Body)):]
		}
	}
	uploaded, err := u.engine.UploadPacked(u.ctx, &batch.Packed{Body: bodies})
	if err != nil {
		return nil, err
	}
	defer uploaded.Release()

	all, at := make([]*batch.Packed, len(pieces)), 0
	defer func() { mem.ReleaseAll(all) }()
	for i, piece := range pieces {
		all[i] = &batch.Packed{Header: piece.Header, Device: uploaded.Device}
		if size := int(piece.BodySize); piece.Device != nil {
			all[i].Body = mem.Retained(piece.Body)
		} else if size > 0 {
			all[i].Body = mem.Slice(uploaded.Body, at, size)
			at += size
		}
	}
	return u.engine.UnpackAll(u.ctx, all...)
}

// deliver gives the batch of some pieces the stage's own schema and types, lends it out, and releases it.
func (u *unpacker) deliver(b *batch.Batch, of group) error {
	defer b.Release()
	rows := 0
	for _, piece := range of {
		rows += int(piece.Rows)
	}
	if b.Rows != rows {
		return of.blame(fmt.Errorf("%w: it has %d rows, but its head says %d", ErrFrame, b.Rows, rows))
	}
	if b.Schema != u.like.Schema {
		if !b.Schema.Equal(u.like.asPacked) {
			return of.blame(fmt.Errorf("%w: its schema is %v", ErrMismatch, b.Schema.Fields()))
		}
		retypeAll(b, u.like.Batch)
	}
	return u.use(b)
}

// A group is consecutive pieces of a partition.
type group []*store.Piece

// Halves implements [rebatch.Divisible].
func (g group) Halves() (front, back group, ok bool) { return g[:len(g)/2], g[len(g)/2:], len(g) > 1 }

func (g group) blame(err error) error {
	if len(g) > 1 {
		return fmt.Errorf("%d pieces, from piece %d of sender %d: %w", len(g), g[0].Number, g[0].Sender, err)
	}
	return fmt.Errorf("piece %d of sender %d: %w", g[0].Number, g[0].Sender, err)
}
