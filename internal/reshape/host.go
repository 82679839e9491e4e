package reshape

import (
	"cmp"
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/parallel"
)

// A Host is the [Machine] for host memory.
type Host interface {
	Machine
	// Release gives up the buffers that the machine holds.
	Release()
}

type host struct {
	ctx       context.Context
	allocator memory.Allocator
	threads   int
	held      []batch.Buffer
	err       error
}

// NewHost returns a machine that takes its outputs from allocator. Release it when the call ends.
func NewHost(ctx context.Context, allocator memory.Allocator, threads int) Host {
	return &host{ctx: ctx, allocator: allocator, threads: threads, held: make([]batch.Buffer, 0, 8), err: ctx.Err()}
}

func (h *host) Release() {
	mem.ReleaseAll(h.held)
	h.held = nil
}

func (h *host) Fail(err error) { h.err = cmp.Or(h.err, err) }

func (h *host) Err() error { return h.err }

func (h *host) Hold(b batch.Buffer) { h.held = append(h.held, b) }

func (h *host) Output(size int) batch.Buffer {
	h.Fail(h.ctx.Err())
	if h.err != nil {
		size = 0
	}
	b := batch.NewBuffer(h.allocator, size)
	h.Hold(b)
	return b
}

// Scratch takes Go memory, so that the garbage collector frees a vector as soon as it has been used.
func (h *host) Scratch(size int) batch.Buffer {
	h.Fail(h.ctx.Err())
	if h.err != nil {
		size = 0
	}
	return memory.NewBufferBytes(make([]byte, size))
}

func (h *host) Upload(data []byte) batch.Buffer { return memory.NewBufferBytes(data) }

func (h *host) Download(b batch.Buffer, offset, size int) []byte {
	if h.err != nil {
		return nil
	}
	return batch.Bytes(b)[offset:][:size]
}

// minPerThread is the fewest elements that repay waking another thread.
const minPerThread = 1 << 15

// divide deals n elements out among the threads, unless the machine has failed.
func (h *host) divide(n int, work func(from, to int)) {
	if h.err != nil || n == 0 {
		return
	}
	threads := min(h.threads, n/minPerThread)
	if threads < 2 {
		work(0, n)
		return
	}
	parallel.Each(threads, func(i int) { work(n*i/threads, n*(i+1)/threads) })
}

func (h *host) Each(n int, work func(i int)) {
	for i := range n {
		work(i)
	}
}

func (h *host) Fetch(vectors []Ints) []int {
	numbers := make([]int, len(vectors))
	for i := 0; i < len(vectors) && h.err == nil; i++ {
		v := &vectors[i]
		numbers[i] = v.Base
		if v.Buffer != nil {
			numbers[i] += int(layout.OffsetAt(batch.Bytes(v.Buffer), v.Width, v.At))
		}
	}
	return numbers
}

func (h *host) Compute(op Op, dst, a, b Ints) {
	switch {
	case h.err != nil:
	case dst.Width == 0 || dst.Len < minPerThread: // threads cannot share a bitmap's bytes
		compute(op, dst, a, b, 0, dst.Len)
	default:
		h.divide(dst.Len, func(from, to int) { compute(op, dst, a, b, from, to) })
	}
}

func (h *host) ComputeEach(op Op, dst Ints, a []Ints, bounds []int, b Ints) {
	for i := range a {
		from, n := bounds[i], bounds[i+1]-bounds[i]
		h.Compute(op, dst.Slice(from, n), a[i], b.Slice(from, n))
	}
}

func (h *host) Place(dst, values, positions Ints) {
	var room [2]block
	for from := 0; from < positions.Len && h.err == nil; from += blockSize {
		n := min(blockSize, positions.Len-from)
		some := load(room[0][:n], values, from)
		for i, position := range load(room[1][:n], positions, from) {
			if some[i] != 0 {
				write(dst, int(position), some[i:i+1])
			}
		}
	}
}

func (h *host) Scan(dst, src Ints) {
	if h.err != nil {
		return
	}
	var room block
	sum, most := int64(0), int64(dst.Greatest())
	for from := 0; from < dst.Len; from += blockSize {
		sums := load(room[:min(blockSize, dst.Len-from)], src, from)
		for i, value := range sums {
			sum += value
			sums[i] = min(sum, most)
		}
		write(dst, from, sums)
	}
}

func (h *host) CheckOrder(a, b, c, valid Ints, rows Selection, blame Blame) {
	var room [4]block
	least := noRow
	for from := 0; from < rows.Len && h.err == nil; from += blockSize {
		n := min(blockSize, rows.Len-from)
		for k, v := range [3]*Ints{&a, &c, &valid} {
			if from == 0 || !v.isLinear() || v.Step != 0 { // a constant is there already
				load(room[k][:n], *v, from)
			}
		}
		low, high, counts := room[0][:n], room[1][:n], room[2][:n]
		for i, value := range load(room[3][:n], b, from) {
			if (uint64(low[i]) > uint64(value) || uint64(value) > uint64(high[i])) && counts[i] != 0 {
				least = min(least, rows.position(from+i))
			}
		}
	}
	h.convict(least, blame)
}

// noRow is the least faulty row where there is none.
const noRow = math.MaxInt

func (h *host) convict(row int, blame Blame) {
	if row != noRow {
		h.Fail(blame(row))
	}
}

func (h *host) CheckOffsets(offsets Ints, limit int, tight bool, blame Blame) {
	if h.err != nil {
		return
	}
	data, rows := batch.Bytes(offsets.Buffer)[offsets.At*offsets.Width:][:offsets.Len*offsets.Width], offsets.Len-1
	switch row := FirstBadRow(data, offsets.Width, limit); {
	case row >= 0:
		h.Fail(blame(row))
	case tight && layout.OffsetAt(data, offsets.Width, 0) != 0:
		h.Fail(blame(0))
	case tight && layout.OffsetAt(data, offsets.Width, rows) != int64(limit):
		h.Fail(blame(rows - 1))
	}
}

// FirstBadRow is [layout.FirstBadOffset] for offsets of either width.
func FirstBadRow(offsets []byte, width, limit int) int {
	if width == 4 {
		return layout.FirstBadOffset(mem.View[int32](offsets), limit)
	}
	return layout.FirstBadOffset(mem.View[int64](offsets), limit)
}

func (h *host) CountBits(bitmaps ...Ints) []int {
	counts := make([]int, len(bitmaps))
	for i := 0; i < len(bitmaps) && h.err == nil; i++ {
		bits := &bitmaps[i]
		counts[i] = bits.Base * bits.Len
		if bits.Buffer != nil {
			counts[i] = bitutil.CountSetBits(batch.Bytes(bits.Buffer), bits.At, bits.Len)
		}
	}
	return counts
}
