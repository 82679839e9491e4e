package main

import (
	"context"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/parallel"
)

// A yardstick copies each batch's buffers as they are, on as many threads as the work has.
type yardstick struct {
	batches []*batch.Batch
	starts  []int // of each batch's copy
	room    []byte
	threads int
}

// newYardstick writes as the work does. Bare calls release each result, and so reuse its memory. A stream does not.
// Give its room back to the pool.
func newYardstick(batches []*batch.Batch, pool *batch.Pool, threads int, stream bool) *yardstick {
	y := &yardstick{batches: batches, threads: threads}
	size := 0
	for _, b := range batches {
		at := 0
		if stream {
			at = size
		}
		y.starts = append(y.starts, at)
		eachHostBuffer(b, func(buffer []byte) { at += mem.Padded(len(buffer)) })
		size = max(size, at)
	}
	y.room = pool.Allocate(size)
	return y
}

func eachHostBuffer(b *batch.Batch, visit func([]byte)) {
	for i := 0; b.Device == nil && i < len(b.Columns); i++ {
		b.Columns[i].EachBuffer(func(buffer *batch.Buffer) { visit(batch.Bytes(*buffer)) })
	}
}

// leastRowsEach is the fewest rows for which the copy wakes another thread.
const leastRowsEach = 1 << 14

func (y *yardstick) copy(ctx context.Context) error {
	for i, b := range y.batches {
		if device, ok := b.Device.(backend.Device); ok {
			copied, err := device.Copy(ctx, b)
			if err != nil {
				return err
			}
			copied.Release()
			continue
		}
		threads := max(1, min(y.threads, b.Rows/leastRowsEach))
		parallel.Each(threads, func(thread int) {
			at := y.starts[i]
			eachHostBuffer(b, func(buffer []byte) {
				from, to := len(buffer)*thread/threads, len(buffer)*(thread+1)/threads
				copy(y.room[at+from:], buffer[from:to])
				at += mem.Padded(len(buffer))
			})
		})
	}
	return nil
}
