package cleave

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/ipcstream"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// Concat joins batches of one schema into new buffers, which hold only the bytes and dictionary entries that the rows
// use. Dictionaries that differ are merged; an ordered one stays whole. If no one batch can hold the rows, the error
// matches [batch.ErrOverflow].
//
// Like the methods that pack and unpack, it works where the data is, whatever the backend, and its result lives there.
func (e *Engine) Concat(ctx context.Context, batches ...*batch.Batch) (*batch.Batch, error) {
	if err := reshape.CheckConcat(batches); err != nil {
		return nil, err
	}
	return inPlace(ctx, e, reshape.Concat, batches, batches...)
}

// Compact is [Engine.Concat] of one batch. It frees a partition from the batch of which it is a slice.
func (e *Engine) Compact(ctx context.Context, b *batch.Batch) (*batch.Batch, error) {
	return e.Concat(ctx, b)
}

// Pack copies what [Engine.Compact] would keep of b into one buffer, and describes it, schema included, in a header.
func (e *Engine) Pack(ctx context.Context, b *batch.Batch) (*batch.Packed, error) {
	packed, err := inPlace(ctx, e, packWhole, b, b)
	if err != nil {
		return nil, err
	}
	defer packed.Release()
	return packed.Packed(0), nil
}

func packWhole(m reshape.Machine, b *batch.Batch) *batch.PackedParts {
	return reshape.PackParts(m, &batch.Parts{Batch: b, Offsets: []int32{0, int32(b.Rows)}})
}

// PackParts is [Engine.Pack] of every span of rows between the offsets of parts, which may be any that do not fall.
func (e *Engine) PackParts(ctx context.Context, parts *batch.Parts) (*batch.PackedParts, error) {
	if err := reshape.CheckParts(parts); err != nil {
		return nil, err
	}
	return inPlace(ctx, e, reshape.PackParts, parts, parts.Batch)
}

// UnpackAll is [Engine.Concat] of packed batches, each of which it checks as [Engine.Unpack] does. An error about
// one of them says which, counting from 0.
func (e *Engine) UnpackAll(ctx context.Context, packed ...*batch.Packed) (*batch.Batch, error) {
	var opener reshape.Opener
	batches := make([]*batch.Batch, 0, len(packed))
	defer func() { mem.ReleaseAll(batches) }()
	for i, one := range packed {
		b, err := opener.Open(one)
		if err != nil {
			return nil, inPacked(i, err)
		}
		batches = append(batches, b)
	}
	if err := reshape.CheckConcat(batches); err != nil {
		return nil, err
	}
	joined, err := inPlace(ctx, e, reshape.ConcatTight, batches, batches...)
	if _, ok := errors.AsType[*batch.ColumnError](err); ok {
		joined, err = inPlace(ctx, e, reshape.ConcatVerified, batches, batches...) // the format allows bytes that no row uses
	}
	if errors.Is(err, batch.ErrMalformed) {
		return nil, cmp.Or(e.firstMalformed(ctx, packed), err)
	}
	return joined, err
}

// firstMalformed returns the fault of the first of some packed batches that has one.
func (e *Engine) firstMalformed(ctx context.Context, packed []*batch.Packed) error {
	for i, one := range packed {
		b, err := e.Unpack(ctx, one)
		if err != nil {
			return inPacked(i, err)
		}
		b.Release()
	}
	return nil
}

func inPacked(i int, err error) error { return fmt.Errorf("packed batch %d: %w", i, err) }

// Unpack returns the batch that was packed, without copying it. It checks the header, and every offset and index in
// the body. Release the batch as well as packed.
func (e *Engine) Unpack(ctx context.Context, packed *batch.Packed) (*batch.Batch, error) {
	b, err := reshape.Open(packed)
	if err != nil {
		return nil, err
	}
	defer b.Release()
	return inPlace(ctx, e, reshape.Verified, b, b)
}

// WriteIPC writes what [Engine.Compact] would keep of b, from wherever it lives, as an Arrow IPC stream.
//
// Once it has written a byte, it fails only if w does. Each write but the last ends within a message, so the output of
// a failed call reads as a damaged stream, and not as one with fewer rows.
func (e *Engine) WriteIPC(ctx context.Context, w io.Writer, b *batch.Batch) error {
	compact, err := e.Compact(ctx, b)
	if err != nil {
		return err
	}
	defer compact.Release()
	record, err := e.Download(ctx, compact)
	if err != nil {
		return err
	}
	defer record.Release()
	return ipcstream.Write(w, record)
}

// inPlace is [backend.Reshape] on the backend that has the batches.
func inPlace[In any, Result backend.Releaser](
	ctx context.Context, e *Engine, work func(reshape.Machine, In) Result, in In, batches ...*batch.Batch,
) (none Result, _ error) {
	on, err := e.backendOf(batches[0].Device)
	if err != nil {
		return none, err
	}
	return backend.Reshape(ctx, on, work, in, batches...)
}
