package reshape

import (
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/wire"
)

// CheckParts reports an error unless the offsets of parts mark spans of its rows.
func CheckParts(parts *batch.Parts) error {
	offsets, rows := parts.Offsets, parts.Batch.Rows
	if rows < 0 || rows > layout.MaxRows {
		return parts.Batch.Check()
	}
	if len(offsets) == 0 || offsets[0] < 0 || int(offsets[len(offsets)-1]) > rows || !slices.IsSorted(offsets) {
		return fmt.Errorf("%w: the offsets of the parts are missing, fall, or lie outside their %d rows", batch.ErrMalformed, rows)
	}
	return nil
}

// PackParts copies the rows of each of some parts that have passed [CheckParts], and only what they use, into a body of
// its own. It returns nil if the machine has failed.
func PackParts(m Machine, parts *batch.Parts) *batch.PackedParts {
	b, first := parts.Batch, int(parts.Offsets[0])
	bounds := make([]int, 1, min(parts.Len(), b.Rows+1)+1)
	for i := range parts.Len() {
		if parts.Rows(i) > 0 {
			bounds = append(bounds, int(parts.Offsets[i+1])-first)
		}
	}
	if len(bounds) < len(parts.Offsets) {
		bounds = append(bounds, last(bounds)) // for all the empty ones
	}

	g := gatherer{vectors: vectors{m}, alias: true, apart: true}
	columns, divisions := make([]batch.Column, len(b.Columns)), make([]wire.Division, len(b.Columns))
	m.Each(len(columns), func(k int) {
		c := g.gather(&b.Columns[k], spansOf([]*batch.Column{&b.Columns[k]}, bounds, []int{first}))
		columns[k], divisions[k] = c.Column, c.parts
	})
	if !g.ok() {
		return nil
	}

	p := packer{Machine: m, at: make([]int, len(bounds)-1)}
	p.each(columns, divisions, p.measure)
	packing := wire.Packing{Rows: bounds, Columns: divisions, Bodies: boundsOf(len(p.at), func(i int) int { return p.at[i] })}
	copy(p.at, packing.Bodies)
	p.bodies, p.stretches = m.Output(last(packing.Bodies)), make([]Stretch, 0, len(p.at))
	m.Fence()
	p.each(columns, divisions, p.copy)
	if !g.ok() {
		return nil
	}
	p.bodies.Retain()
	index := wire.NewIndex(b.Schema, b.Metadata, slices.Clone(parts.Offsets), packing)
	return &batch.PackedParts{Bodies: p.bodies, Device: b.Device, Plan: parts.Plan, Slots: parts.Slots, Tuples: parts.Tuples, Index: index}
}

// A packer deals gathered columns out to the bodies of their parts.
type packer struct {
	Machine
	bodies    batch.Buffer
	at        []int // by body, where the next buffer goes
	stretches []Stretch
}

// A visitor is given a column, and the step from the part that one body has of it to that of the next: 0 or 1.
type visitor func(c *batch.Column, d *wire.Division, step int)

// each visits columns and their descendants in the order of a body.
func (p *packer) each(columns []batch.Column, divisions []wire.Division, visit visitor) {
	var walk visitor
	walk = func(c *batch.Column, d *wire.Division, step int) {
		if d.Shared {
			step = 0
		}
		visit(c, d, step)
		for k := range c.Children {
			walk(&c.Children[k].Column, &d.Children[k], step)
		}
	}
	for k := range columns {
		walk(&columns[k], &divisions[k], 1)
	}
}

func (p *packer) measure(_ *batch.Column, d *wire.Division, step int) {
	for i := range p.at {
		for _, size := range d.Sizes(i * step) {
			p.at[i] += mem.Padded(size)
		}
	}
}

func (p *packer) copy(c *batch.Column, d *wire.Division, step int) {
	const validity, offsets, values, data = 0, 1, 2, 3
	for field, buffer := range ownBuffers(c) {
		if mem.Len(buffer) == 0 {
			continue
		}
		p.stretches = p.stretches[:0]
		for i, at := range p.at {
			part := i * step
			size, first, rows := d.Sizes(part)[field], d.Rows[part], d.Rows[part+1]-d.Rows[part]
			s := Stretch{From: Ints{Buffer: buffer, Len: size, Width: 1}, To: at, Pads: true}
			switch {
			case size == 0:
				continue
			case field == validity, c.Shape == layout.Bits:
				s.From, s.To = Ints{Buffer: buffer, At: first, Len: rows}, 8*at
			case field == offsets && d.Items != nil:
				s.From = Ints{Buffer: buffer, At: first, Len: size / c.Width, Base: -d.Items[part], Width: c.Width}
				s.To /= c.Width
			case field == data, field == values && c.Shape == layout.Variable:
				s.From.At = d.Items[part] - d.Items[0]
			default:
				s.From.At = first * (size / rows)
			}
			p.stretches = append(p.stretches, s)
			p.at[i] += mem.Padded(size)
		}
		p.Splice(p.bodies, p.stretches...)
	}
}

// Describe returns the packed header of a batch, the buffers that make up its body once each is padded, and the body's
// size. Every column must start at offset 0, and have an exact null count.
func Describe(b *batch.Batch) (header []byte, buffers []batch.Buffer, size int) {
	e := wire.Preamble(b.Schema, b.Metadata)
	var describe func(c *batch.Column)
	describe = func(c *batch.Column) {
		sizes := make([]int, 0, 4)
		for _, buffer := range ownBuffers(c) {
			sizes = append(sizes, mem.Len(buffer))
			if mem.Len(buffer) > 0 {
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
