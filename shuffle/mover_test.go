package shuffle_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

var nestedVenue = venue{backend: cleave.CPU, nested: true}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTinySlicesOfAWideTableKeepToTheBudget(t *testing.T) {
	const rows, partitions, budget = 1000, 4, 8 << 20
	inVenues(t, venues[1:], func(t *testing.T, v venue) {
		engine, record := openEngine(t, v.backend), manyColumns(rows, 200)
		table := must(batch.FromRecord(record))
		if v.resident {
			table = must(engine.Upload(t.Context(), record))
		}
		defer table.Release()
		stage := newStage(t, hashInto(partitions), record.Schema(), shuffle.Options{Engine: engine, Budget: budget})
		j := newJudge(engine, stage.Plan(), []arrow.RecordBatch{record})
		before, w := liveHeap(), stage.Start(t.Context(), shuffle.Layout{}, j.sink)
		defer w.Abort()
		for row := range rows {
			one := table.Slice(row, row+1)
			check(t, w.WriteBatch(one))
			if one.Release(); row%111 == 0 && liveHeap()-before > budget {
				t.Fatalf("%d rows of 216 bytes hold %d", row, liveHeap()-before)
			}
		}
		check(t, w.Flush())
		if j.conclude(t, w.Stats()); w.Stats().Pieces != partitions {
			t.Errorf("%d pieces, though the rows fit the budget many times over", w.Stats().Pieces)
		}
	})
}

func TestSmallSlicesOfLargeTablesDoNotKeepThem(t *testing.T) {
	const budget, tableSize = 1 << 20, 1 << 19
	source := memory.NewCheckedAllocator(memory.DefaultAllocator)
	record := nestedVenue.table(tableSize/16, scrambled)
	copier := must(cleave.Open(cleave.Options{Allocator: source}))
	stage := newStage(t, hashInto(4), record.Schema(), shuffle.Options{Engine: openEngine(t, cleave.CPU), Budget: budget})
	w := stage.Start(t.Context(), shuffle.Layout{}, discard)
	defer w.Abort()
	for range 20 {
		table := must(copier.Compact(t.Context(), must(batch.FromRecord(record))))
		few := table.Slice(5, 15)
		check(t, w.WriteBatch(few))
		few.Release()
		if table.Release(); source.CurrentAlloc() > budget {
			t.Fatalf("the stream keeps %d bytes of its source", source.CurrentAlloc())
		}
	}
	if check(t, w.Flush()); w.Stats().Rows != 200 || w.Stats().Pieces != 4 {
		t.Errorf("the counts are %+v", w.Stats())
	}
}

func TestANestedPieceKeepsNoOtherRowsAlive(t *testing.T) {
	for _, batchRows := range []int64{70_000, 140_000} {
		for _, partitions := range []int{20, 2000} {
			allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
			engine, kept := must(cleave.Open(cleave.Options{Allocator: allocator})), (*batch.Batch)(nil)
			records := inBatches(nestedVenue.table(140_000, scrambled), batchRows)
			stage := newStage(t, hashInto(partitions), records[0].Schema(), shuffle.Options{Engine: engine})
			must(stage.Run(t.Context(), streamOf(records...), func(_ context.Context, p shuffle.Piece) error {
				if p.Label == 7 {
					kept = p.Batch.Slice(0, p.Batch.Rows)
				}
				return nil
			}))
			if most := 16*kept.Rows + 3*mem.Alignment; allocator.CurrentAlloc() > most {
				t.Errorf("a piece of %d rows keeps %d bytes", kept.Rows, allocator.CurrentAlloc())
			}
		}
	}
}

func TestSmallBatchesAroundALargeOneKeepTheirTurns(t *testing.T) {
	small, large := nestedVenue.table(10, scrambled), nestedVenue.table(70_000, ascending)
	trial{scheme: scheme.RoundRobin{Partitions: 7}, records: []arrow.RecordBatch{small, small, large, small}}.run(t)
}

func TestAPieceOfAnyTypeIsWrittenAsItWouldBePacked(t *testing.T) {
	for seed, payload := range arrowgen.OtherTypes {
		c := randomTrial(uint64(seed), payload, 300)
		c.options.Budget, c.watch = shuffle.MinBudget, func(p shuffle.Piece) { checkWire(t, p) }
		c.run(t)
	}
}

