package cpu

import (
	"cmp"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/parallel"
	"github.com/cleave-go/cleave/internal/reshape"
)

// count checks and counts ids that the caller chose.
func (j *job) count(ids *batch.IDs) error {
	return j.each(func(w *worker) error {
		clear(resize(&w.rows, j.partitions))
		return j.blocks(w, func(from, to int) error {
			for i, id := range ids.Values()[from:to] {
				if int(id) >= len(w.rows) {
					return reshape.RangeError(ids, from+i)
				}
				w.rows[id]++
			}
			return nil
		})
	})
}

// countSound counts ids that need no check.
func (j *job) countSound(ids []uint32) {
	parallel.Each(len(j.workers), func(i int) {
		w := j.workers[i]
		clear(resize(&w.rows, j.partitions))
		for from := w.from; from < w.to; from += scatterRows {
			j.kernels.Count(w.rows, ids[from:min(from+scatterRows, w.to)], nil)
		}
	})
}

// move reorders the batch by ids that the workers have counted.
func (j *job) move(ids []uint32) (*batch.Parts, error) {
	if reshape.IsFlat(j.in) {
		return j.moveFlat(j.in, ids)
	}
	m := reshape.NewHost(j.ctx, j.allocator, j.Threads())
	defer m.Release()
	flat := reshape.Flatten(m, j.in)
	if m.Err() != nil {
		return nil, m.Err()
	}
	parts, err := j.moveFlat(flat.Batch, ids)
	if err != nil {
		return nil, err
	}
	defer parts.Batch.Release()
	parts.Batch = flat.Rebuild(parts.Batch)
	if m.Err() != nil {
		return nil, m.Err()
	}
	return parts, nil
}

