package onepass

import (
	"cmp"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/parallel"
)

// A lane takes some buffers of a batch to their places. It shares no memory with another.
type lane interface {
	// reserve makes room for so many seats.
	reserve(seats int)
	// move takes the rows that start at row from, of which there are at most blockRows.
	move(b *batch.Batch, from int, places []kernel.Place)
	// drain completes the buffers of a seat that has had so many rows.
	drain(seat, rows int)
}

const (
	// blockRows is the most rows in one call of a kernel.
	blockRows = 2048
	// leastParallelBits is the size of the fewest rows that repay waking another thread.
	leastParallelBits = 8 * 256 << 10
)

// lanes moves all the columns of a format.
type lanes struct {
	kernels *kernel.Set
	buffers []kernel.Buffers // for each region
	chunked []lane           // those that need draining
	all     []lane           // the costliest first
	strings []textLane       // by string column
	crew    parallel.Crew
}

// newLanes gives each buffer of a seat a chunk of so many bytes, or none. It pairs columns of one width, as far as that leaves a
// lane for each thread but the caller's.
func newLanes(f *format, c *Config, chunk int) *lanes {
	l := &lanes{kernels: c.Kernels, buffers: make([]kernel.Buffers, len(f.regions))}
	var fixed []int
	var bitmaps []lane
	for i, r := range f.regions {
		switch {
		case r.content == values && r.width > 0:
			fixed = append(fixed, i)
		case r.content == validity, r.content == booleans:
			bitmaps = append(bitmaps, &bitLane{r, &l.buffers[i]})
		case r.content == offsets && r.width == 4:
			l.strings = append(l.strings, &stringLane[int32]{region: r, kernels: c.Kernels, dst: l.buffers[i:], chunk: chunk})
		case r.content == offsets:
			l.strings = append(l.strings, &stringLane[int64]{region: r, kernels: c.Kernels, dst: l.buffers[i:], chunk: chunk})
		}
	}
	for _, lane := range l.strings {
		l.all = append(l.all, lane)
	}
	slices.SortStableFunc(fixed, func(a, b int) int { return cmp.Compare(f.regions[b].width, f.regions[a].width) })
	for len(fixed) > 0 {
		width, n := f.regions[fixed[0]].width, 1
		if len(fixed) > 1 && f.regions[fixed[1]].width == width && kernel.Pairs(width) && len(l.all)+len(fixed) >= c.Threads {
			n = 2
		}
		first, last := fixed[0], fixed[n-1]
		fixed = fixed[n:]
		l.all = append(l.all, &fixedLane{
			Lane:    c.Kernels.NewLane(width, n, chunk),
			regions: [2]region{f.regions[first], f.regions[last]}, dst: [2]*kernel.Buffers{&l.buffers[first], &l.buffers[last]},
		})
	}
	l.chunked = l.all[:len(l.strings)]
	if chunk > 0 {
		l.chunked = l.all
	}
	l.crew.Size = min(c.Threads-1, len(l.all))
	l.all = append(l.all, bitmaps...)
	return l
}

func (l *lanes) reserve(seats int) {
	for i, buffers := range l.buffers {
		l.buffers[i] = append(buffers, make(kernel.Buffers, seats-len(buffers))...)
	}
	for _, lane := range l.all {
		lane.reserve(seats)
	}
}

// start takes rows of so many bits each, from row from on, to their places. Many rows go on in the background until the
// crew is waited for.
func (l *lanes) start(b *batch.Batch, from int, places []kernel.Place, rowBits int) {
	if l.crew.Size == 0 || int64(len(places))*int64(rowBits) < leastParallelBits {
		for _, lane := range l.all {
			moveAll(lane, b, from, places)
		}
		return
	}
	l.kernels.Fence()
	l.crew.Start(len(l.all), func(i int) {
		moveAll(l.all[i], b, from, places)
		l.kernels.Fence()
	})
}

func moveAll(l lane, b *batch.Batch, from int, places []kernel.Place) {
	for i := 0; i < len(places); i += blockRows {
		l.move(b, from+i, places[i:min(i+blockRows, len(places))])
	}
}

func (l *lanes) drain(seat, rows int) {
	for _, lane := range l.chunked {
		lane.drain(seat, rows)
	}
}

// A fixedLane has two columns of one width, or the same one twice.
type fixedLane struct {
	*kernel.Lane
	regions [2]region
	dst     [2]*kernel.Buffers
}

func (l *fixedLane) reserve(seats int) { l.Reserve(seats) }
func (l *fixedLane) drain(seat, rows int) {
	l.Drain(seat, rows, [2]kernel.Buffers{*l.dst[0], *l.dst[1]})
}

func (l *fixedLane) move(b *batch.Batch, from int, places []kernel.Place) {
	var src [2][]byte
	for k, r := range l.regions {
		c := &b.Columns[r.column]
		src[k] = batch.Bytes(c.Values)[(c.Offset+from)*r.width:]
	}
	l.Move(places, [2]kernel.Buffers{*l.dst[0], *l.dst[1]}, src)
}

// A bitLane has a bitmap whose buffers start as its background.
type bitLane struct {
	region
	dst *kernel.Buffers
}

// background is what a new piece's bitmap is filled with.
func (r *region) background() uint64 {
	if r.content == validity {
		return ^uint64(0)
	}
	return 0
}

func (*bitLane) reserve(int)    {}
func (*bitLane) drain(int, int) {}

func (l *bitLane) move(b *batch.Batch, from int, places []kernel.Place) {
	if c := &b.Columns[l.column]; l.content == booleans || hasNulls(c) {
		kernel.FlipBits(places, *l.dst, batch.Bytes(*l.fieldOf(c)), c.Offset+from, l.background())
	}
}
