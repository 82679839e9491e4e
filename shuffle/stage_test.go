package shuffle_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// narrow returns rows of 16 bytes: a key and the row's number.
func narrow(rows int, key func(int) int64) arrow.RecordBatch {
	return recordOf(ints(rows, key), ints(rows, ascending))
}

// randomTrial has batches of any size, each with its own dictionaries, and a budget that is often short.
func randomTrial(seed uint64, payload arrow.DataType, mostRows int) trial {
	g := arrowgen.New(seed)
	n := arrowgen.Pick(g, 1, 3, 40, 700)
	c := trial{
		scheme: arrowgen.Pick[scheme.Scheme](g, scheme.Hash{Keys: []string{"c0"}, Partitions: n},
			scheme.RoundRobin{Partitions: n}),
		options: shuffle.Options{
			Budget: arrowgen.Pick(g, shuffle.MinBudget, 1<<18, 0), Target: arrowgen.Pick(g, 100, 3000, 0), InFlight: g.IntN(4),
		},
	}
	for range 8 {
		c.records = append(c.records, g.Record(arrowgen.Pick(g, 0, 1, g.IntN(100), g.IntN(mostRows)), int64Type, payload))
	}
	return c
}

func TestEveryRowArrivesOnceAndInOrder(t *testing.T) {
	for seed, payload := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		t.Run(payload.String(), func(t *testing.T) { randomTrial(uint64(seed), payload, 2000).run(t) })
	}
}

func TestPiecesAreFilledToTheTarget(t *testing.T) { inVenues(t, venues, piecesAreFilledToTheTarget) }

func piecesAreFilledToTheTarget(t *testing.T, v venue) {
	for _, batchRows := range []int64{50, 100_000} {
		sizes := map[scheme.Label][]int{}
		stats := trial{
			scheme:  scheme.RoundRobin{Partitions: 3},
			options: shuffle.Options{Engine: openEngine(t, v.backend), Target: 10_000 * 16},
			records: inBatches(v.table(100_000, ascending), batchRows),
			upload:  v.upload,
			watch:   func(p shuffle.Piece) { sizes[p.Label] = append(sizes[p.Label], p.Batch.Rows) },
		}.run(t)
		if want := []int{10_000, 10_000, 10_000, 3333}; !slices.Equal(sizes[2], want) {
			t.Errorf("batches of %d rows give pieces of %v, want %v", batchRows, sizes[2], want)
		}
		if stats.Rows != 100_000 || stats.Bytes != 1_600_000 || stats.Partitions[0].Bytes != 33_334*16 {
			t.Errorf("the counts are %+v", stats)
		}
	}
}

func TestLargePiecesAreBuiltOnSeveralThreads(t *testing.T) {
	engine := must(cleave.Open(cleave.Options{Threads: 4}))
	trial{
		scheme:  hashInto(8),
		options: shuffle.Options{Engine: engine, Target: 200_000},
		records: inBatches(narrow(200_000, scrambled), 70_000),
	}.run(t)
}

func TestStringsAreCutByTheirBytes(t *testing.T) {
	lengths := []int{96, 96, 96, 5000, 196, 96, 0, 0}
	var sizes []int
	stats := trial{
		scheme:  scheme.RoundRobin{Partitions: 1},
		options: shuffle.Options{Target: 300},
		records: inBatches(recordOf(texts(8, func(i int) string { return strings.Repeat("x", lengths[i]) })), 2),
		watch:   func(p shuffle.Piece) { sizes = append(sizes, p.Batch.Rows) },
	}.run(t)
	if want := []int{3, 1, 2, 2}; !slices.Equal(sizes, want) || stats.Bytes != 5580+8*4 {
		t.Errorf("pieces of %v rows and %d bytes, want %v", sizes, stats.Bytes, want)
	}
}

func TestSkewCountsEmptyPartitions(t *testing.T) {
	cuts := must(scheme.BoundariesOf([]arrow.DataType{int64Type}, []any{10}, []any{40}, []any{1000}))
	stats := trial{
		scheme:  scheme.Range{Keys: byKey, Boundaries: cuts},
		records: inBatches(narrow(100, ascending), 7),
	}.run(t)
	if stats.Skew != 2.4 {
		t.Errorf("partitions of 10, 30, 60 and 0 rows have the skew %v, want 2.4", stats.Skew)
	}
}

