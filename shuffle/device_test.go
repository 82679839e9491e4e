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
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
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
				finish := simctl.FailCall(t, simctl.AnyCall, n, driver.ErrLaunchFailed)
				stats, err := stage.Run(context.Background(), c.stream(t), discard)
				if failed = finish(); !errors.Is(err, driver.ErrLaunchFailed) && (err != nil || stats.Rows != 300) {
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

// resident returns a stream of a table that is on the device already, in slices.
func resident(t *testing.T, engine *cleave.Engine, record arrow.RecordBatch, batchRows int) shuffle.Stream {
	table := must(engine.Upload(t.Context(), record))
	t.Cleanup(table.Release)
	return shuffle.Stream{Batches: func(yield func(*batch.Batch, error) bool) {
		turn := func(from int) bool {
			b := table.Slice(from, min(from+batchRows, table.Rows))
			defer b.Release()
			return yield(b, nil)
		}
		for from := 0; from < table.Rows && turn(from); {
			from += batchRows
		}
	}}
}

func TestResidentRowsTakeAFewCallsForEachLoad(t *testing.T) {
	simctl.OpenSimulated(t)
	inVenues(t, deviceVenues, func(t *testing.T, v venue) {
		const rows, mostLaunches, mostWaits, uploadForAPiece = 1 << 17, 64, 24, 1 << 10
		engine, record := openEngine(t, cleave.GPU), v.table(rows, scrambled)
		stream := resident(t, engine, record, rows/8)
		for name, options := range map[string]shuffle.Options{
			"one load":                      {Engine: engine},
			"one load of many pieces":       {Engine: engine, Target: 500},
			"two loads of many pieces":      {Engine: engine, Budget: 8 << 20, Target: 1000},
			"a load that runs memory short": {Engine: engine, Budget: 6 << 20, Target: 1 << 18},
		} {
			for _, partitions := range []int{16, 4096} {
				stage, before := newStage(t, hashInto(partitions), record.Schema(), options), simctl.ReadCounters()
				pieces := must(stage.Run(t.Context(), stream, pack)).Pieces
				after := simctl.ReadCounters()
				launches, waits, uploaded := after.Launches-before.Launches, after.HostWaits-before.HostWaits, after.UploadBytes-before.UploadBytes
				if launches > mostLaunches || waits > mostWaits || uploaded > uploadForAPiece*pieces {
					t.Errorf("%s: %d pieces of %d partitions take %d launches, %d waits and %d bytes of uploads",
						name, pieces, partitions, launches, waits, uploaded)
				}
			}
		}
	})
}

func TestResidentRowsGoStraightIntoTheirPieces(t *testing.T) {
	simctl.OpenSimulated(t)
	simctl.CheckLeaks(t)
	engine, record := openEngine(t, cleave.GPU), narrow(20_000, scrambled)
	for _, partitions := range []int{16, 4096} {
		stream := resident(t, engine, record, int(record.NumRows()))
		costOf := func(run func()) (launches, waits int64) {
			before := simctl.ReadCounters()
			run()
			after := simctl.ReadCounters()
			return after.Launches - before.Launches, after.HostWaits - before.HostWaits
		}
		p := must(engine.New(hashInto(partitions), record.Schema()))
		want, _ := costOf(func() {
			for b := range stream.Batches {
				must(p.PartitionPacked(t.Context(), b)).Release()
			}
		})
		stage := newStage(t, hashInto(partitions), record.Schema(), shuffle.Options{Engine: engine})
		if launches, waits := costOf(func() { must(stage.Run(t.Context(), stream, pack)) }); launches != want || waits != 1 {
			t.Errorf("into %d partitions, %d launches and %d waits; one scatter takes %d and 1", partitions, launches, waits, want)
		}
	}
}

// moody is an allocator that can be told to refuse once.
type moody struct {
	deviceMeter
	refuses bool
}

func (m *moody) Allocate(size int, stream cuda.Stream) (cuda.DevicePtr, error) {
	if m.refuses {
		m.refuses = false
		return 0, driver.ErrOutOfMemory
	}
	return m.deviceMeter.Allocate(size, stream)
}

// Under this budget each load is scattered packed, and has bodies that are too large, too small or out of turn. The
// device may have no room to join those.
func TestSkewedResidentRowsKeepTheirOrder(t *testing.T) {
	device := simctl.OpenDevice(t)
	for _, full := range []bool{false, true} {
		const target = 20_000
		key := func(i int) int64 { return scrambled(i) % int64(1+i%200) * int64(min(i%3, 1)) }
		c := trial{
			options: shuffle.Options{Engine: openEngine(t, cleave.GPU), Budget: 1 << 20, Target: target},
			records: inBatches(narrow(60_000, key), 12_000), upload: places["device"],
		}
		stage, allocator := newStage(t, hashInto(100), c.records[0].Schema(), c.options), &moody{deviceMeter: deviceMeter{device: device}}
		j := newJudge(c.options.Engine, stage.Plan(), c.records)
		stats := must(stage.Run(cleave.OnStream(t.Context(), 0, allocator), c.stream(t), func(_ context.Context, p shuffle.Piece) error {
			if allocator.refuses = allocator.refuses || full && j.pieces == 0; 16*p.Batch.Rows > target {
				t.Errorf("a piece has %d rows", p.Batch.Rows)
			}
			return j.sink(t.Context(), p)
		}))
		if j.conclude(t, stats); allocator.lent.Load() != 0 {
			t.Errorf("%d bytes are left", allocator.lent.Load())
		}
	}
}

// deviceMeter is an allocator that knows how much it has lent, and the most.
type deviceMeter struct {
	device     driver.Device
	lent, peak atomic.Int64
}

func newDeviceMeter(t *testing.T) *deviceMeter { return &deviceMeter{device: simctl.OpenDevice(t)} }

func (m *deviceMeter) Allocate(size int, _ cuda.Stream) (cuda.DevicePtr, error) {
	m.peak.Store(max(m.peak.Load(), m.lent.Add(int64(size))))
	return m.device.Alloc(size)
}

func (m *deviceMeter) Free(address cuda.DevicePtr, size int, _ cuda.Stream) {
	m.lent.Add(-int64(size))
	if err := m.device.Do(func() error { return m.device.Free(address) }); err != nil {
		panic(err)
	}
}

// The sink is called when the most is held, and no scratch memory.
func TestTheBudgetHoldsOnTheDevice(t *testing.T) {
	inVenues(t, deviceVenues, func(t *testing.T, v venue) {
		const rows, budget = 50_000, 1 << 19
		engine, meter := openEngine(t, cleave.GPU), newDeviceMeter(t)
		ctx := cleave.OnStream(t.Context(), 0, meter)
		for name, key := range map[string]func(int) int64{"uniform": scrambled, "skewed": heavyHalf} {
			record := v.table(rows, key)
			stream := resident(t, engine, record, 3000)
			for _, partitions := range []int{4, 100, 1000} {
				stage, peak := newStage(t, hashInto(partitions), record.Schema(), shuffle.Options{Engine: engine, Budget: budget}), int64(0)
				stats := must(stage.Run(ctx, stream, func(context.Context, shuffle.Piece) error {
					peak = max(peak, meter.lent.Load())
					return nil
				}))
				if stats.Rows != rows || peak > budget || peak < budget/4 || meter.lent.Load() != 0 {
					t.Errorf("%s into %d: %d rows, a peak of %d bytes, %d left", name, partitions, stats.Rows, peak, meter.lent.Load())
				}
			}
		}
	})
}
