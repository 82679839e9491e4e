package cpu

import (
	"errors"
	"math"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// moveStrings does for bytes what was done for rows: count, scan, scatter. Strings that all have one length, as codes
// and flags do, are left to move as a strand.
func moveStrings[O kernel.Offset](j *job, dst, src *batch.Column, ids []uint32, strands *[]kernel.Strand) error {
	dst.Offsets = batch.NewBuffer(j.allocator, (len(ids)+1)*dst.Width)
	offsets, in := kernel.StringsOf[O](dst, 0).Offsets, kernel.Strings[O]{Offsets: []O{0}}
	if len(ids) > 0 {
		in = kernel.StringsOf[O](src, 0)
	}
	if length, ok := commonLength(j, offsets, in); ok {
		dst.Values = j.addStrand(strands, in.Data, int(in.Offsets[0]), length)
		return nil
	}

	block := func(row, n int) kernel.Strings[O] {
		return kernel.Strings[O]{Offsets: in.Offsets[row : row+n+1], Data: in.Data}
	}
	err := j.each(func(w *worker) error {
		clear(resize(&w.bytes, j.partitions))
		return j.spans(w, blockRows, func(from, to, row int) error {
			if bad := kernel.Measure(j.kernels, w.bytes, ids[from:to], block(row, to-from)); bad >= 0 {
				return reshape.OffsetsError(src, row+bad)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	size := scan(j, func(w *worker) []int { return w.bytes })
	if int(O(size)) != size { // which only replicas can bring about
		return reshape.OverflowError(src, "offsets", math.MaxInt32)
	}
	dst.Values, offsets[len(ids)] = batch.NewBuffer(j.allocator, size), O(size)

	out := kernel.StringsOf[O](dst, 0)
	return j.each(func(w *worker) error {
		cursors := mem.View[kernel.Cursor[O]](resize(&w.cursors, j.partitions*dst.Width/4))
		for p := range cursors {
			cursors[p] = kernel.Cursor[O]{Byte: O(w.bytes[p]), Row: O(w.rows[p])}
		}
		limit := j.limitsOf(w, size)
		return j.spans(w, blockRows, func(from, to, row int) error {
			kernel.MoveStrings(j.kernels, out, block(row, to-from), ids[from:to], cursors, limit)
			return nil
		})
	})
}

// limitsOf returns where a worker's bytes end in each partition: where the next worker's start, or the next partition's.
func (j *job) limitsOf(w *worker, size int) []int {
	if next := w.number + 1; next < len(j.workers) {
		return j.workers[next].bytes
	}
	w.limit = append(append(w.limit[:0], j.workers[0].bytes[1:]...), size)
	return w.limit
}

var errLengthsDiffer = errors.New("the strings differ in length")

// commonLength reports whether the strings are sound and all of one length, and if so has set their new offsets.
func commonLength[O kernel.Offset](j *job, offsets []O, in kernel.Strings[O]) (length int, ok bool) {
	if j.copies != nil {
		return 0, false
	}
	rows := len(offsets) - 1
	first, last := in.Offsets[0], in.Offsets[rows]
	if first < 0 || last < first || int(last) > len(in.Data) || int(last-first)%max(rows, 1) != 0 {
		return 0, false
	}
	step := (last - first) / O(max(rows, 1))
	if !kernel.Scatters(int(step)) {
		return 0, false
	}
	offsets[rows] = last - first
	err := j.each(func(w *worker) error {
		return j.blocks(w, func(from, to int) error {
			if !kernel.Step(offsets[from:to], in.Offsets[from:to], O(from)*step, first, step) {
				return errLengthsDiffer
			}
			return nil
		})
	})
	return int(step), err == nil
}