func TestSmallBatchesIntoManyPartitions(t *testing.T) {
	record := narrow(100*4096, scrambled)
	for _, n := range []int{10_000, 100_000} {
		if testing.Short() && n > 10_000 {
			continue
		}
		stage := newStage(t, hashInto(n), record.Schema(), shuffle.Options{})
		batches := inBatches(record, 4096)
		var stats shuffle.Stats
		allocations := testing.AllocsPerRun(1, func() { stats = must(stage.Run(t.Context(), streamOf(batches...), discard)) })
		if stats.Rows != record.NumRows() || stats.Pieces != int64(len(stats.Partitions)) || allocations > float64(6*n) {
			t.Errorf("%d rows into %d partitions: %d pieces, %v allocations", stats.Rows, n, stats.Pieces, allocations)
		}
	}
}

// meter is an allocator that knows the most that it has lent.
type meter struct {
	*batch.Pool
	mu   sync.Mutex
	peak int
}

func (m *meter) Allocate(size int) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.Pool.Allocate(size)
	m.peak = max(m.peak, m.InUse())
	return b
}

func TestTheBudgetHolds(t *testing.T) { inVenues(t, hostVenues, theBudgetHolds) }

func theBudgetHolds(t *testing.T, v venue) {
	const budget = 1 << 20
	rows := 300_000
	if v.backend == cleave.GPU {
		rows = 80_000 // the test driver is slow
	}
	for name, key := range map[string]func(int) int64{"uniform": scrambled, "skewed": heavyHalf} {
		record := v.table(rows, key)
		for _, batchRows := range []int64{300, 5000, 300_000} {
			pool := &meter{Pool: batch.NewPool()}
			defer pool.Close()
			engine := must(cleave.Open(cleave.Options{Backend: v.backend, Allocator: pool}))
			defer engine.Close()
			stage := newStage(t, hashInto(100), record.Schema(), shuffle.Options{Engine: engine, Budget: budget})
			stats := must(stage.Run(t.Context(), streamOf(inBatches(record, batchRows)...), discard))
			if stats.Rows != record.NumRows() || max(pool.peak, stats.PeakHeld) > budget || pool.peak < budget/2 ||
				pool.InUse() != 0 {
				t.Errorf("%s in batches of %d: %d rows, a peak of %d bytes, %d left", name, batchRows, stats.Rows, pool.peak,
					pool.InUse())
			}
		}
	}
}

func TestTheSourceKeepsPaceWithTheSink(t *testing.T) {
	records, ahead := inBatches(narrow(100_000, scrambled), 500), 0
	stage := newStage(t, hashInto(20), records[0].Schema(), shuffle.Options{Budget: 1 << 18, InFlight: 3})
	w := stage.Start(t.Context(), shuffle.Layout{}, func(_ context.Context, p shuffle.Piece) error {
		ahead -= p.Batch.Rows
		return nil
	})
	defer w.Close()
	for _, record := range records {
		check(t, w.Write(record))
		if ahead += 500; ahead*16 > 1<<18 {
			t.Fatalf("the source is %d rows ahead", ahead)
		}
	}
}

func TestTheLargestPartitionsGoFirst(t *testing.T) { inVenues(t, venues, theLargestPartitionsGoFirst) }

func theLargestPartitionsGoFirst(t *testing.T, v venue) {
	// Twenty heavy partitions pass the budget again and again, and the rare rows of twenty more lie among theirs.
	var cuts [][]any
	for key := 1; key < 40; key++ {
		cuts = append(cuts, []any{key})
	}
	stats := trial{
		scheme:  scheme.Range{Keys: byKey, Boundaries: must(scheme.BoundariesOf([]arrow.DataType{int64Type}, cuts...))},
		options: shuffle.Options{Engine: openEngine(t, v.backend), Budget: 1 << 18},
		records: inBatches(v.table(60_000, func(i int) int64 { return int64(i%20 + 20*min(i%101, 1)) }), 1000),
		upload:  v.upload,
	}.run(t)
	for _, p := range stats.Partitions {
		if rare := p.Label < 20; rare != (p.Pieces == 1) {
			t.Errorf("partition %d, of %d rows, went in %d pieces", p.Label, p.Rows, p.Pieces)
		}
	}
}

