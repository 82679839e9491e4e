package cleave

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/scheme"
)

// Upload copies a record to the engine's GPU, where the results of calls on it then stay. An engine that has no GPU
// leaves it on the host, so one program serves machines with and without; Batch.Device tells which.
//
// So does an Auto engine whose GPU fails to open, but that logs a warning to [log/slog], and later uploads try again.
// To get the error instead, call [Engine.GPU] first.
func (e *Engine) Upload(ctx context.Context, record arrow.RecordBatch) (*batch.Batch, error) {
	if err := e.err(); err != nil {
		return nil, err
	}
	host, err := batch.FromRecord(record)
	if err != nil {
		return nil, err
	}
	device := e.deviceForUpload(ctx)
	if device == nil {
		return host, nil
	}
	defer host.Release()
	return device.Upload(ctx, host)
}

// Download returns a batch, wherever it lives, as a record. Release it as well as b.
func (e *Engine) Download(ctx context.Context, b *batch.Batch) (arrow.RecordBatch, error) {
	host, err := e.toHost(ctx, b)
	if err != nil {
		return nil, err
	}
	defer host.Release()
	return host.Record()
}

// DownloadParts returns parts, wherever they live, on the host. Release them as well as the argument.
func (e *Engine) DownloadParts(ctx context.Context, parts *batch.Parts) (*batch.Parts, error) {
	host, err := e.toHost(ctx, parts.Batch)
	if err != nil {
		return nil, err
	}
	return &batch.Parts{Batch: host, Offsets: parts.Offsets, Plan: parts.Plan, Slots: parts.Slots, Tuples: parts.Tuples}, nil
}

// DownloadPacked returns a packed batch, wherever it lives, on the host. Release it as well as the argument.
func (e *Engine) DownloadPacked(ctx context.Context, packed *batch.Packed) (*batch.Packed, error) {
	lines, err := linesOf(packed)
	if err != nil {
		return nil, err
	}
	host, err := e.toHost(ctx, lines)
	if err != nil {
		return nil, err
	}
	return &batch.Packed{Header: packed.Header, Body: host.Columns[0].Values}, nil
}

// UploadPacked is [Engine.Upload] for a packed batch. One that is on a device stays there. Release the result as well as
// the argument.
func (e *Engine) UploadPacked(ctx context.Context, packed *batch.Packed) (*batch.Packed, error) {
	lines, err := linesOf(packed)
	if err := cmp.Or(e.err(), err); err != nil {
		return nil, err
	}
	device := e.deviceForUpload(ctx)
	if device == nil || packed.Device != nil {
		return &batch.Packed{Header: packed.Header, Body: mem.Retained(packed.Body), Device: packed.Device}, nil
	}
	resident, err := device.Upload(ctx, lines)
	if err != nil {
		return nil, err
	}
	return &batch.Packed{Header: packed.Header, Body: resident.Columns[0].Values, Device: resident.Device}, nil
}

// linesOf lets a packed body travel as a batch, which borrows it.
func linesOf(packed *batch.Packed) (*batch.Batch, error) {
	size := mem.Len(packed.Body)
	if size != mem.Padded(size) {
		return nil, fmt.Errorf("%w: its body of %d bytes is not padded", batch.ErrPacked, size)
	}
	body := batch.Column{Name: "body", Type: bodySchema.Field(0).Type, Values: packed.Body}
	body.Layout = layout.Layout{Shape: layout.Fixed, Width: mem.Alignment}
	return &batch.Batch{Schema: bodySchema, Rows: size / mem.Alignment, Columns: []batch.Column{body}, Device: packed.Device}, nil
}

// downloadPackedParts copies all the bodies at once.
func (e *Engine) downloadPackedParts(ctx context.Context, packed *batch.PackedParts) (*batch.PackedParts, error) {
	all, err := e.DownloadPacked(ctx, &batch.Packed{Body: packed.Bodies, Device: packed.Device})
	if err != nil {
		return nil, err
	}
	return &batch.PackedParts{Bodies: all.Body, Index: packed.Index, Plan: packed.Plan, Slots: packed.Slots, Tuples: packed.Tuples}, nil
}

var bodySchema = arrow.NewSchema([]arrow.Field{{Name: "body", Type: &arrow.FixedSizeBinaryType{ByteWidth: mem.Alignment}}}, nil)

// DownloadIDs returns ids, wherever they live, on the host. Release them as well as the argument.
func (e *Engine) DownloadIDs(ctx context.Context, ids *batch.IDs) (*batch.IDs, error) {
	if ids.Device == nil {
		same := *ids
		same.Buffer = mem.Retained(ids.Buffer)
		return &same, nil
	}
	device, err := e.owner(ids.Device)
	if err != nil {
		return nil, err
	}
	return device.DownloadIDs(ctx, ids, e.cpu.Allocator())
}

// Boundaries makes a boundary table of a batch, which may be on the device. The host gets a copy, once, for
// validation, JSON and single-key routing.
func (e *Engine) Boundaries(ctx context.Context, b *batch.Batch) (*scheme.Boundaries, error) {
	record, err := e.Download(ctx, b)
	if err != nil {
		return nil, err
	}
	defer record.Release()
	return scheme.NewBoundaries(record)
}

func (e *Engine) toHost(ctx context.Context, b *batch.Batch) (*batch.Batch, error) {
	if b.Device == nil {
		return b.Slice(0, b.Rows), nil
	}
	device, err := e.owner(b.Device)
	if err != nil {
		return nil, err
	}
	return device.Download(ctx, b, e.cpu.Allocator())
}