func (j *job) moveFlat(in *batch.Batch, ids []uint32) (moved *batch.Parts, _ error) {
	parts := &batch.Parts{Batch: reshape.Like(in, j.rows), Offsets: make([]int32, j.partitions+1)}
	defer func() {
		if moved == nil { // an error, or the panic of an allocator that has no more memory
			parts.Release()
		}
	}()
	scan(j, func(w *worker) []uint32 { return w.rows })
	copy(parts.Offsets, mem.View[int32](j.workers[0].rows))
	parts.Offsets[j.partitions] = int32(j.rows)
	if j.partitions > mostEmpty*j.rows {
		ids = j.dropEmpty(ids, parts.Offsets)
	}

	var strands []kernel.Strand
	var bitmaps []bitmapMove
	for i := range in.Columns {
		dst, src := &parts.Batch.Columns[i], &in.Columns[i]
		dst.Nulls = src.Nulls
		if src.Validity != nil {
			dst.Validity = j.addBitmap(&bitmaps, bitmapOf(src, src.Validity))
		}
		var err error
		switch {
		case src.Shape == layout.Bits:
			dst.Values = j.addBitmap(&bitmaps, bitmapOf(src, src.Values))
		case src.Shape == layout.Fixed:
			dst.Values = j.addStrand(&strands, batch.Bytes(src.Values), src.Offset*src.Width, src.Width)
		case src.Shape == layout.Variable && src.Width == 4:
			err = moveStrings[int32](j, dst, src, ids, &strands)
		case src.Shape == layout.Variable:
			err = moveStrings[int64](j, dst, src, ids, &strands)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := j.moveStrands(strands, bitmaps, ids); err != nil {
		return nil, err
	}
	if j.copies != nil {
		recountNulls(parts.Batch)
	}
	return parts, nil
}

// mostEmpty is the partitions for each row beyond which columns are moved as if the empty ones did not exist.
const mostEmpty = 4

// dropEmpty numbers the partitions that have rows anew, for a job of one worker, and returns the ids of those. A column
// then takes time by its rows alone.
func (j *job) dropEmpty(ids []uint32, offsets []int32) []uint32 {
	w, renumbered := j.workers[0], resize(&j.renumbered, len(ids))
	numbers, count := w.rows, uint32(0)
	for p := range numbers {
		numbers[p] = count
		if offsets[p+1] > offsets[p] {
			count++
		}
	}
	for row, id := range ids {
		renumbered[row] = numbers[id]
	}
	j.partitions = max(int(count), 1)
	w.rows = w.rows[:j.partitions]
	for row, id := range ids {
		w.rows[renumbered[row]] = uint32(offsets[id])
	}
	return renumbered
}

// addStrand lists a value for each row, from a byte of src on, and returns the buffer that they will fill.
func (j *job) addStrand(strands *[]kernel.Strand, src []byte, from, width int) batch.Buffer {
	dst := batch.NewBuffer(j.allocator, j.rows*width)
	if dst.Len() > 0 {
		*strands = append(*strands, kernel.Strand{Dst: dst.Bytes(), Src: src[from:], Width: width})
	}
	return dst
}

// moveStrands moves the strands and the bitmaps. A bitmap needs scratch of twice its size, so they go in rounds, whose
// scratch is in proportion to the strands' own bytes.
func (j *job) moveStrands(strands []kernel.Strand, bitmaps []bitmapMove, ids []uint32) error {
	const leastBitmaps, bitmapsPerByte = 16, 2
	most := leastBitmaps
	for _, strand := range strands {
		most += bitmapsPerByte * strand.Width
	}
	for {
		n := min(len(bitmaps), most&^7)
		if err := j.moveRound(strands, bitmaps[:n], ids); err != nil || n == len(bitmaps) {
			return err
		}
		strands, bitmaps = nil, bitmaps[n:]
	}
}

// moveRound moves a few strands at a time. A worker finishes those before it takes the next, so that only a few
// cache lines a partition are being filled.
func (j *job) moveRound(strands []kernel.Strand, bitmaps []bitmapMove, ids []uint32) error {
	flags := j.flagStrands(len(bitmaps))
	strands = append(strands, flags...)
	slices.SortStableFunc(strands, func(a, b kernel.Strand) int { return cmp.Compare(b.Width, a.Width) })
	if j.copies != nil { // a worker's copies are not of its own rows
		spreadBitmaps(flags, bitmaps, 0, j.in.Rows)
	}
	err := j.each(func(w *worker) error {
		if j.copies == nil {
			spreadBitmaps(flags, bitmaps, w.from, w.to)
		}
		for rest := strands; len(rest) > 0 && j.ctx.Err() == nil; {
			rest = j.scatter(w, rest, ids)
		}
		return j.ctx.Err()
	})
	if err != nil || len(flags) == 0 {
		return err
	}
	return j.each(func(w *worker) error {
		w.collectBitmaps(flags, bitmaps)
		return nil
	})
}

// scatterRows is the rows in one call of a scatter, which ends by waiting for its streaming stores.
const scatterRows = 16 * blockRows

// scatter moves some of the strands, unless the job is cancelled, and returns the rest.
func (j *job) scatter(w *worker, strands []kernel.Strand, ids []uint32) (rest []kernel.Strand) {
	rest = w.scatterer.Begin(j.kernels, strands, w.rows, w.to-w.from)
	defer w.scatterer.End()
	_ = j.spans(w, scatterRows, func(from, to, row int) error { // the caller sees for itself that it is cancelled
		w.scatterer.Move(ids[from:to], row)
		return nil
	})
	return rest
}

// leastParallelScan is the fewest counters that repay dividing a scan among the workers.
const leastParallelScan = 1 << 15

// scan turns each worker's count for each partition into where its own rows or bytes start, and returns the total.
func scan[T uint32 | int](j *job, countsOf func(*worker) []T) (total T) {
	all := make([][]T, len(j.workers))
	for i, w := range j.workers {
		all[i] = countsOf(w)
	}
	scanSome := func(from, to int, sum T) T {
		for p := from; p < to; p++ {
			for _, counts := range all {
				counts[p], sum = sum, sum+counts[p]
			}
		}
		return sum
	}
	if len(all) == 1 || len(all)*j.partitions < leastParallelScan {
		return scanSome(0, j.partitions, 0)
	}
	start := func(i int) int { return j.partitions * i / len(all) } // of the partitions that thread i scans
	sums := make([]T, len(all))
	parallel.Each(len(all), func(i int) {
		var sum T
		for _, counts := range all {
			for _, count := range counts[start(i):start(i+1)] {
				sum += count
			}
		}
		sums[i] = sum
	})
	for i, sum := range sums {
		sums[i], total = total, total+sum
	}
	parallel.Each(len(all), func(i int) { scanSome(start(i), start(i+1), sums[i]) })
	return total
}