func TestFlushLetsTheStreamGoOn(t *testing.T) {
	records := inBatches(narrow(20, ascending), 5)
	engine := openEngine(t, cleave.CPU)
	stage := newStage(t, scheme.RoundRobin{Partitions: 3}, records[0].Schema(), shuffle.Options{Engine: engine})
	j := newJudge(engine, stage.Plan(), records)
	w := stage.Start(t.Context(), shuffle.Layout{}, j.sink)
	for i, record := range records {
		check(t, errors.Join(w.Write(record), w.Flush()))
		if rows := w.Stats().Rows; rows != int64(5*i+5) {
			t.Errorf("%d rows have gone after batch %d", rows, i)
		}
	}
	check(t, w.Write(records[0]))
	w.Abort()
	j.conclude(t, w.Stats())
	if err := w.Flush(); !errors.Is(err, cleave.ErrClosed) {
		t.Errorf("flushing after closing: %v", err)
	}
}

func TestAFailureAnywhereStopsTheStream(t *testing.T) {
	inVenues(t, venues, aFailureAnywhereStopsTheStream)
}

func aFailureAnywhereStopsTheStream(t *testing.T, v venue) {
	records, failure := inBatches(v.table(12_000, scrambled), 400), errors.New("failure")
	for _, where := range []string{"source", "sink", "cancel"} {
		for _, inFlight := range []int{1, 3} {
			t.Run(fmt.Sprint(where, inFlight), func(t *testing.T) {
				options := shuffle.Options{Engine: openEngine(t, v.backend), Budget: 1 << 17, InFlight: inFlight}
				stage := newStage(t, hashInto(7), records[0].Schema(), options)
				for at := 1; at < 15; at += v.stride() {
					ctx, cancel := context.WithCancel(t.Context())
					want, calls, failed := failure, 0, false
					step := func(here bool) error {
						if failed && (where != "cancel" || here) {
							t.Errorf("the stream goes on after call %d has failed", at)
						}
						if !here {
							return nil
						}
						if calls++; calls != at {
							return nil
						}
						if failed = true; where == "cancel" {
							cancel()
							want = context.Canceled
							return nil
						}
						return failure
					}
					source := trial{options: options, records: records, upload: v.upload}.stream(t).Batches
					_, err := stage.Run(ctx, shuffle.Stream{Batches: func(yield func(*batch.Batch, error) bool) {
						source(func(b *batch.Batch, err error) bool { return yield(b, cmp.Or(err, step(where == "source"))) })
					}}, func(context.Context, shuffle.Piece) error { return step(where != "source") })
					if !errors.Is(err, want) {
						t.Errorf("failing call %d gives %v", at, err)
					}
					cancel()
				}
			})
		}
	}
}

func TestBadInput(t *testing.T) {
	good := recordOf(texts(70_000, func(int) string { return "ab" }))
	broken := recordOf(texts(70_000, func(int) string { return "ab" }))
	arrow.GetData[int32](broken.Column(0).Data().Buffers()[1].Bytes())[6] = -1
	stage := newStage(t, hashInto(4), good.Schema(), shuffle.Options{Engine: openEngine(t, cleave.CPU)})

	_, err := stage.Run(t.Context(), streamOf(good, broken), discard)
	fault, ok := errors.AsType[*batch.ColumnError](err)
	if !ok || fault.Row != 70_005 || !errors.Is(err, batch.ErrMalformed) {
		t.Errorf("bad offsets in row 70005: %v", err)
	}
	if _, err := stage.Run(t.Context(), streamOf(good, narrow(1, ascending)), discard); !errors.Is(err,
		shuffle.ErrSchema) {
		t.Errorf("another schema: %v", err)
	}
	for _, options := range []shuffle.Options{{Budget: 1000}, {Target: -1}, {InFlight: -1}, {Rank: 2, Ranks: 2}} {
		if _, err := shuffle.New(hashInto(4), good.Schema(), options); !errors.Is(err, shuffle.ErrOptions) {
			t.Errorf("%+v: %v", options, err)
		}
	}
	if _, err := shuffle.New(hashInto(layout.MaxPartitions+1), good.Schema(), shuffle.Options{}); !errors.Is(err,
		batch.ErrLimit) {
		t.Errorf("too many partitions: %v", err)
	}
}
