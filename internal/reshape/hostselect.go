package reshape

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
)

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
