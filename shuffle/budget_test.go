package shuffle_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

var (
	scale = flag.Int("shapes.scale", 1, "strain budgets that are so many times as large")
	draws = flag.Int("shapes.draws", 1, "try each shape with so many draws of its partitions and batches; 9 is all")
)

// A heapGauge knows the most that was seen to be held at once: on the Go heap, and in whatever else its caller counts.
type heapGauge struct {
	mu           sync.Mutex
	before, peak int
	mostOthers   int
	looks, due   int
}

func newHeapGauge() *heapGauge {
	runtime.GC() // a second time, for what lies in a sync.Pool
	return &heapGauge{before: liveHeap()}
}

// look has to collect the garbage, so it does that only when the others reach a new height, and ever more seldom
// besides.
func (g *heapGauge) look(others, budget int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.looks++; others > max(g.mostOthers+budget/32, budget/2) || g.looks > g.due {
		g.mostOthers, g.due = max(g.mostOthers, others), g.looks*3/2+4
		g.peak = max(g.peak, others+liveHeap()-g.before)
	}
}

// A watchedPool calls a function after each allocation.
type watchedPool struct {
	*batch.Pool
	watch func()
}

func (p watchedPool) Allocate(size int) []byte {
	defer p.watch()
	return p.Pool.Allocate(size)
}

// A strain is a stream of a shape. Its key is the row's number, and the other columns repeat after a few batches.
type strain struct {
	shape
	budget, partitions int
	batches, batchRows int

	schema   *arrow.Schema
	payloads []arrow.RecordBatch
}

var (
	strainPartitions = []int{3, 300, 1 << 24}
	strainBatches    = []int{1, 12, 300}
)

func newStrain(r *rand.Rand, s shape, budget, partitions, batches int) *strain {
	const budgetsOfRows = 2
	c := &strain{shape: s, budget: budget, partitions: partitions, batches: batches}
	rows := budgetsOfRows * budget / s.rowSize(budget)
	if partitions > rows { // each row is then a piece
		rows = min(rows, budget>>12)
	}
	c.batches, c.batchRows = min(batches, rows), max(rows/batches, 1)
	for len(c.payloads) == 0 || !s.shared && len(c.payloads) < min(batches, 3) {
		columns := s.columns(maker{Rand: r, rows: c.batchRows, budget: budget})
		c.payloads = append(c.payloads, recordOf(append(one(ints(c.batchRows, ascending)), columns...)...))
	}
	c.schema = c.payloads[0].Schema()
	return c
}

func (c *strain) String() string {
	return fmt.Sprintf("%s, %d batches of %d rows into %d", c.name, c.batches, c.batchRows, c.partitions)
}

// batch returns batch i, with buffers of its own from an allocator unless the shape shares them.
func (c *strain) batch(i int, allocator memory.Allocator) *batch.Batch {
	b := must(batch.FromRecord(c.payloads[i%len(c.payloads)]))
	defer b.Release()
	own := reshape.Like(b, b.Rows)
	own.Schema = c.schema
	for k, column := range b.Columns {
		if k > 0 && c.shared {
			own.Columns[k] = reshape.Retained(column)
			continue
		}
		own.Columns[k] = reshape.Mapped(column, func(from batch.Buffer) batch.Buffer {
			to := batch.NewBuffer(allocator, from.Len())
			copy(to.Bytes(), batch.Bytes(from))
			return to
		})
	}
	for row, keys := 0, mem.View[int64](batch.Bytes(own.Columns[0].Values)); row < b.Rows; row++ {
		keys[row] = int64(i*b.Rows + row)
	}
	return own
}

// checker returns a sink that takes each partition's rows only in order, which then all come once if their count is
// right. It compares a value of the last row of some pieces.
func (c *strain) checker(engine *cleave.Engine) shuffle.Sink {
	rows := c.batches * c.batchRows
	keys := recordOf(ints(rows, ascending))
	ids := must(must(cleave.New(hashInto(c.partitions), keys.Schema())).Route(context.Background(), keys)).Values()
	before, last := make([]int, rows), map[uint32]int{} // plus 1
	for row, id := range ids {
		before[row], last[id] = last[id], row+1
	}
	arrived, pieces := make([]bool, rows+1), 0
	arrived[0] = true
	return func(ctx context.Context, p shuffle.Piece) error {
		k := 1 + p.Batch.Rows%(len(p.Batch.Columns)-1)
		two := p.Batch.Select([]int{0, k})
		defer two.Release()
		piece, err := engine.Download(ctx, two)
		if err != nil {
			return err
		}
		defer piece.Release()
		numbers := piece.Column(0).(*array.Int64).Int64Values()
		for _, row := range numbers {
			if scheme.Label(ids[row]) != p.Label || arrived[row+1] || !arrived[before[row]] {
				return fmt.Errorf("row %d comes out of turn, or to partition %d", row, p.Label)
			}
			arrived[row+1] = true
		}
		if pieces++; pieces%16 != 1 {
			return nil
		}
		at := len(numbers) - 1
		from := c.payloads[int(numbers[at])/c.batchRows%len(c.payloads)].Column(k)
		want := reference.AppendValue(nil, from.Data(), int(numbers[at])%c.batchRows)
		if !bytes.Equal(reference.AppendValue(nil, piece.Column(1).Data(), at), want) {
			return fmt.Errorf("row %d has another value in column %d", numbers[at], k)
		}
		return nil
	}
}

