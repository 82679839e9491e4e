package main

import (
	"context"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/parallel"
)

// A yardstick copies each batch's buffers as they are, on as many threads as the work has. Like the work, it writes
// every batch to the same pooled memory.
type yardstick struct {
	batches []*batch.Batch
	pool    *batch.Pool
	room    []byte
	threads int
}

func newYardstick(batches []*batch.Batch, pool *batch.Pool, threads int) *yardstick {
	largest := 0
	for _, b := range batches {
		size := 0
		eachHostBuffer(b, func(buffer []byte) { size += batch.Padded(len(buffer)) })
		largest = max(largest, size)
	}
	return &yardstick{batches, pool, pool.Allocate(largest), threads}
}

func (y *yardstick) release() { y.pool.Free(y.room) }

func eachHostBuffer(b *batch.Batch, visit func([]byte)) {
	for i := 0; b.Device == nil && i < len(b.Columns); i++ {
		b.Columns[i].EachBuffer(func(slot *batch.Buffer) { visit(batch.Bytes(*slot)) })
	}
}

// leastShare is the fewest rows for which the copy wakes another thread.
const leastShare = 1 << 14

func (y *yardstick) copy(ctx context.Context) error {
	for _, b := range y.batches {
		if device, ok := b.Device.(*gpu.Backend); ok {
			copied, err := device.Copy(ctx, b)
			if err != nil {
				return err
			}
			copied.Release()
			continue
		}
		shares := max(1, min(y.threads, b.Rows/leastShare))
		parallel.Each(shares, func(share int) { y.copyShare(b, share, shares) })
	}
	return nil
}

func (y *yardstick) copyShare(b *batch.Batch, share, shares int) {
	at := 0
	eachHostBuffer(b, func(buffer []byte) {
		from, to := len(buffer)*share/shares, len(buffer)*(share+1)/shares
		copy(y.room[at+from:], buffer[from:to])
		at += batch.Padded(len(buffer))
	})
}