// tagged is an extension type that no header can name, since it is not registered.
type tagged struct{ arrow.ExtensionType }

func TestAPackedPieceHasItsInputsTypes(t *testing.T) {
	inVenues(t, venues[1:], func(t *testing.T, v venue) {
		storage := lists(100, func(i int) int { return i % 3 })
		dataType := &tagged{arrowtype.Extension("example.tagged", "", storage.DataType())}
		record := recordOf(ints(100, scrambled), array.NewExtensionArrayWithStorage(dataType, storage))
		trial{
			scheme: hashInto(3), options: shuffle.Options{Engine: openEngine(t, v.backend)},
			records: []arrow.RecordBatch{record}, upload: v.upload,
			watch: func(p shuffle.Piece) {
				if got := p.Batch.Columns[1].Type; got != dataType || p.Batch.Schema != record.Schema() {
					t.Errorf("a piece has the type %T, or another schema", got)
				}
			},
		}.run(t)
	})
}

func TestAFaultAmongJoinedBatchesHasItsRow(t *testing.T) {
	records := make([]arrow.RecordBatch, 7)
	for i := range records {
		records[i] = nestedVenue.table(10, scrambled)
	}
	records[4].Column(1).(*array.List).Offsets()[6] = -1
	stage := newStage(t, hashInto(4), records[0].Schema(), shuffle.Options{Engine: openEngine(t, cleave.CPU)})
	_, err := stage.Run(t.Context(), streamOf(records...), discard)
	if fault, ok := errors.AsType[*batch.ColumnError](err); !ok || fault.Row != 45 {
		t.Errorf("bad offsets in row 45: %v", err)
	}
}

// panicOf returns what work panics with, or "".
func panicOf(work func()) (cause string) {
	defer func() {
		if r := recover(); r != nil {
			cause = fmt.Sprint(r)
		}
	}()
	work()
	return ""
}

// The engine's cleanup finds what is left behind.
func TestASinkThatPanicsLeavesNothing(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		// Pieces fill, memory runs short, and the rest is flushed.
		c := trial{records: inBatches(v.table(5000, heavyHalf), 500), upload: v.upload}
		c.options = shuffle.Options{Engine: openEngine(t, v.backend), Budget: shuffle.MinBudget}
		stage := newStage(t, hashInto(5), c.records[0].Schema(), c.options)
		stream := c.stream(t)
		pieces := must(stage.Run(t.Context(), stream, discard)).Pieces
		for at := 0; at < int(pieces); at += v.stride() {
			left := at
			cause := panicOf(func() {
				must(stage.Run(t.Context(), stream, func(context.Context, shuffle.Piece) error {
					if left--; left < 0 {
						panic("the sink failed")
					}
					return nil
				}))
			})
			if cause != "the sink failed" {
				t.Errorf("at piece %d of %d, the caller recovers %q", at, pieces, cause)
			}
		}
	})
}

// brittle is an allocator that panics at one call.
type brittle struct {
	memory.Allocator
	left atomic.Int32
}

func (b *brittle) Allocate(size int) []byte {
	if b.left.Add(-1) == 0 {
		panic("the allocator failed")
	}
	return b.Allocator.Allocate(size)
}

func TestAPanicInAMoveReachesTheCaller(t *testing.T) {
	allocator := &brittle{Allocator: memory.DefaultAllocator}
	options := shuffle.Options{Engine: must(cleave.Open(cleave.Options{Allocator: allocator})), InFlight: 3}
	record := nestedVenue.table(70_000, ascending)
	stage := newStage(t, scheme.RoundRobin{Partitions: 2}, record.Schema(), options)
	for name, end := range map[string]func(*shuffle.Writer){
		"flush": func(w *shuffle.Writer) { check(t, w.Flush()) },
		"abort": (*shuffle.Writer).Abort,
	} {
		allocator.left.Store(1)
		w := stage.Start(t.Context(), shuffle.Layout{}, discard)
		check(t, w.Write(record))
		for allocator.left.Load() > 0 {
			runtime.Gosched()
		}
		if cause := panicOf(func() { end(w) }); !strings.HasPrefix(cause, "the allocator failed") {
			t.Errorf("at the %s, the caller recovers %q", name, cause)
		}
		w.Abort()
	}
}
