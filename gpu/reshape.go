package gpu

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/reshape"
)

func (g *gpu) Reshape(ctx context.Context, inputs []*batch.Batch, work func(reshape.Machine) backend.Releaser) error {
	for _, b := range inputs {
		if err := g.checkResident(b); err != nil {
			return err
		}
	}
	return g.do(ctx, func(c *call) {
		if result := work(machine{c}); c.err == nil && result != nil {
			c.results = append(c.results, result)
		}
	})
}

// anyLayout has move, which takes only flat columns, partition a batch of any. It returns nil if the call has failed.
func (c *call) anyLayout(b *batch.Batch, move func(flat *batch.Batch) *batch.Parts) *batch.Parts {
	if reshape.IsFlat(b) {
		return move(b)
	}
	flat := reshape.Flatten(machine{c}, b)
	if !c.ok() {
		return nil
	}
	parts := move(flat.Batch)
	c.demote()
	if !c.ok() {
		return nil
	}
	parts.Batch = flat.Rebuild(parts.Batch)
	if parts.Batch != nil {
		c.results = append(c.results, parts.Batch)
	}
	return parts
}

// uploadNested uploads the rows of a column that is not flat, and whatever they may refer to.
func (c *call) uploadNested(from *batch.Column, rows int) batch.Column {
	host := reshape.NewHost(c.ctx, memory.DefaultAllocator, 1)
	defer host.Release()
	reshape.Validate(host, from, rows) // trimming could hide run ends that are out of order
	trimmed := reshape.Trim(host, from, rows)
	c.fail(host.Err())
	return reshape.Mapped(trimmed, func(b batch.Buffer) batch.Buffer { return c.uploadBuffer(batch.Bytes(b), nil) })
}

// nested is the inverse of [call.uploadNested].
func (d *downloader) nested(from *batch.Column) batch.Column {
	trimmed := reshape.Trim(machine{d.call}, from, d.rows)
	return reshape.Mapped(trimmed, func(b batch.Buffer) batch.Buffer { return d.bytes(addressOf(b, 0), b.Len()) })
}
