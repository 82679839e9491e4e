package gpu

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

func (g *gpu) Upload(ctx context.Context, b *batch.Batch) (*batch.Batch, error) {
	return produce(ctx, g, backend.Check(b, nil), func(c *call) *batch.Batch {
		c.mostPinned = bulkPinned
		out := like(b, g)
		for i := range b.Columns {
			c.uploadColumn(&out.Columns[i], &b.Columns[i], b.Rows)
		}
		return out
	})
}

// like returns a batch on a device with b's rows and null counts, and no buffers yet.
func like(b *batch.Batch, device batch.Device) *batch.Batch {
	out := reshape.Like(b, b.Rows)
	out.Device = device
	for i := range b.Columns {
		out.Columns[i].Nulls = b.Columns[i].Nulls
	}
	return out
}

func hasValidity(column *batch.Column) bool {
	return column.Validity != nil && column.Shape != layout.Empty
}

func (c *call) uploadColumn(to, from *batch.Column, rows int) {
	if !from.Shape.Flat() || rows == 0 {
		*to = c.uploadTrimmed(from, rows)
		return
	}
	bits := func(bitmap batch.Buffer) *buffer {
		cut := make([]byte, bitmapSize(rows))
		cutBits(cut, batch.Bytes(bitmap), from.Offset, rows)
		return c.uploadBuffer(cut, nil)
	}
	if hasValidity(from) {
		to.Validity = bits(from.Validity)
	}
	switch from.Shape {
	case layout.Bits:
		to.Values = bits(from.Values)
	case layout.Fixed:
		to.Values = c.uploadBuffer(batch.Bytes(from.Values)[from.Offset*from.Width:][:rows*from.Width], nil)
	case layout.Variable:
		offsets := batch.Bytes(from.Offsets)[from.Offset*from.Width:][:(rows+1)*from.Width]
		values, start := batch.Bytes(from.Values), int64(0)
		first, last := reshape.OffsetAt(from, 0), reshape.OffsetAt(from, rows)
		if whole := first == 0 && last == int64(len(values)); !whole && reshape.FirstBadRow(offsets, from.Width, len(values)) < 0 {
			values, start = values[first:last], first
		}
		to.Offsets = c.uploadBuffer(offsets, func(chunk []byte) { rebase(chunk, from.Width, start) })
		to.Values = c.uploadBuffer(values, nil)
	}
}

// uploadTrimmed uploads the rows of any column, and whatever they may refer to.
func (c *call) uploadTrimmed(from *batch.Column, rows int) batch.Column {
	host := reshape.NewHost(c.ctx, memory.DefaultAllocator, 1)
	defer host.Release()
	reshape.Validate(host, from, rows) // trimming could hide run ends that are out of order
	trimmed := reshape.Trim(host, from, rows)
	c.fail(host.Err())
	return reshape.Mapped(trimmed, func(b batch.Buffer) batch.Buffer { return c.uploadBuffer(batch.Bytes(b), nil) })
}

func (c *call) uploadBuffer(data []byte, edit func(chunk []byte)) *buffer {
	b := c.output(len(data))
	c.upload(b.address, data, edit)
	return b
}

func (g *gpu) Download(ctx context.Context, b *batch.Batch, allocator memory.Allocator) (*batch.Batch, error) {
	return produce(ctx, g, backend.Check(b, g), func(c *call) *batch.Batch {
		d := newDownloader(c, allocator, b.Rows)
		out := like(b, nil)
		c.each(len(b.Columns), func(i int) { d.column(&out.Columns[i], &b.Columns[i]) })
		if c.wait() {
			for _, step := range d.afterwards {
				step()
			}
		}
		return out
	})
}

type downloader struct {
	*call
	allocator  memory.Allocator
	rows       int
	afterwards []func() // the steps that need the first downloads to have arrived
}

func newDownloader(c *call, allocator memory.Allocator, rows int) *downloader {
	c.mostPinned = bulkPinned
	return &downloader{call: c, allocator: allocator, rows: rows}
}

