package gpu

import (
	"math"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A payload is a batch taken apart into strands. Whoever moves it gives them their outputs.
type payload struct {
	*batch.Batch
	strands []launch.Strand
	sources []strandSource // by strand
	tallies []launch.Tally // by plane. Only those of strings are used

	hasBitmaps bool
	mostBytes  int // in any string column
}

type strandSource struct {
	column     int
	isValidity bool
	room       int // the most bytes that its values can take
}

// newPayload takes a batch of flat columns that has rows. To be packed, a column's nulls are counted, and a bitmap that is
// known to have none is left out.
func (c *call) newPayload(b *batch.Batch, packed bool) *payload {
	p := &payload{Batch: b, tallies: make([]launch.Tally, 1)}
	room := c.stringRoom(b)
	for i := range b.Columns {
		column := &b.Columns[i]
		if hasValidity(column) && (!packed || column.Nulls != 0) {
			strand := launch.Strand{Shape: launch.ShapeBits, From: bitsOf(column.Validity, column.Offset)}
			if packed {
				strand.Plane = p.addPlane(launch.Tally{})
			}
			p.add(strand, strandSource{i, true, bitmapSize(b.Rows)})
		}
		switch from := c.valuesOf(column, b.Rows); {
		case column.Shape == layout.Bits:
			p.add(launch.Strand{Shape: launch.ShapeBits, From: from}, strandSource{i, false, bitmapSize(b.Rows)})
		case column.Shape == layout.Fixed && column.Width > 0:
			p.add(launch.Strand{Shape: launch.ShapeFixed, From: from}, strandSource{i, false, b.Rows * column.Width})
		case column.Shape == layout.Variable:
			plane := p.addPlane(launch.Tally{IsLong: from.Size > math.MaxUint32})
			p.add(launch.Strand{Shape: launch.ShapeStrings, From: from, Plane: plane}, strandSource{i, false, room[i]})
			p.mostBytes = max(p.mostBytes, room[i])
		}
	}
	return p
}

func (p *payload) add(strand launch.Strand, source strandSource) {
	p.strands, p.sources = append(p.strands, strand), append(p.sources, source)
	p.hasBitmaps = p.hasBitmaps || strand.Shape == launch.ShapeBits
}

func (p *payload) addPlane(tally launch.Tally) uint32 {
	p.tallies = append(p.tallies, tally)
	return uint32(p.planes() - 1)
}

func (p *payload) planes() int { return len(p.tallies) }

// outputs returns a batch with a buffer for each strand, and a function that cuts its strings down to the bytes that the
// kernels have tallied.
func (p *payload) outputs(c *call) (out *batch.Batch, trim func()) {
	out, strings := like(p.Batch, c.gpu), make([]*buffer, p.planes())
	for i := range out.Columns {
		if column := &out.Columns[i]; column.Shape == layout.Fixed && column.Width == 0 {
			column.Values = c.output(0)
		}
	}
	for s, source := range p.sources {
		strand, column := &p.strands[s], &out.Columns[source.column]
		values := c.output(source.room)
		strand.Values = launch.Out[uint8](values.address)
		if source.isValidity {
			column.Validity = values
			continue
		}
		column.Values = values
		if column.Shape == layout.Variable {
			strings[strand.Plane] = values
			column.Offsets = c.output((p.Rows + 1) * column.Width)
			strand.Offsets = launch.Out[uint8](addressOf(column.Offsets, 0))
		}
	}
	return out, func() {
		for plane := 1; plane < p.planes(); plane++ {
			strings[plane].size = int(p.tallies[plane].Bytes)
		}
	}
}

// mayBeLong reports whether scatter could leave a column to copy_long.
func (p *payload) mayBeLong() bool {
	return p.mostBytes > launch.LongTileBytes || slices.ContainsFunc(p.tallies, func(t launch.Tally) bool { return t.IsLong })
}

// maxSpareRoom is the size of string buffer up to which over-allocating is cheaper than asking the device.
const maxSpareRoom = 1 << 20

// stringRoom returns, for each string column, a size that its rows' bytes cannot exceed if its offsets are sound.
// That is the size of its buffer, unless it is a small slice of a large one: then it is worth a wait to read its first
// and last offsets.
func (c *call) stringRoom(b *batch.Batch) []int {
	room := make([]int, len(b.Columns))
	ends := map[int][]byte{}
	for i := range b.Columns {
		column := &b.Columns[i]
		if column.Shape != layout.Variable {
			continue
		}
		room[i] = mem.Len(column.Values)
		if width := column.Width; room[i] > maxSpareRoom && b.Rows+1 < column.Offsets.Len()/width/2 {
			ends[i] = make([]byte, 2*width)
			c.download(ends[i][:width], addressOf(column.Offsets, column.Offset*width))
			c.download(ends[i][width:], addressOf(column.Offsets, (column.Offset+b.Rows)*width))
		}
	}
	if len(ends) > 0 && c.wait() {
		for i, pair := range ends {
			if width := b.Columns[i].Width; reshape.FirstBadRow(pair, width, room[i]) < 0 {
				room[i] = int(layout.OffsetAt(pair, width, 1) - layout.OffsetAt(pair, width, 0))
			} else {
				room[i] = 0 // the kernels will find which row is bad, and write no string
			}
		}
	}
	return room
}
