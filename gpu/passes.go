package gpu

import (
	"math/bits"
	"unsafe"

	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
)

// tilesOf returns a pass that only cuts rows into tiles.
func tilesOf(rows int) launch.Pass {
	return launch.Pass{Rows: uint32(rows), Tiles: uint32(ceilDiv(rows, launch.TileRows))}
}

// cutIntoDigits returns the fewest passes that sort ids, lowest digit first, with digits of about equal width.
func cutIntoDigits(rows, partitions int) []launch.Pass {
	greatest := uint32(partitions - 1)
	idBits := bits.Len32(greatest)
	passes := make([]launch.Pass, max(1, ceilDiv(idBits, launch.MaxDigitBits)))
	shift := 0
	for i := range passes {
		width := ceilDiv(idBits-shift, len(passes)-i)
		passes[i] = tilesOf(rows)
		passes[i].Shift, passes[i].Bits, passes[i].Radix = uint32(shift), uint32(width), min(1<<width, greatest>>shift+1)
		shift += width
	}
	return passes
}

// planPasses is cutIntoDigits with the memory that the passes share, for the given number of planes.
func (c *call) planPasses(rows, partitions, planes int) []launch.Pass {
	passes := cutIntoDigits(rows, partitions)
	tiles, radix := int(passes[0].Tiles), int(passes[0].Radix) // no later digit is wider
	digits, rowCounts := scratchOf[uint16](c, tiles*launch.TileRows), scratchOf[uint32](c, tiles*radix)
	counts, totals := scratchOf[uint64](c, (planes-1)*tiles*radix), scratchOf[uint64](c, planes*radix)
	for i := range passes {
		p := &passes[i]
		p.Digits, p.RowCounts, p.Counts, p.Totals = digits, rowCounts, counts, totals
	}
	return passes
}

// scan queues the summing of planes [from, to) of a pass's counts.
func (c *call) scan(pass launch.Pass, from, to int) {
	digits := min(1<<bits.Len32(pass.Radix-1), launch.ScanDigits)
	threads := ceilDiv(int(pass.Tiles), launch.ScanItems) * digits
	config := grid(to-from, min(ceilDiv(threads, warpLanes)*warpLanes, launch.ScanMaxThreads))
	config.Grid.Y = ceilDiv(int(pass.Radix), digits)
	scan.launch(c, config, &launch.ScanArgs{Pass: pass, FirstPlane: uint32(from), Digits: uint32(digits)})
}

func (c *call) scatter(args *launch.MoveArgs) {
	config := tileGrid(args.Pass)
	config.DynamicShared = launch.ScatterShared
	if args.Bodies.Starts != 0 {
		scatterPacked.launch(c, config, args)
	} else {
		scatter.launch(c, config, args)
	}
}

// moveArgs returns the arguments for moving strands [from, to) of a manifest that has been sent.
func (m *manifest) moveArgs(pass launch.Pass, from, to int) launch.MoveArgs {
	return launch.MoveArgs{
		Pass:        pass,
		Strands:     launch.In[launch.Strand](m.at.strands.Add(from * int(unsafe.Sizeof(launch.Strand{})))),
		StrandCount: uint32(to - from),
		Tallies:     launch.Out[launch.Tally](m.at.tallies),
		Fault:       launch.Out[uint64](m.at.fault),
	}
}

// pairs are the ids and row numbers that stand in for the payload until the last pass. Each pass reads one side and
// writes the other. With one pass, every address is 0.
type pairs struct{ ids, rows [2]driver.DevicePtr }

func (c *call) newPairs(rows, passes int) (p pairs) {
	if passes > 1 {
		p.ids = [2]driver.DevicePtr{c.scratch(rows * idSize), c.scratch(rows * idSize)}
		p.rows[1] = c.scratch(rows * idSize)
	}
	if passes > 2 {
		p.rows[0] = c.scratch(rows * idSize)
	}
	return p
}

// idsBefore returns the ids in the order in which a pass finds the rows.
func (p *pairs) idsBefore(pass int) driver.DevicePtr { return p.ids[pass%2] }

// orderBefore returns that order itself.
func (p *pairs) orderBefore(pass int) launch.In[uint32] {
	if pass == 0 {
		return 0
	}
	return launch.In[uint32](p.rows[pass%2])
}

func (p *pairs) idStrand(pass int) launch.Strand {
	return launch.Strand{
		Shape:  launch.ShapeFixed,
		From:   launch.Array{Values: launch.In[uint8](p.idsBefore(pass)), Width: idSize},
		Values: launch.Out[uint8](p.idsBefore(pass + 1)),
	}
}

func (p *pairs) rowStrand(pass int) launch.Strand {
	return launch.Strand{
		Shape:  launch.ShapeRowNumbers,
		Order:  p.orderBefore(pass),
		Values: launch.Out[uint8](p.orderBefore(pass + 1)),
	}
}
