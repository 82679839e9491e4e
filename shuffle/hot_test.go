package shuffle_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// hotOver gives each of some int64 keys the first so many partitions of a hash.
func hotOver(h scheme.Hash, partitions int, keys ...int64) scheme.Spread {
	s, plan := scheme.Spread{Hash: h}, must(h.Bind(arrow.NewSchema([]arrow.Field{{Name: h.Keys[0], Type: int64Type}}, nil)))
	for _, key := range keys {
		s.Hot = append(s.Hot, scheme.HotKey{Hash: must(plan.Hash(key)), Partitions: rand.New(rand.NewPCG(0, 0)).Perm(partitions)})
	}
	return s
}

func replicaOf(s scheme.Spread) scheme.Replicate { return must(s.Counterpart(scheme.InnerJoin)) }

func TestHotKeysGoThroughTheStageHoweverTheyAreBatched(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		rows, engine := 12_000, openEngine(t, v.backend)
		if v.backend == cleave.GPU {
			rows = 600 // the test driver is slow
		}
		// Hot rows come alone, in a crowd, and last.
		record := v.table(rows, func(i int) int64 {
			if i == 7 || i > 100 && i < 300 && i%2 == 0 || i == rows-1 {
				return int64(i % 4 / 2)
			}
			return scrambled(i + 1)
		})
		for _, c := range []struct{ partitions, batchRows, budget int }{{9, rows, 0}, {9, 77, shuffle.MinBudget}, {1 << 20, rows / 2, 0}} {
			spread := hotOver(hashInto(c.partitions), 5, 0, 1)
			for _, s := range []scheme.Scheme{spread, replicaOf(spread)} {
				records := inBatches(record, int64(c.batchRows))
				if c.partitions > rows { // each row is a piece
					records = inBatches(record.NewSlice(0, 130), 70)
				}
				trial{scheme: s, options: shuffle.Options{Engine: engine, Budget: c.budget}, records: records, upload: v.upload}.run(t)
			}
		}
	})
}

func TestEveryTypeIsReplicatedByTheStage(t *testing.T) {
	for seed, payload := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		c := randomTrial(uint64(seed), payload, 200)
		h := scheme.Hash{Keys: []string{"c0"}, Partitions: 6}
		spread, plan := hotOver(h, 3, 0, 1, -1), must(h.Bind(c.records[0].Schema()))
		spread.Hot = append(spread.Hot, scheme.HotKey{Hash: must(plan.Hash(nil)), Partitions: []int{1, 5}})
		c.scheme = replicaOf(spread)
		t.Run(payload.String(), func(t *testing.T) { c.run(t) })
	}
}

// A few long rows are hot, so that their replicas are many times the budget, and the batch's mean row is no guide.
func TestReplicasKeepToTheBudget(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		const budget, rows, partitions, hotRows = 1 << 18, 500, 64, 2
		key := func(i int) int64 { return int64(max(i-hotRows+1, 0)) }
		long := texts(rows, func(i int) string { return strings.Repeat("x", budget/24*int(1-min(key(i), 1))) })
		record := recordOf(append(v.table(rows, key).Columns(), long)...)

		pool, ctx := &meter{Pool: batch.NewPool()}, t.Context()
		defer pool.Close()
		engine := must(cleave.Open(cleave.Options{Backend: v.backend, Allocator: pool}))
		defer engine.Close()
		pool.peak = 0 // of the device's check
		stream, peak := streamOf(record), func() int { return pool.peak }
		if v.resident {
			device := newDeviceMeter(t)
			stream, ctx = resident(t, engine, record, rows), cleave.OnStream(ctx, 0, device)
			peak = func() int { return int(device.peak.Load()) }
		}
		rule := replicaOf(hotOver(hashInto(partitions), partitions, 0))
		stats := must(newStage(t, rule, record.Schema(), shuffle.Options{Engine: engine, Budget: budget}).Run(ctx, stream, discard))
		if want := int64(rows + hotRows*(partitions-1)); stats.Rows != want || peak() > budget {
			t.Errorf("%d rows of %d arrive, with a peak of %d bytes", stats.Rows, want, peak())
		}
	})
}

