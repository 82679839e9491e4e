package replica

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// marked returns the rows that were routed to marks, and those marks. From a device, only they come to the host.
func marked(m reshape.Machine, marks *batch.IDs) (rows, found []uint32) {
	if marks.Device != nil {
		return markedOnDevice(m, marks)
	}
	const together = 16
	ids, first := marks.Values(), uint32(marks.Partitions)
	for from := 0; from < len(ids); from += together {
		some := ids[from:min(from+together, len(ids))]
		if len(some) == together && allBelow((*[together / 2]uint64)(mem.View[uint64](some)), first) {
			continue
		}
		for i, id := range some {
			if id >= first {
				rows, found = append(rows, uint32(from+i)), append(found, id)
			}
		}
	}
	return rows, found
}

// allBelow tests pairs of ids with no branch. Ids and marks are far below 2^31, so no sum carries into its neighbour.
func allBelow(pairs *[8]uint64, limit uint32) bool {
	const both = 1<<32 | 1
	lift := uint64(1<<31-limit) * both
	sums := (pairs[0] + lift) | (pairs[1] + lift) | (pairs[2] + lift) | (pairs[3] + lift) |
		(pairs[4] + lift) | (pairs[5] + lift) | (pairs[6] + lift) | (pairs[7] + lift)
	return sums&(both<<31) == 0
}

func markedOnDevice(m reshape.Machine, marks *batch.IDs) (rows, found []uint32) {
	ids := reshape.Ints{Buffer: marks.Buffer, Len: marks.Rows, Width: idSize, Unsigned: true}
	firstMark := reshape.Uploaded(m, []int64{int64(marks.Partitions)})
	isMark := reshape.Temporary(m, ids.Len, 1)
	m.Compute(reshape.Search, isMark, firstMark, ids)
	_, where := reshape.Where(m, isMark)
	n := where.Len
	if n == 0 {
		return nil, nil
	}
	both := reshape.Temporary(m, 2*n, idSize)
	m.Compute(reshape.Add, both.Slice(0, n), where, reshape.Ints{})
	m.Compute(reshape.Lookup, both.Slice(n, n), ids, where)
	words := mem.View[uint32](m.Download(both.Buffer, 0, 2*n*idSize))
	return words[:len(words)/2], words[len(words)/2:]
}