// statsPerPartition is what a stream may take beyond its budget for each partition that has had rows.
const statsPerPartition = 150

// peakOnHost returns the most that the stream has held, apart from the batch that it was being given.
func (c *strain) peakOnHost(t *testing.T) (peak int, _ shuffle.Stats) {
	source, pool := batch.NewPool(), watchedPool{Pool: batch.NewPool()}
	defer source.Close()
	defer pool.Close()
	var gauge *heapGauge
	inHand := 0
	var pieces atomic.Int64 // of which each may be a partition's first
	pool.watch = func() {
		stats := statsPerPartition * min(int(pieces.Load()), c.partitions)
		gauge.look(pool.InUse()+max(source.InUse()-inHand, 0)-stats, c.budget)
	}
	engine := must(cleave.Open(cleave.Options{Backend: cleave.CPU, Allocator: pool}))
	stage := must(shuffle.New(hashInto(c.partitions), c.schema, shuffle.Options{Engine: engine, Budget: c.budget}))
	sink := c.checker(engine)
	gauge = newHeapGauge()
	w := stage.Start(t.Context(), shuffle.Layout{}, func(ctx context.Context, p shuffle.Piece) error {
		pieces.Add(1)
		pool.watch()
		return sink(ctx, p)
	})
	defer w.Abort()
	for i := range c.batches {
		kept := source.InUse()
		b := c.batch(i, source)
		inHand = source.InUse() - kept
		check(t, w.WriteBatch(b))
		b.Release()
		inHand = 0
		pool.watch()
	}
	check(t, w.Close())
	if left := pool.InUse() + source.InUse(); left != 0 {
		t.Errorf("%d bytes are left", left)
	}
	return gauge.peak, w.Stats()
}

// peakOnDevice returns the most device memory that the stream's own calls have had.
func (c *strain) peakOnDevice(t *testing.T) (peak int, _ shuffle.Stats) {
	meter, engine := newDeviceMeter(t), openEngine(t, cleave.GPU)
	stage := newStage(t, hashInto(c.partitions), c.schema, shuffle.Options{Engine: engine, Budget: c.budget})
	sink := c.checker(engine)
	metered := cleave.OnStream(t.Context(), 0, meter)
	w := stage.Start(metered, shuffle.Layout{}, func(_ context.Context, p shuffle.Piece) error {
		return sink(t.Context(), p)
	})
	defer w.Abort()
	for i := range c.batches {
		b := must(engine.Upload(t.Context(), must(c.batch(i, memory.DefaultAllocator).Record())))
		check(t, w.WriteBatch(b))
		b.Release()
	}
	check(t, w.Close())
	return int(meter.peak.Load()), w.Stats()
}

func TestTheBudgetHoldsForEveryShapeOfTable(t *testing.T) {
	t.Run("host", func(t *testing.T) { strainEach(t, shapes(), 4<<20, (*strain).peakOnHost) })
	t.Run("device", func(t *testing.T) {
		some := slices.DeleteFunc(shapes(), func(s shape) bool { return *scale == 1 && !s.quick })
		strainEach(t, some, 1<<19, (*strain).peakOnDevice)
	})
}

func strainEach(t *testing.T, shapes []shape, budget int, run func(*strain, *testing.T) (int, shuffle.Stats)) {
	if testing.Short() {
		t.Skip("it measures memory")
	}
	budget *= *scale
	for seed, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			ways := r.Perm(len(strainPartitions) * len(strainBatches))
			for _, way := range ways[:min(*draws, len(ways))] {
				n := len(strainBatches)
				c := newStrain(r, s, budget, strainPartitions[way/n], strainBatches[way%n])
				peak, stats := run(c, t)
				t.Logf("%v: %d pieces, %d%% of the budget", c, stats.Pieces, 100*peak/budget)
				if peak > budget || stats.Rows != int64(c.batches*c.batchRows) {
					t.Errorf("%v: %d rows arrive, and the peak is %d bytes of %d", c, stats.Rows, peak, budget)
				}
			}
		})
	}
}
