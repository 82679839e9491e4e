package cpu

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

// blockScratch is a worker's room for one block.
type blockScratch struct {
	seeds   [blockRows]uint32
	hashes  [2][blockRows]uint32 // a column reads one and writes the other
	words   [2 * blockRows]uint64
	offsets [blockRows + 1]int32
	ties    [blockRows]tie
}

// A router sets the ids of one block, whose first row is from.
type router func(ids []uint32, from int)

// route sets the id of every row. If the job moves rows, the workers count them too.
func (j *job) route(plan *scheme.Plan, ids []uint32) error {
	keys := make([]keyColumn, len(plan.Keys))
	for i := range keys {
		keys[i] = newKeyColumn(&plan.Keys[i], j.in)
	}
	return j.each(func(w *worker) error {
		route := j.router(plan, keys, &w.block)
		clear(resize(&w.rows, j.partitions))
		return j.blocks(w, func(from, to int) error {
			for i := range keys {
				if err := keys[i].checkOffsets(from, to); err != nil {
					return err
				}
			}
			route(ids[from:to], from)
			if j.partitions > 0 {
				j.kernels.Count(w.rows, ids[from:to], j.keyAhead(plan, to))
			}
			return nil
		})
	})
}

// keyAhead returns the first key's values from a row on, where those are cheap to find.
func (j *job) keyAhead(plan *scheme.Plan, row int) []byte {
	if len(plan.Keys) == 0 || j.in.Columns[plan.Keys[0].Column].Shape != batch.Fixed {
		return nil
	}
	c := &j.in.Columns[plan.Keys[0].Column]
	return batch.Bytes(c.Values)[(c.Offset+row)*c.Width:]
}

func (j *job) router(plan *scheme.Plan, keys []keyColumn, block *blockScratch) router {
	switch plan.Kind {
	case scheme.ByHash:
		return hashRouter(j.kernels, plan, keys, block)
	case scheme.ByRange:
		return rangeRouter(j.kernels, plan, keys, block)
	default:
		return roundRobinRouter(plan)
	}
}

func roundRobinRouter(plan *scheme.Plan) router {
	return func(ids []uint32, from int) {
		id := (int(plan.First) + from) % plan.Partitions
		for i := range ids {
			ids[i] = uint32(id)
			if id++; id == plan.Partitions {
				id = 0
			}
		}
	}
}

// count checks and counts ids that the caller chose.
func (j *job) count(ids *batch.IDs) error {
	return j.each(func(w *worker) error {
		clear(resize(&w.rows, j.partitions))
		return j.blocks(w, func(from, to int) error {
			for i, id := range ids.Values()[from:to] {
				if int(id) >= len(w.rows) {
					return ids.RangeError(from + i)
				}
				w.rows[id]++
			}
			return nil
		})
	})
}
