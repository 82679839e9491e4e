package gpu

import (
	"math"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/kernels"
)

// A payload is a batch taken apart into strands, with the buffers that they move into.
type payload struct {
	out     *batch.Batch
	strands []kernels.Strand
	columns []*batch.Column // the input column of each strand

	// By plane. Plane 0 counts rows, so its entries are unused.
	tallies []kernels.Tally
	strings []*buffer // the output bytes, which may have room to spare until trim

	hasBitmaps bool
	mostBytes  int // in any string column
}

func (c *call) newPayload(b *batch.Batch) *payload {
	p := &payload{out: like(b, c.Backend), tallies: make([]kernels.Tally, 1), strings: make([]*buffer, 1)}
	room := c.stringRoom(b)
	for i := range b.Columns {
		to, from := &p.out.Columns[i], &b.Columns[i]
		if hasValidity(from) {
			to.Validity = p.addBits(c, from, from.Validity)
		}
		switch from.Shape {
		case batch.Bits:
			to.Values = p.addBits(c, from, from.Values)
		case batch.Fixed:
			to.Values = p.addFixed(c, from)
		case batch.Variable:
			to.Offsets, to.Values = p.addStrings(c, from, room[i])
		}
	}
	return p
}

func (p *payload) add(column *batch.Column, strand kernels.Strand, values *buffer) {
	strand.Values = kernels.Out[uint8](values.address)
	p.strands, p.columns = append(p.strands, strand), append(p.columns, column)
}

func (p *payload) addBits(c *call, column *batch.Column, bitmap batch.Buffer) *buffer {
	out := c.output(bitmapSize(p.out.Rows))
	p.add(column, kernels.Strand{Shape: kernels.ShapeBits, From: bitsOf(bitmap, column.Offset)}, out)
	p.hasBitmaps = true
	return out
}

func (p *payload) addFixed(c *call, column *batch.Column) *buffer {
	out := c.output(p.out.Rows * column.Width)
	if column.Width > 0 {
		p.add(column, kernels.Strand{Shape: kernels.ShapeFixed, From: c.valuesOf(column, p.out.Rows)}, out)
	}
	return out
}

func (p *payload) addStrings(c *call, column *batch.Column, room int) (offsets, values *buffer) {
	offsets, values = c.output((p.out.Rows+1)*column.Width), c.output(room)
	from := c.valuesOf(column, p.out.Rows)
	p.add(column, kernels.Strand{
		Shape:   kernels.ShapeStrings,
		From:    from,
		Offsets: kernels.Out[uint8](offsets.address),
		Plane:   uint32(p.planes()),
	}, values)
	p.tallies = append(p.tallies, kernels.Tally{IsLong: from.Size > math.MaxUint32})
	p.strings = append(p.strings, values)
	p.mostBytes = max(p.mostBytes, room)
	return offsets, values
}

func (p *payload) planes() int { return len(p.tallies) }

func (p *payload) needsPreparing() bool { return p.hasBitmaps || p.planes() > 1 }

// mayBeLong reports whether scatter could leave a column to copy_long.
func (p *payload) mayBeLong() bool {
	for _, tally := range p.tallies {
		if tally.IsLong {
			return true
		}
	}
	return p.mostBytes > kernels.LongTileBytes
}

// trim cuts the string outputs down to the bytes that the kernels have tallied.
func (p *payload) trim() {
	for plane := 1; plane < p.planes(); plane++ {
		p.strings[plane].size = int(p.tallies[plane].Bytes)
	}
}

// maxSpareRoom is the size of string buffer up to which over-allocating is cheaper than asking the device.
const maxSpareRoom = 1 << 20

// stringRoom returns, for each string column, a size that its rows' bytes cannot exceed if its offsets are sound.
// That is the size of its buffer, unless it is a small slice of a large one: then it is worth a wait to read its first
// and last offsets.
func (c *call) stringRoom(b *batch.Batch) []int {
	room := make([]int, len(b.Columns))
	ends := map[int]offsets{}
	for i := range b.Columns {
		column := &b.Columns[i]
		if column.Shape != batch.Variable {
			continue
		}
		room[i] = batch.Len(column.Values)
		if width := column.Width; room[i] > maxSpareRoom && b.Rows+1 < column.Offsets.Len()/width/2 {
			ends[i] = offsets{make([]byte, 2*width), width}
			c.download(ends[i].data[:width], addressOf(column.Offsets, column.Offset*width))
			c.download(ends[i].data[width:], addressOf(column.Offsets, (column.Offset+b.Rows)*width))
		}
	}
	if len(ends) > 0 && c.wait() {
		for i, pair := range ends {
			if pair.firstBadRow(room[i]) < 0 {
				room[i] = int(pair.at(1) - pair.at(0))
			} else {
				room[i] = 0 // the kernels will find which row is bad, and write no string
			}
		}
	}
	return room
}
