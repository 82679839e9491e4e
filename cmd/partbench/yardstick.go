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
	pool    *batch.Pool
	room    []byte
	threads int
}

// destination is where a yardstick writes. It follows the work.
type destination bool

const (
	sameMemory     destination = false // for each batch, as a bare call whose result is released
	distinctMemory destination = true  // as a stream, whose output no cache holds
)

func newYardstick(batches []*batch.Batch, pool *batch.Pool, threads int, to destination) *yardstick {
	y, size := &yardstick{batches: batches, pool: pool, threads: threads}, 0
	for _, b := range batches {
		at := 0
		if to == distinctMemory {
			at = size
		}
		y.starts = append(y.starts, at)
		eachHostBuffer(b, func(buffer []byte) { at += mem.Padded(len(buffer)) })
		size = max(size, at)
	}
	y.room = pool.Allocate(size)
	return y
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
	for i, b := range y.batches {
		if device, ok := b.Device.(backend.Device); ok {
			copied, err := device.Copy(ctx, b)
			if err != nil {
				return err
			}
			copied.Release()
			continue
		}
		shares := max(1, min(y.threads, b.Rows/leastShare))
		parallel.Each(shares, func(share int) { y.copyShare(b, y.starts[i], share, shares) })
	}
	return nil
}

func (y *yardstick) copyShare(b *batch.Batch, at, share, shares int) {
	eachHostBuffer(b, func(buffer []byte) {
		from, to := len(buffer)*share/shares, len(buffer)*(share+1)/shares
		copy(y.room[at+from:], buffer[from:to])
		at += mem.Padded(len(buffer))
	})
}
