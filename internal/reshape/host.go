package reshape

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/parallel"
)

// Host is the [Machine] for host memory.
type Host struct {
	ctx       context.Context
	allocator memory.Allocator
	threads   int
	held      []batch.Buffer
	err       error
}

// NewHost returns a machine that takes its outputs from allocator. Release it when the call ends.
func NewHost(ctx context.Context, allocator memory.Allocator, threads int) *Host {
	return &Host{ctx: ctx, allocator: allocator, threads: threads, err: ctx.Err()}
}

// Release gives up the buffers that the machine holds.
func (h *Host) Release() {
	for _, b := range h.held {
		b.Release()
	}
	h.held = nil
}

// Fail implements [Machine].
func (h *Host) Fail(err error) { h.err = cmp.Or(h.err, err) }

// Err implements [Machine].
func (h *Host) Err() error { return h.err }

// Hold implements [Machine].
func (h *Host) Hold(b batch.Buffer) { h.held = append(h.held, b) }

// Output implements [Machine].
func (h *Host) Output(size int) batch.Buffer {
	if h.Fail(h.ctx.Err()); h.err != nil {
		size = 0
	}
	b := batch.NewBuffer(h.allocator, size)
	h.Hold(b)
	return b
}

// Scratch implements [Machine]. The garbage collector frees a vector as soon as it has been used.
func (h *Host) Scratch(size int) batch.Buffer {
	if h.Fail(h.ctx.Err()); h.err != nil {
		size = 0
	}
	return memory.NewBufferBytes(make([]byte, size))
}

// Upload implements [Machine].
func (h *Host) Upload(data []byte) batch.Buffer { return memory.NewBufferBytes(data) }

// Download implements [Machine].
func (h *Host) Download(b batch.Buffer, offset, size int) []byte {
	if h.err != nil {
		return nil
	}
	return batch.Bytes(b)[offset:][:size]
}

// minShare is the fewest elements that repay waking another thread.
const minShare = 1 << 15

// share deals n elements out among the threads, unless the machine has failed.
func (h *Host) share(n int, work func(from, to int)) {
	if h.err != nil || n == 0 {
		return
	}
	shares := min(h.threads, n/minShare)
	if shares < 2 {
		work(0, n)
		return
	}
	parallel.Each(shares, func(i int) { work(n*i/shares, n*(i+1)/shares) })
}

// Compute implements [Machine].
func (h *Host) Compute(op Op, dst, a, b Ints) {
	if op == Lookup && b.counts() {
		op, a, b = Add, a.Slice(b.Base, dst.Len), Ints{}
	}
	switch {
	case h.err != nil || dst.Len == 0:
	case dst.Width != 0:
		h.share(dst.Len, func(from, to int) { compute(op, dst, a, b, from, to) })
	case op != Add || b != Ints{}:
		compute(op, dst, a, b, 0, dst.Len) // threads cannot share a bitmap's bytes
	case a.Buffer == nil:
		bitutil.SetBitsTo(batch.Bytes(dst.Buffer), int64(dst.At), int64(dst.Len), a.Base != 0)
	default:
		bitutil.CopyBitmap(batch.Bytes(a.Buffer), a.At, dst.Len, batch.Bytes(dst.Buffer), dst.At)
	}
}

// Scan implements [Machine].
func (h *Host) Scan(dst, src Ints) {
	if h.err != nil {
		return
	}
	sums, sum := wordsOf(dst), int64(0)
	for i, value := range load(sums, src, 0) {
		sum += value
		sums[i] = sum
	}
}

// FirstAbove implements [Machine].
func (h *Host) FirstAbove(a, b Ints) int {
	var left, right block
	for from := 0; from < a.Len && h.err == nil; from += blockSize {
		n := min(blockSize, a.Len-from)
		limits := load(right[:n], b, from)
		for i, value := range load(left[:n], a, from) {
			if uint64(value) > uint64(limits[i]) {
				return from + i
			}
		}
	}
	return -1
}

// CountBits implements [Machine].
func (h *Host) CountBits(bits Ints) int {
	if h.err != nil {
		return 0
	}
	return bitutil.CountSetBits(batch.Bytes(bits.Buffer), bits.At, bits.Len)
}

// Copy implements [Machine].
func (h *Host) Copy(dst batch.Buffer, to int, src batch.Buffer, from, width int, elements Selection) {
	if h.err != nil || elements.Len*width == 0 {
		return
	}
	out, in := batch.Bytes(dst)[to:], batch.Bytes(src)[from:]
	if elements.IsSpan() {
		copy(out, in[elements.Starts.Base*width:][:elements.Len*width])
		return
	}
	h.share(elements.Starts.Len, func(first, last int) { copySpans(out, in, width, elements, first, last) })
}
