package gpu

import (
	"context"
	"math"
	"math/bits"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A machine is a call as a [reshape.Machine]. The operations that are not chores are a launch or two each, but for Rank.
type machine struct{ *call }

func (g *gpu) Reshape(ctx context.Context, work func(reshape.Machine) backend.Releaser) error {
	return g.do(ctx, func(c *call) { c.keep(work(machine{c})) })
}

func (m machine) Fail(err error)      { m.fail(err) }
func (m machine) Err() error          { return m.err }
func (m machine) Hold(b batch.Buffer) { m.borrowed = append(m.borrowed, b) }

func (m machine) Scratch(size int) batch.Buffer { return m.take(m.source, size, &m.borrowed) }

func (m machine) Output(size int) batch.Buffer {
	b := m.Scratch(size)
	// Only a result's reader looks at its padding, so nothing need wait for this.
	m.addChore(launch.Stretch{To: launch.Out[uint8](addressOf(b, size)), Pads: true})
	return b
}

func (m machine) Upload(data []byte) batch.Buffer {
	b := m.Scratch(len(data))
	m.upload(addressOf(b, 0), data, nil)
	return b
}

func (m machine) Download(b batch.Buffer, offset, size int) []byte {
	data := make([]byte, size)
	m.download(data, addressOf(b, offset))
	if !m.wait() {
		return nil
	}
	return data
}

func (m machine) Each(n int, work func(i int)) { m.each(n, work) }

func (m machine) ints(v reshape.Ints) launch.Ints {
	if v.Buffer != nil && v.Width > 0 {
		m.requireAligned("", v.Buffer, v.Width)
	}
	out := launch.Ints{
		Data: launch.Out[uint8](addressOf(v.Buffer, 0)), At: uint64(v.At), Len: uint64(v.Len), Times: max(v.Times, 1),
		Base: int64(v.Base), Step: int64(v.Step), Width: uint32(v.Width), IsUnsigned: v.Unsigned,
	}
	if v.Stairs != nil {
		stairs := make([]launch.Stair, len(v.Stairs.Ends))
		for i, end := range v.Stairs.Ends {
			stairs[i] = launch.Stair{End: uint64(end), Amount: int64(v.Stairs.Amounts[i])}
		}
		out.Stairs, out.StairCount = uploaded(m.call, stairs), uint32(len(stairs))
	}
	return out
}

// compute completes the arguments with the operands that every operation has.
func (m machine) compute(args *launch.ComputeArgs, count int, dst, b reshape.Ints) {
	if count > 0 {
		args.Count, args.Dst, args.B, args.Guard = uint64(count), m.ints(dst), m.ints(b), m.guard()
		compute.launch(m.call, m.strideGrid(count), args)
	}
}

func (m machine) Compute(op reshape.Op, dst, a, b reshape.Ints) {
	m.compute(&launch.ComputeArgs{Op: launch.Op(op), A: m.ints(a)}, dst.Len, dst, b)
}

// segmented returns arguments in which the elements from bounds[i] up to bounds[i+1] have the operand a[i].
func (m machine) segmented(op launch.Op, a []reshape.Ints, bounds []int) *launch.ComputeArgs {
	if len(a) == 1 {
		return &launch.ComputeArgs{Op: op, A: m.ints(a[0])}
	}
	segments := make([]launch.Segment, len(a))
	for i := range a {
		segments[i] = launch.Segment{Operand: m.ints(a[i]), End: uint64(bounds[i+1])}
	}
	return &launch.ComputeArgs{Op: op, Segments: uploaded(m.call, segments), SegmentCount: uint32(len(a))}
}

func (m machine) ComputeEach(op reshape.Op, dst reshape.Ints, a []reshape.Ints, bounds []int, b reshape.Ints) {
	m.compute(m.segmented(launch.Op(op), a, bounds), dst.Len, dst, b)
}

func (m machine) Place(dst, values, positions reshape.Ints) {
	m.compute(&launch.ComputeArgs{Op: launch.OpPlace, A: m.ints(values)}, positions.Len, dst, positions)
}

func (m machine) Select(dst reshape.Ints, a []reshape.Ints, bounds []int, s reshape.Selection, shifts reshape.Ints) {
	args := m.segmented(launch.OpSelect, a, bounds)
	args.Ends, args.Shifts = m.ints(s.Ends), m.ints(shifts)
	m.compute(args, dst.Len, dst, s.Starts)
}

func (m machine) CheckOrder(a, b, c, valid reshape.Ints, rows reshape.Selection, blame reshape.Blame) {
	checkOrder.launch(m.call, m.strideGrid(rows.Len), &launch.OrderArgs{
		A: m.ints(a), B: m.ints(b), C: m.ints(c), Valid: m.ints(valid),
		Starts: m.ints(rows.Starts), Ends: m.ints(rows.Ends), Count: uint64(rows.Len), Guard: m.newCheck(blame),
	})
}

func (m machine) Scan(dst, src reshape.Ints) {
	chunks := ceilDiv(src.Len, launch.SumChunk)
	config := grid(chunks, launch.StrideThreads)
	args := launch.SumArgs{Src: m.ints(src), Chunks: scratchOf[uint64](m.call, chunks)}
	sumChunks.launch(m.call, config, &args)
	m.scan(launch.Pass{Tiles: uint32(chunks), Radix: 1, Counts: args.Chunks, Totals: scratchOf[uint64](m.call, 1)}, 1, 2)
	args.Dst, args.Most = m.ints(dst), uint64(dst.Greatest())
	sumChunks.launch(m.call, config, &args)
}

func (m machine) Copy(dst batch.Buffer, sources []reshape.Ints, bounds []int, width int, elements reshape.Selection) {
	size := elements.Len * width
	if size == 0 {
		return
	}
	alignment := uint64(width) | 8 // the widest unit is 8 bytes
	segments := make([]launch.Segment, len(sources))
	for i, source := range sources {
		data := addressOf(source.Buffer, source.At*width)
		segments[i] = launch.Segment{Operand: launch.Ints{Data: launch.Out[uint8](data)}, End: uint64(bounds[i+1])}
		alignment |= uint64(data)
	}
	unit := 1 << bits.TrailingZeros64(alignment)
	if unit == 2 { // the kernel has no code for it
		unit = 1
	}
	threads := size / unit
	if !elements.IsEach() {
		threads = ceilDiv(threads, launch.SpanStretch)
	}
	args := launch.SpansArgs{
		Dst: launch.Out[uint8](addressOf(dst, 0)), Src: launch.In[uint8](segments[0].Operand.Data),
		Starts: m.ints(elements.Starts), Ends: m.ints(elements.Ends), Guard: m.guard(),
		Total: uint64(size / unit), Units: uint32(width / unit), UnitSize: uint32(unit), IsEach: elements.IsEach(),
	}
	if len(segments) > 1 {
		args.Sources, args.SourceCount = uploaded(m.call, segments), uint32(len(segments))
	}
	copySpans.launch(m.call, m.strideGrid(threads), &args)
}

func (m machine) viewsArgs(views reshape.Views, sizes reshape.Ints, guard launch.Guard) *launch.ViewsArgs {
	var buffers []launch.DataBuffer
	columns := make([]launch.ViewedColumn, len(views.Columns))
	for i, c := range views.Columns {
		m.requireAligned(c.Name, c.Values, 4)
		columns[i] = launch.ViewedColumn{
			Views:    launch.In[uint32](addressOf(c.Values, (c.Offset+views.Origins[i])*c.Width)),
			Validity: m.ints(reshape.Validity(c).Slice(views.Origins[i], 0)),
			End:      uint64(views.Bounds[i+1]), FirstBuffer: uint32(len(buffers)), BufferCount: uint32(len(c.Data)),
		}
		for _, data := range c.Data {
			size := min(mem.Len(data), math.MaxInt32) // a view's fields are signed
			buffers = append(buffers, launch.DataBuffer{Bytes: launch.In[uint8](addressOf(data, 0)), Size: uint64(size)})
		}
	}
	return &launch.ViewsArgs{
		Columns: uploaded(m.call, columns), ColumnCount: uint32(len(columns)), Buffers: uploaded(m.call, buffers),
		Rows: m.ints(views.Rows), Sizes: m.ints(sizes), Guard: guard,
	}
}

func (m machine) MeasureViews(sizes reshape.Ints, views reshape.Views, blame reshape.Blame) {
	measureViews.launch(m.call, m.strideGrid(views.Rows.Len), m.viewsArgs(views, sizes, m.newCheck(blame)))
}

func (m machine) CopyViews(dst, data batch.Buffer, views reshape.Views, ends, shifts reshape.Ints) {
	args := m.viewsArgs(views, ends, m.guard())
	args.Shifts, args.DstViews = m.ints(shifts), launch.Out[uint32](addressOf(dst, 0))
	args.DstData = launch.Out[uint8](addressOf(data, 0))
	copyViews.launch(m.call, m.strideGrid(4*views.Rows.Len), args)
}

// Rank takes memory and time by the number of values, whatever their limit: each of many small parts may number a vast
// dictionary for itself.
func (m machine) Rank(dst, values, valid reshape.Ints, limit int) reshape.Ints {
	const cheapFlags, flagsPerValue = 1 << 20, 8 // up to which a flag for each possible value costs less than sorting
	if limit > cheapFlags+flagsPerValue*values.Len && values.Len <= layout.MaxRows {
		return m.rankBySorting(dst, values, valid, limit)
	}
	flags := reshape.Temporary(m, limit+2, 1)
	m.zero(addressOf(flags.Buffer, 0), flags.Len)
	m.Place(flags, valid, values)
	ranks, distinct := reshape.Where(m, flags)
	m.Compute(reshape.Lookup, dst, ranks, values)
	return distinct
}

func (m machine) rankBySorting(dst, values, valid reshape.Ints, limit int) reshape.Ints {
	n := values.Len
	sorted, isNew := m.sorted(values, valid, limit), reshape.Temporary(m, n, 1)
	m.Compute(reshape.Equal, isNew.Slice(0, 1), sorted, reshape.Constant(0, 1))
	m.Compute(reshape.Equal, isNew.Slice(1, n-1), sorted, sorted.Slice(1, n-1))
	m.Compute(reshape.Sub, isNew, reshape.Constant(1, n), isNew)
	_, firsts := reshape.Where(m, isNew)
	distinct := reshape.Temporary(m, firsts.Len, sorted.Width)
	m.Compute(reshape.Lookup, distinct, sorted, firsts)
	m.Compute(reshape.Search, dst, distinct, values)
	return distinct
}

// sorted partitions values by each of their digits in turn. Those that are not valid become 0.
func (m machine) sorted(values, valid reshape.Ints, limit int) reshape.Ints {
	n, width := values.Len, reshape.WidthFor(limit)
	sides := [2]reshape.Ints{reshape.Temporary(m, n, width), reshape.Temporary(m, n, width)}
	digits := reshape.Temporary(m, n, idSize)
	m.Compute(reshape.Mul, sides[0], values, valid)
	sent := new(manifest)
	for i, side := range sides {
		sent.strands = append(sent.strands, launch.Strand{
			Shape:  launch.ShapeFixed,
			From:   launch.Array{Values: launch.In[uint8](addressOf(side.Buffer, 0)), Width: uint32(width)},
			Values: launch.Out[uint8](addressOf(sides[1-i].Buffer, 0)),
		})
	}
	m.send(sent, 0)

	pass, side := m.planPasses(n, launch.MaxRadix, 1)[0], 0
	for shift := 0; shift < bits.Len(uint(limit)); shift, side = shift+launch.MaxDigitBits, 1-side {
		m.compute(&launch.ComputeArgs{Op: launch.OpDigit, A: m.ints(sides[side])}, n, digits, reshape.Constant(shift, n))
		m.route(givenRouter(addressOf(digits.Buffer, 0), launch.MaxRadix), sent, pass, 0)
		m.scan(pass, 0, 1)
		args := sent.moveArgs(pass, side, side+1)
		m.scatter(&args)
	}
	return sides[side]
}
