package reshape

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/parallel"
)

// minSpliced is the fewest bytes that repay waking another thread.
const minSpliced = 512 << 10

func (h *host) Splice(dst batch.Buffer, stretches ...Stretch) {
	if h.err != nil {
		return
	}
	out, size := batch.Bytes(dst), 0
	for i := range stretches {
		size += stretches[i].From.Len * stretches[i].From.Width // nothing for bitmaps, whose bytes threads cannot share
	}
	threads := min(h.threads, len(stretches), size/minSpliced)
	if threads < 2 {
		spliceAll(out, stretches)
		return
	}
	parallel.Each(threads, func(i int) { spliceAll(out, stretches[len(stretches)*i/threads:len(stretches)*(i+1)/threads]) })
}

func (h *host) Fence() {}

func spliceAll(out []byte, stretches []Stretch) {
	for i := range stretches {
		s := &stretches[i]
		from, in := &s.From, batch.Bytes(s.From.Buffer)
		start, end := s.To*from.Width, (s.To+from.Len)*from.Width
		switch {
		case s.Pads && from.Width == 0:
			clear(out[(s.To+from.Len)/8 : mem.Padded((s.To+from.Len+7)/8)])
		case s.Pads:
			clear(out[end:mem.Padded(end)])
		}
		switch {
		case from.Len == 0:
		case from.Width == 0 && from.Buffer == nil:
			bitutil.SetBitsTo(out, int64(s.To), int64(from.Len), from.Base != 0)
		case from.Width == 0:
			bitutil.CopyBitmap(in, from.At, from.Len, out, s.To)
		case from.Buffer == nil:
			clear(out[start:end])
		case from.Base == 0:
			copy(out[start:end], in[from.At*from.Width:])
		case from.Width == 4:
			copyPlus(mem.View[int32](out[start:end]), mem.View[int32](in)[from.At:], int32(from.Base))
		default:
			copyPlus(mem.View[int64](out[start:end]), mem.View[int64](in)[from.At:], int64(from.Base))
		}
	}
}

func copyPlus[T integer](dst, src []T, amount T) {
	for i, value := range src[:len(dst)] {
		dst[i] = value + amount
	}
}

func (h *host) Copy(dst batch.Buffer, sources []Ints, bounds []int, width int, elements Selection) {
	if h.err != nil || elements.Len*width == 0 {
		return
	}
	elements.bySource(bounds, func(i, first, n int) {
		out, in := batch.Bytes(dst), batch.Bytes(sources[i].Buffer)[sources[i].At*width:]
		h.divide(n, func(from, to int) { copySpans(out, in, width, elements, first+from, first+to) })
	})
}

// bySource visits the n spans, from the first, whose elements are those from bounds[i] up to bounds[i+1].
func (s Selection) bySource(bounds []int, visit func(i, first, n int)) {
	first := 0
	for i, end := range bounds[1:] {
		last := s.Ends.Len
		if end < s.Len {
			last = s.spanOf(end)
		}
		visit(i, first, last-first)
		first = last
	}
}

// copySpans copies spans first up to last of a selection.
func copySpans(out, in []byte, width int, s Selection, first, last int) {
	var startsRoom, endsRoom block
	at := s.before(first) * width
	for ; first < last; first += blockSize {
		n := min(blockSize, last-first)
		starts := load(startsRoom[:n], s.Starts, first)
		switch {
		case s.IsEach() && width == 4:
			pick(mem.View[uint32](out)[first:], mem.View[uint32](in), starts)
		case s.IsEach() && width == 8:
			pick(mem.View[uint64](out)[first:], mem.View[uint64](in), starts)
		default:
			for i, end := range load(endsRoom[:n], s.Ends, first) {
				if at < int(end)*width { // an empty span may be another source's
					at += copy(out[at:int(end)*width], in[int(starts[i])*width:])
				}
			}
		}
	}
}

func pick[T any](dst, src []T, positions []int64) {
	for i, position := range positions {
		dst[i] = src[position]
	}
}

func (h *host) Select(dst Ints, a []Ints, bounds []int, elements Selection, shifts Ints) {
	if h.err != nil {
		return
	}
	elements.bySource(bounds, func(i, first, n int) {
		work := func(from, to int) { elements.each(first+from, first+to, shifts, spanCopier(dst, a[i])) }
		if dst.Width == 0 { // threads cannot share a bitmap's bytes
			work(0, n)
		} else {
			h.divide(n, work)
		}
	})
}

// A spanVisitor is given n elements that go from one position to another.
type spanVisitor func(to, from, n int, shift int64)

// each visits the spans from first up to last that are not empty.
func (s Selection) each(first, last int, shifts Ints, visit spanVisitor) {
	var room [3]block
	for at := s.before(first); first < last; first += blockSize {
		n := min(blockSize, last-first)
		starts, amounts := load(room[0][:n], s.Starts, first), load(room[1][:n], shifts, first)
		for i, end := range load(room[2][:n], s.Ends, first) {
			if at < int(end) {
				visit(at, int(starts[i]), int(end)-at, amounts[i])
				at = int(end)
			}
		}
	}
}

func spanCopier(dst, src Ints) spanVisitor {
	switch out, in := batch.Bytes(dst.Buffer), batch.Bytes(src.Buffer); {
	case dst.Width == 0 && src.Buffer == nil:
		return func(to, _, n int, _ int64) { bitutil.SetBitsTo(out, int64(dst.At+to), int64(n), src.Base != 0) }
	case dst.Width == 0:
		return func(to, from, n int, _ int64) { orBits(out, dst.At+to, in, src.At+from, n) }
	case dst.Width == 4 && src.Width == 4:
		return numberCopier[int32](dst, src)
	case dst.Width == 8 && src.Width == 8:
		return numberCopier[int64](dst, src)
	}
	room := new(block)
	return func(to, from, n int, shift int64) {
		for i := 0; i < n; i += blockSize {
			write(dst, to+i, load(room[:min(blockSize, n-i)], src.Plus(int(shift)), from+i))
		}
	}
}

func numberCopier[T integer](dst, src Ints) spanVisitor {
	out, in := mem.View[T](batch.Bytes(dst.Buffer)), mem.View[T](batch.Bytes(src.Buffer))
	return func(to, from, n int, shift int64) {
		copyPlus(out[dst.At+to:][:n], in[src.At+from:], T(int64(src.Base)+shift))
	}
}

// orBits copies n bits to where dst is clear from there on.
func orBits(dst []byte, to int, src []byte, from, n int) {
	const step = 56 // the bits that lie in one word wherever they start in a byte
	for ; n > 0; to, from, n = to+step, from+step, n-step {
		var spare [8]byte
		in, out := src[from>>3:], dst[to>>3:]
		if len(in) < len(spare) {
			copy(spare[:], in)
			in = spare[:]
		}
		word := binary.LittleEndian.Uint64(in)>>(from&7)&(1<<min(n, step)-1)<<(to&7) | uint64(out[0])
		if len(out) >= len(spare) {
			binary.LittleEndian.PutUint64(out, word)
		} else {
			copy(out, binary.LittleEndian.AppendUint64(spare[:0], word))
		}
	}
}