func (d *downloader) column(to, from *batch.Column) {
	if !from.Shape.Flat() || d.rows == 0 {
		trimmed := reshape.Trim(machine{d.call}, from, d.rows)
		*to = reshape.Mapped(trimmed, func(b batch.Buffer) batch.Buffer { return d.bytes(addressOf(b, 0), b.Len()) })
		return
	}
	if hasValidity(from) {
		to.Validity = d.bits(from.Validity, from.Offset)
	}
	switch from.Shape {
	case layout.Bits:
		to.Values = d.bits(from.Values, from.Offset)
	case layout.Fixed:
		to.Values = d.bytes(addressOf(from.Values, from.Offset*from.Width), d.rows*from.Width)
	case layout.Variable:
		d.strings(to, from)
	}
}

func (d *downloader) newBuffer(size int) *memory.Buffer {
	b := batch.NewBuffer(d.allocator, size)
	d.results = append(d.results, b)
	return b
}

func (d *downloader) bytes(from driver.DevicePtr, size int) *memory.Buffer {
	b := d.newBuffer(size)
	d.download(b.Bytes(), from)
	return b
}

func (d *downloader) bits(bitmap batch.Buffer, offset int) *memory.Buffer {
	b := d.newBuffer(bitmapSize(d.rows))
	uncut := make([]byte, bitmapSize(offset%8+d.rows))
	d.download(uncut, addressOf(bitmap, offset/8))
	d.afterwards = append(d.afterwards, func() { cutBits(b.Bytes(), uncut, offset%8, d.rows) })
	return b
}

func (d *downloader) strings(to, from *batch.Column) {
	to.Offsets = d.bytes(addressOf(from.Offsets, from.Offset*from.Width), (d.rows+1)*from.Width)
	d.afterwards = append(d.afterwards, func() {
		offsets := batch.Bytes(to.Offsets)
		if row := reshape.FirstBadRow(offsets, from.Width, mem.Len(from.Values)); row >= 0 {
			d.fail(reshape.OffsetsError(from, row))
			return
		}
		first, last := reshape.OffsetAt(to, 0), reshape.OffsetAt(to, d.rows)
		to.Values = d.bytes(addressOf(from.Values, int(first)), int(last-first))
		rebase(offsets, from.Width, first)
	})
}

func bitmapSize(bits int) int { return ceilDiv(bits, 8) }

// cutBits fills to with count bits of from, and zeros after them.
func cutBits(to, from []byte, offset, count int) {
	to[len(to)-1] = 0
	bitutil.CopyBitmap(from, offset, count, to, 0)
}

const idSize = 4

func (g *gpu) DownloadIDs(ctx context.Context, ids *batch.IDs, allocator memory.Allocator) (*batch.IDs, error) {
	movable := *ids // the ids themselves may be for more partitions than rows can be moved into
	movable.Partitions, movable.Slots, movable.Tuples = 1, nil, nil
	refusal := reshape.CheckIDs(&movable, &batch.Batch{Rows: max(ids.Rows, 0), Device: g})
	return produce(ctx, g, refusal, func(c *call) *batch.IDs {
		buffer := newDownloader(c, allocator, 0).bytes(addressOf(ids.Buffer, 0), ids.Rows*idSize)
		return &batch.IDs{Rows: ids.Rows, Partitions: ids.Partitions, Buffer: buffer, Plan: ids.Plan, Slots: ids.Slots, Tuples: ids.Tuples}
	})
}

func (g *gpu) Copy(ctx context.Context, b *batch.Batch) (*batch.Batch, error) {
	return produce(ctx, g, backend.Check(b, g), func(c *call) *batch.Batch {
		out := like(b, g)
		for i := range b.Columns {
			out.Columns[i] = reshape.Mapped(b.Columns[i], func(from batch.Buffer) batch.Buffer { return c.copyBuffer(from) })
		}
		return out
	})
}

func (c *call) copyBuffer(from batch.Buffer) *buffer {
	to, size := c.output(from.Len()), from.Len()
	if b, ours := from.(*buffer); ours && b.pooled {
		size = mem.Padded(size)
	} else {
		c.zero(to.address.Add(size), mem.Padded(size)-size)
	}
	c.enqueue(func(s driver.Stream) error { return c.device.Copy(s, to.address, addressOf(from, 0), size) })
	return to
}

// rebase makes offsets count from start.
func rebase(data []byte, width int, start int64) {
	switch {
	case start == 0:
	case width == 4:
		subtract(mem.View[int32](data), int32(start))
	default:
		subtract(mem.View[int64](data), start)
	}
}

func subtract[T int32 | int64](values []T, amount T) {
	for i := range values {
		values[i] -= amount
	}
}
