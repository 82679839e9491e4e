package cpu

import (
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/reshape"
)

// moveAny reorders the batch by ids that the workers have counted, and which it may overwrite if they are its own.
func (j *job) moveAny(ids []uint32, own bool) (*batch.Parts, error) {
	if reshape.IsFlat(j.in) {
		return j.move(ids, own)
	}
	m := reshape.NewHost(j.ctx, j.allocator, j.Threads())
	defer m.Release()
	flat := reshape.Flatten(m, j.in)
	if m.Err() != nil {
		return nil, m.Err()
	}
	j.in = flat.Batch
	parts, err := j.move(ids, own)
	if err != nil {
		return nil, err
	}
	defer parts.Batch.Release()
	if parts.Batch = flat.Rebuild(parts.Batch); m.Err() != nil {
		return nil, m.Err()
	}
	return parts, nil
}

// move is moveAny for flat columns. It ranks the rows once, into positions, and every
// column then follows those.
func (j *job) move(ids []uint32, own bool) (*batch.Parts, error) {
	positions := ids // without strings, nothing reads an id once its row has a position
	if !own || hasStrings(j.in) {
		positions = resize(&j.positions, len(ids))
	}
	out := j.in.Like(j.in.Rows)
	parts := &batch.Parts{Batch: out, Offsets: j.scanRows()}
	for i := range out.Columns {
		c := &out.Columns[i]
		c.Nulls = j.in.Columns[i].Nulls
		if c.Shape == batch.Fixed {
			c.Values = batch.NewBuffer(j.allocator, out.Rows*c.Width)
		}
	}

	err := j.each(func(w *worker) error { return j.moveFixed(w, out, ids, positions) })
	for i := 0; i < len(out.Columns) && err == nil; i++ {
		switch dst, src := &out.Columns[i], &j.in.Columns[i]; dst.Layout {
		case batch.Layout{Shape: batch.Variable, Width: 4}:
			err = moveStrings[int32](j, dst, src, ids, positions)
		case batch.Layout{Shape: batch.Variable, Width: 8}:
			err = moveStrings[int64](j, dst, src, ids, positions)
		}
	}
	if err == nil {
		err = j.moveBitmaps(out, positions)
	}
	if err != nil {
		parts.Release()
		return nil, err
	}
	return parts, nil
}

// scanRows turns each worker's counts into its first position in each partition, and returns the partitions' offsets.
func (j *job) scanRows() []int32 {
	offsets := make([]int32, j.partitions+1)
	var position uint32
	for p := range j.partitions {
		for _, w := range j.workers {
			w.rows[p], position = position, position+w.rows[p]
		}
		offsets[p+1] = int32(position)
	}
	return offsets
}

// moveFixed ranks a worker's rows and moves their fixed-width columns. It finishes one column before the next, so
// that only one cache line a partition is being filled.
func (j *job) moveFixed(w *worker, out *batch.Batch, ids, positions []uint32) error {
	err := j.blocks(w, func(from, to int) error {
		j.kernels.Rank(positions[from:to], ids[from:to], w.rows)
		return nil
	})
	for i := 0; i < len(out.Columns) && err == nil; i++ {
		c := &j.in.Columns[i]
		if c.Shape != batch.Fixed {
			continue
		}
		dst, src := batch.Bytes(out.Columns[i].Values), batch.Bytes(c.Values)
		err = j.blocks(w, func(from, to int) error {
			j.kernels.Scatter(dst, src[(c.Offset+from)*c.Width:], positions[from:to], c.Width)
			return nil
		})
	}
	return err
}

// moveStrings does for bytes what was done for rows: count, scan, scatter.
func moveStrings[O kernel.Offset](j *job, dst, src *batch.Column, ids, positions []uint32) error {
	block := func(from, to int) kernel.Strings[O] {
		s := stringsOf[O](src)
		s.Offsets = s.Offsets[from : to+1]
		return s
	}
	err := j.each(func(w *worker) error {
		clear(resize(&w.next, j.partitions))
		resize(&w.limit, j.partitions)
		return j.blocks(w, func(from, to int) error {
			if bad := kernel.Measure(w.next, ids[from:to], block(from, to)); bad >= 0 {
				return src.OffsetsError(from + bad)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}

	size := 0
	for p := range j.partitions {
		for _, w := range j.workers {
			w.next[p], size = size, size+w.next[p]
			w.limit[p] = size
		}
	}
	dst.Offsets = batch.NewBuffer(j.allocator, (len(ids)+1)*dst.Width)
	dst.Values = batch.NewBuffer(j.allocator, size)
	moved := stringsOf[O](dst)
	moved.Offsets[len(ids)] = O(size)

	return j.each(func(w *worker) error {
		return j.blocks(w, func(from, to int) error {
			kernel.MoveStrings(j.kernels, moved, block(from, to), ids[from:to], positions[from:to], w.next, w.limit)
			return nil
		})
	})
}

// stringsOf views a string column that has offsets.
func stringsOf[O kernel.Offset](c *batch.Column) kernel.Strings[O] {
	return kernel.Strings[O]{Offsets: batch.View[O](batch.Bytes(c.Offsets))[c.Offset:], Data: batch.Bytes(c.Values)}
}

func hasStrings(b *batch.Batch) bool {
	return slices.ContainsFunc(b.Columns, func(c batch.Column) bool { return c.Shape == batch.Variable })
}
