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

// Open returns a batch whose buffers are slices of p's body, and which has passed [batch.Batch.Check]. It does not look
// at the body's contents: [Verified] does. Release the batch as well as p.
func Open(p *batch.Packed) (*batch.Batch, error) { return new(Opener).Open(p) }

// An Opener opens many packed batches, and decodes a schema only if it differs from the one before.
type Opener struct {
	encoded  []byte // the schema and the metadata, as the last header had them
	schema   *arrow.Schema
	metadata arrow.Metadata
}

// OpenerFor returns an opener that knows a schema already, and gives it to batches that were packed with it.
func OpenerFor(schema *arrow.Schema) Opener {
	return Opener{encoded: wire.Preamble(schema, arrow.Metadata{})[len(wire.Magic)+1:], schema: schema} // after the version's one byte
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
	o.readSchema(d)
	b := &batch.Batch{Schema: o.schema, Metadata: o.metadata, Rows: d.Number(), Device: p.Device}
	b.Columns = make([]batch.Column, 0, b.Schema.NumFields())
	body := bodyCutter{header: d, body: p.Body}
	for i := 0; d.Err == nil && i < b.Schema.NumFields(); i++ {
		c, err := batch.NewColumn(b.Schema.Field(i))
		d.Err = err
		if err == nil {
			body.fill(&c)
		}
		b.Columns = append(b.Columns, c)
	}
	switch {
	case d.Err != nil:
	case len(d.Rest) > 0:
		d.Fail("the header has bytes to spare")
	case body.at != mem.Len(p.Body):
		d.Fail("the body has %d bytes, but the header describes %d", mem.Len(p.Body), body.at)
	default:
		d.Err = b.Check()
	}
	if d.Err != nil {
		b.Release()
		return nil, fmt.Errorf("%w: %w", batch.ErrPacked, d.Err)
	}
	return b, nil
}

func (o *Opener) readSchema(d *wire.Decoder) {
	all := d.Rest
	if o.encoded != nil && bytes.HasPrefix(all, o.encoded) {
		d.Rest = all[len(o.encoded):]
		return
	}
	*o = Opener{schema: d.Schema(), metadata: d.Metadata()}
	if d.Err == nil {
		o.encoded = all[:len(all)-len(d.Rest)]
	}
}

// A bodyCutter slices a body into the buffers that its header describes.
type bodyCutter struct {
	header *wire.Decoder
	body   batch.Buffer
	at     int // where the next buffer starts
}

// fill gives a new column its buffers.
func (b *bodyCutter) fill(c *batch.Column) {
	c.Nulls = b.header.Number()
	c.Data = make([]batch.Buffer, b.header.Count())
	c.Validity, c.Offsets, c.Values = b.next(), b.next(), b.next()
	for i := range c.Data {
		c.Data[i] = b.next()
	}
	if c.Shape != layout.Viewed && len(c.Data) > 0 || !c.Shape.Nullable() && c.Validity != nil {
		b.header.Fail("column %q has a buffer that its type lacks", c.Name)
	}
	for k := range c.Children {
		c.Children[k].Len = b.header.Number()
		b.fill(&c.Children[k].Column)
	}
}

func (b *bodyCutter) next() batch.Buffer {
	switch start, size := b.at, b.header.Number(); {
	case size > mem.Len(b.body)-start:
		b.header.Fail("the body has %d bytes, but the header describes more", mem.Len(b.body))
	case size > 0:
		b.at += mem.Padded(size)
		return mem.Slice(b.body, start, size)
	}
	return nil
}
