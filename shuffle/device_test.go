package shuffle_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/arrowgen"
	"github.com/cleave-go/cleave/internal/simdriver/simctl"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

var places = map[string]func(i int) bool{
	"host":   func(int) bool { return false },
	"device": func(int) bool { return true },
	"mixed":  func(i int) bool { return i%3 == 0 },
}

func TestOnTheGPU(t *testing.T) {
	simctl.OpenDevice(t)
	for name, upload := range places {
		t.Run(name, func(t *testing.T) {
			if simctl.Simulated() {
				simctl.CheckLeaks(t)
			}
			engine := openEngine(t, cleave.GPU)
			for seed, payload := range []arrow.DataType{arrow.BinaryTypes.String, arrow.ListOf(int64Type), tinyDictionary} {
				c := randomTrial(uint64(seed), payload, 300)
				c.scheme, c.options.Engine, c.upload = scheme.Hash{Keys: []string{"c0"}, Partitions: 5}, engine, upload
				c.watch = func(p shuffle.Piece) {
					if onDevice := p.Batch.Device != nil; name != "mixed" && onDevice != upload(0) {
						t.Errorf("a piece is on %v", p.Batch.Device)
					}
				}
				c.run(t)
			}
		})
	}
}

func wide(seed uint64, rows int) arrow.RecordBatch {
	return arrowgen.New(seed).Record(rows, int64Type, &arrow.FixedSizeBinaryType{ByteWidth: 2048})
}

func TestABatchTooLargeForTheDeviceIsCutUp(t *testing.T) {
	simctl.OpenSimulated(t)
	simctl.CheckLeaks(t)
	c := trial{scheme: scheme.RoundRobin{Partitions: 7}, options: shuffle.Options{Engine: openEngine(t, cleave.GPU)}}
	simctl.SetMemorySize(t, 1<<20)
	c.records = []arrow.RecordBatch{wide(1, 600), wide(2, 3), wide(3, 500)}
	c.run(t)

	huge := arrowgen.New(1).Record(2, &arrow.FixedSizeBinaryType{ByteWidth: 2 << 20})
	_, err := newStage(t, c.scheme, huge.Schema(), c.options).Run(t.Context(), streamOf(huge), discard)
	if !errors.Is(err, gpu.ErrOutOfMemory) {
		t.Errorf("one row that does not fit: %v", err)
	}
}

func TestAFullDeviceIsFlushed(t *testing.T) {
	simctl.OpenSimulated(t)
	simctl.CheckLeaks(t)
	c := trial{
		scheme:  scheme.RoundRobin{Partitions: 3},
		options: shuffle.Options{Engine: openEngine(t, cleave.GPU), Budget: 4 << 20},
		records: []arrow.RecordBatch{wide(1, 200)},
		upload:  places["device"],
	}
	simctl.SetMemorySize(t, 800<<10)
	if stats := c.run(t); stats.Pieces <= 3 {
		t.Errorf("%d pieces; the device cannot have held all the rows twice", stats.Pieces)
	}
}

func TestDriverCallsFailingInTurn(t *testing.T) {
	simctl.OpenSimulated(t)
	record, stride := narrow(300, scrambled), 3
	if testing.Short() {
		stride = 23
	}
	for _, place := range []string{"host", "device"} {
		for n, failed := 1, true; failed; n += stride {
			t.Run(fmt.Sprint(place, n), func(t *testing.T) {
				simctl.CheckLeaks(t)
				c := trial{options: shuffle.Options{Engine: openEngine(t, cleave.GPU)}, upload: places[place]}
				c.records = inBatches(record, 100)
				stage := newStage(t, hashInto(2), record.Schema(), c.options)
				finish := simctl.FailCall(t, simctl.AnyCall, n, cuda.ErrLaunchFailed)
				stats, err := stage.Run(context.Background(), c.stream(t), discard)
				if failed = finish(); !errors.Is(err, cuda.ErrLaunchFailed) && (err != nil || stats.Rows != 300) {
					t.Errorf("%d rows, %v", stats.Rows, err)
				}
			})
		}
	}
}

// gate is an allocator that makes its callers wait until there are so many of them.
type gate struct {
	memory.Allocator
	missing atomic.Int32
	open    chan struct{}
}

func (g *gate) Allocate(size int) []byte {
	switch missing := g.missing.Add(-1); {
	case missing == 0:
		close(g.open)
	case missing > 0:
		<-g.open
	}
	return g.Allocator.Allocate(size)
}

// The test ends only if three calls are downloading at once.
func TestHostBatchesOverlapOnTheGPU(t *testing.T) {
	simctl.OpenDevice(t)
	results := &gate{Allocator: memory.DefaultAllocator, open: make(chan struct{})}
	engine := must(cleave.Open(cleave.Options{Backend: cleave.GPU, Allocator: results}))
	defer engine.Close()
	results.missing.Store(3)
	trial{
		scheme:  hashInto(4),
		options: shuffle.Options{Engine: engine, Budget: 1 << 18},
		records: []arrow.RecordBatch{narrow(3000, scrambled)},
	}.run(t)
}