// Every row is hot and short, so the lists from which copies are made outweigh them.
func TestTheListsOfReplicasKeepToTheBudget(t *testing.T) {
	inVenues(t, hostVenues[:2], func(t *testing.T, v venue) {
		const budget, rows = 4 << 20, 100_000
		record, pool := v.table(rows, func(int) int64 { return 0 }), watchedPool{Pool: batch.NewPool()}
		defer pool.Close()
		var gauge *heapGauge
		pool.watch = func() { gauge.look(pool.InUse(), budget) }
		options := shuffle.Options{Engine: must(cleave.Open(cleave.Options{Backend: v.backend, Allocator: pool})), Budget: budget}
		stage := newStage(t, replicaOf(hotOver(hashInto(8), 4, 0)), record.Schema(), options)
		gauge = newHeapGauge()
		if stats := must(stage.Run(t.Context(), streamOf(record), discard)); stats.Rows != 4*rows || gauge.peak > budget {
			t.Errorf("%d rows arrive, with a peak of %d bytes", stats.Rows, gauge.peak)
		}
		runtime.KeepAlive(record)
	})
}

func skewOf(rows []int64) float64 {
	var total int64
	for _, n := range rows {
		total += n
	}
	return float64(slices.Max(rows)) * float64(len(rows)) / float64(total)
}

func TestRowsThatRecurAreDealtEvenly(t *testing.T) {
	for _, period := range []int{1, 2, 3, 4, 6, 8, 13, 21, 61, 64} {
		record := recordOf(ints(3000*period, func(i int) int64 { return int64(min(i%period, 1)) }))
		for _, partitions := range []int{2, 3, 8} {
			spread := hotOver(hashInto(partitions+1), partitions, 0, 1)
			spread.Hot[1].Partitions = []int{partitions}
			if rows := rowsByPartition(spread, record)[:partitions]; skewOf(rows) > 1.1 {
				t.Errorf("a key in every %d rows is dealt out as %v", period, rows)
			}
		}
	}
}

func TestManyShortStreamsComeOutEven(t *testing.T) {
	const ranks, partitions = 400, 40
	record, rows := recordOf(ints(2, func(int) int64 { return 0 })), make([]int64, partitions)
	for rank := range ranks {
		stage := newStage(t, hotOver(hashInto(partitions), partitions, 0), record.Schema(), shuffle.Options{Rank: rank, Ranks: ranks})
		for _, p := range must(stage.Run(t.Context(), streamOf(record), discard)).Partitions {
			rows[p.Label] += p.Rows
		}
	}
	if skewOf(rows) > 1.2 {
		t.Errorf("the rows are %v", rows)
	}
}

func TestAStreamWithHotKeysProvesNothing(t *testing.T) {
	record, spread := narrow(100, heavyHalf), hotOver(hashInto(4), 3, 0)
	var layouts []shuffle.Layout
	for _, s := range []scheme.Scheme{spread.Hash, spread, replicaOf(spread), scheme.Spread{Hash: spread.Hash}} {
		layouts = append(layouts, newStage(t, s, record.Schema(), shuffle.Options{}).Layout())
	}
	for _, s := range []scheme.Scheme{spread, replicaOf(spread)} {
		for _, layout := range layouts {
			if (trial{scheme: s, records: []arrow.RecordBatch{record}, layout: layout}).run(t).PassedThrough {
				t.Errorf("a %T hands on a stream that has the layout %+v", s, layout)
			}
		}
	}
	for _, hot := range layouts[1:] {
		if slices.ContainsFunc(layouts, hot.CoPartitionedWith) || hot.InterRank.Kind != "" {
			t.Errorf("%+v claims too much", hot)
		}
		if (trial{scheme: spread.Hash, records: []arrow.RecordBatch{record}, layout: hot}).run(t).PassedThrough {
			t.Errorf("the shuffle for a group-by skips a stream that has the layout %+v", hot)
		}
	}
}
