package reshape

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/wire"
)

// Describe is for a batch in which every offset is 0 and every null count exact. It returns the header, the
// buffers that make up the body once each is padded, and the body's size.
func Describe(b *batch.Batch) (header []byte, buffers []batch.Buffer, size int) {
	e := wire.Preamble(b.Schema, b.Metadata)
	var describe func(c *batch.Column)
	describe = func(c *batch.Column) {
		sizes := make([]int, 0, 4)
		for _, buffer := range append([]batch.Buffer{c.Validity, c.Offsets, c.Values}, c.Data...) {
			if sizes = append(sizes, mem.Len(buffer)); mem.Len(buffer) > 0 {
				buffers, size = append(buffers, buffer), size+mem.Padded(buffer.Len())
			}
		}
		e.Column(c.Nulls, sizes)
		for k := range c.Children {
			e.Number(c.Children[k].Len)
			describe(&c.Children[k].Column)
		}
	}
	e.Number(b.Rows)
	for i := range b.Columns {
		describe(&b.Columns[i])
	}
	return e.Sealed(), buffers, size
}

// Open returns a batch whose buffers are slices of the body, and which has passed [batch.Batch.Check]. Nothing has looked
// at the body's contents yet: the engine's Unpack does that too. Release the batch as well as p.
func Open(p *batch.Packed) (*batch.Batch, error) { return new(Opener).Open(p) }

// An Opener opens many packed batches, and decodes a schema only if it differs from the one before.
type Opener struct {
	encoded  []byte
	schema   *arrow.Schema
	metadata arrow.Metadata
}

// Open is the function [Open]. The header must not change while o is in use.
func (o *Opener) Open(p *batch.Packed) (*batch.Batch, error) {
	d, err := wire.Open(p.Header)
	if err != nil {
		return nil, err
	}
	switch {
	case p.Body != nil && !mem.LivesOn(p.Body, p.Device != nil):
		return nil, fmt.Errorf("%w: the body is not where the packed batch says", batch.ErrDevice)
	case p.Device != nil && batch.Address(p.Body)%16 != 0:
		return nil, fmt.Errorf("%w: on a device, the body must be aligned to 16 bytes", batch.ErrPacked)
	}
	if all := d.Rest; o.encoded != nil && bytes.HasPrefix(all, o.encoded) {
		d.Rest = all[len(o.encoded):]
	} else if *o = (Opener{schema: d.Schema(), metadata: d.Metadata()}); d.Err == nil {
		o.encoded = all[:len(all)-len(d.Rest)]
	}
	b := &batch.Batch{Schema: o.schema, Metadata: o.metadata, Rows: d.Number(), Device: p.Device}
	b.Columns = make([]batch.Column, 0, b.Schema.NumFields())
	at := 0
	for i := 0; d.Err == nil && i < b.Schema.NumFields(); i++ {
		c, err := batch.NewColumn(b.Schema.Field(i))
		if d.Err = err; err == nil {
			fill(p, &c, d, &at)
		}
		b.Columns = append(b.Columns, c)
	}
	switch {
	case d.Err != nil:
	case len(d.Rest) > 0:
		d.Fail("the header has bytes to spare")
	case at != mem.Len(p.Body):
		d.Fail("the body has %d bytes, but the header describes %d", mem.Len(p.Body), at)
	default:
		d.Err = b.Check()
	}
	if d.Err != nil {
		b.Release()
		return nil, fmt.Errorf("%w: %w", batch.ErrPacked, d.Err)
	}
	return b, nil
}

// fill gives a new column the buffers that lie in the body from *at on.
func fill(p *batch.Packed, c *batch.Column, d *wire.Decoder, at *int) {
	next := func() batch.Buffer {
		switch size := d.Number(); {
		case size > mem.Len(p.Body)-*at:
			d.Fail("the body has %d bytes, but the header describes more", mem.Len(p.Body))
		case size > 0:
			*at += mem.Padded(size)
			return mem.Slice(p.Body, *at-mem.Padded(size), size)
		}
		return nil
	}
	c.Nulls = d.Number()
	c.Data = make([]batch.Buffer, d.Count())
	c.Validity, c.Offsets, c.Values = next(), next(), next()
	for i := range c.Data {
		c.Data[i] = next()
	}
	if c.Shape != layout.Viewed && len(c.Data) > 0 || !c.Shape.Nullable() && c.Validity != nil {
		d.Fail("column %q has a buffer that its type lacks", c.Name)
	}
	for k := range c.Children {
		c.Children[k].Len = d.Number()
		fill(p, &c.Children[k].Column, d, at)
	}
}
