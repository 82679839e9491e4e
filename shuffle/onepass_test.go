package shuffle_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/guard"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

var (
	stringType = arrow.BinaryTypes.String
	boolType   = arrow.FixedWidthTypes.Boolean

	// onePassTypes are those whose rows go straight into their pieces.
	onePassTypes = slices.Concat(arrowgen.FlatTypes, []arrow.DataType{
		stringType, stringType, int64Type, tinyDictionary, arrow.StructOf(),
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint16, ValueType: int64Type},
		&arrow.DictionaryType{IndexType: int64Type, ValueType: boolType},
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.Null},
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.LargeString, Ordered: true},
		schemaAsStruct(stringType, schemaAsStruct(boolType, tinyDictionary), int64Type),
	})
)

func schemaAsStruct(types ...arrow.DataType) arrow.DataType {
	return arrow.StructOf(schemaOf(types...).Fields()...)
}

// mixedTrial has several columns, keys that are often skewed, and any number of partitions.
func mixedTrial(seed uint64, mostRows int) trial {
	g := arrowgen.New(seed)
	types := []arrow.DataType{arrowgen.Pick[arrow.DataType](g, int64Type, stringType, arrow.PrimitiveTypes.Int8)}
	for range g.IntN(7) {
		types = append(types, arrowgen.Pick(g, onePassTypes...))
	}
	n := arrowgen.Pick(g, 1, 5, 256, 2000, 20_000, layout.MaxPartitions)
	c := trial{
		scheme: arrowgen.Pick[scheme.Scheme](g, scheme.Hash{Keys: []string{"c0"}, Partitions: n}, scheme.RoundRobin{Partitions: min(n, 300)}),
		options: shuffle.Options{
			Budget: arrowgen.Pick(g, shuffle.MinBudget, 1<<20, 1<<24, 0), Target: arrowgen.Pick(g, 1000, 40_000, 0),
		},
	}
	for range 5 {
		record := g.Record(arrowgen.Pick(g, 0, 1, g.IntN(100), g.IntN(mostRows), mostRows), types...)
		c.records = append(c.records, slices.Repeat([]arrow.RecordBatch{record}, 1+g.IntN(2))...)
	}
	return c
}

func TestAPieceIsWrittenAsItWouldBePacked(t *testing.T) {
	for seed := range uint64(60) {
		if testing.Short() && seed%4 != 0 {
			continue
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := mixedTrial(seed, 1500)
			c.options.Engine = must(cleave.Open(cleave.Options{Allocator: guard.New(t, guard.Side(seed%2))}))
			c.watch = func(p shuffle.Piece) { checkWire(t, p) }
			c.run(t)
		})
	}
}

// checkWire compares what a piece writes, and what it packs, with what an engine packs of its rows.
func checkWire(t *testing.T, p shuffle.Piece) {
	packed, own := must(cleave.Default().Pack(t.Context(), p.Batch)), must(p.Pack())
	defer own.Release()
	want := slices.Concat(packed.Header, batch.Bytes(packed.Body))
	for _, got := range [][]byte{wireOf(p), slices.Concat(own.Header, batch.Bytes(own.Body))} {
		if !bytes.Equal(got, want) {
			t.Fatalf("a piece of %v gives\n%q\nand is packed as\n%q", p.Batch.Schema, got, want)
		}
	}
}

func wireOf(p shuffle.Piece) []byte {
	var wire bytes.Buffer
	if n := must(p.WriteTo(&wire)); n != int64(wire.Len()) {
		panic(fmt.Sprintf("%d bytes are written, but counted as %d", wire.Len(), n))
	}
	return wire.Bytes()
}

func TestPiecesAreTheSameOnAnyThreadsAndVectors(t *testing.T) {
	for seed := range uint64(12) {
		if testing.Short() && seed%4 != 0 {
			continue
		}
		c := mixedTrial(1000+seed, 40_000)
		digest := func(options cleave.Options) string {
			c.options.Engine = must(cleave.Open(options))
			stage, all := newStage(t, c.scheme, c.records[0].Schema(), c.options), sha256.New()
			must(stage.Run(t.Context(), streamOf(c.records...), func(_ context.Context, p shuffle.Piece) error {
				fmt.Fprint(all, p.Label)
				_, err := p.WriteTo(all)
				return err
			}))
			return string(all.Sum(nil))
		}
		want := digest(cleave.Options{Threads: 1, Path: cpu.PureGo})
		for i, path := range cpu.Paths() {
			for _, threads := range []int{1, 2 + 3*i} {
				if digest(cleave.Options{Threads: threads, Path: path}) != want {
					t.Errorf("seed %d: %s on %d threads gives other pieces", seed, path, threads)
				}
			}
		}
	}
}

// The sizes are worked out here from the lengths: 8 bytes of key, and 4 of offset for each string.
func TestStringPiecesHaveAsManyRowsAsFit(t *testing.T) {
	const rows, target = 60_000, 50_000
	lengths := [2]func(i int) int{
		func(i int) int { return int(uint64(scrambled(i)) % 90) },
		func(i int) int { return i / 20_000 % 2 * (i % 300) }, // empty at first, and again at the end
	}
	column := func(k int) arrow.Array {
		return texts(rows, func(i int) string { return strings.Repeat("x", lengths[k](i)) })
	}
	want, got, size := map[scheme.Label][]int{}, map[scheme.Label][]int{}, map[scheme.Label]int{}
	for i := range rows {
		label, bytes := scheme.Label(i%7), 16+lengths[0](i)+lengths[1](i)
		if size[label] += bytes; i < 7 || size[label] > target {
			want[label], size[label] = append(want[label], 0), bytes
		}
		want[label][len(want[label])-1]++
	}
	trial{
		scheme: scheme.RoundRobin{Partitions: 7}, options: shuffle.Options{Target: target},
		records: inBatches(recordOf(ints(rows, ascending), column(0), column(1)), 7000),
		watch:   func(p shuffle.Piece) { got[p.Label] = append(got[p.Label], p.Batch.Rows) },
	}.run(t)
	for label := range want {
		if !slices.Equal(got[label], want[label]) {
			t.Errorf("partition %d has pieces of %v rows, want %v", label, got[label], want[label])
		}
	}
}

func TestAKeptPieceKeepsOnlyItsOwnMemory(t *testing.T) {
	records := inBatches(recordOf(ints(200_000, scrambled), texts(200_000, func(i int) string { return fmt.Sprint(i) })), 90_000)
	for _, n := range []int{3, 300, 30_000} {
		pool := batch.NewPool()
		defer pool.Close()
		engine := must(cleave.Open(cleave.Options{Allocator: pool}))
		stage := newStage(t, hashInto(n), records[0].Schema(), shuffle.Options{Engine: engine, Budget: 8 << 20})
		var kept []shuffle.Piece
		stats := must(stage.Run(t.Context(), streamOf(records...), func(_ context.Context, p shuffle.Piece) error {
			kept = append(kept, shuffle.Piece{Label: p.Label, Batch: p.Batch.Slice(0, p.Batch.Rows)})
			return nil
		}))
		j := newJudge(engine, stage.Plan(), records)
		for _, p := range kept {
			check(t, j.sink(t.Context(), p))
			before, size := pool.InUse(), reshape.Size(p.Batch.Columns...)
			if p.Batch.Release(); before-pool.InUse() < size || before-pool.InUse() > mem.SizeClass(4*size+2048) {
				t.Fatalf("of %d partitions, a piece of %d bytes frees %d", n, size, before-pool.InUse())
			}
		}
		j.conclude(t, stats)
	}
}

func TestTheBudgetHoldsForAnyShapeOfStream(t *testing.T) {
	const rows, budget = 150_000, 2 << 20
	word := func(i int) string { return strings.Repeat("w", i%40) + fmt.Sprint(i) }
	indices := ints(rows, func(i int) int64 { return int64(i % 1000) })
	dictionary := &arrow.DictionaryType{IndexType: int64Type, ValueType: stringType}
	for name, key := range map[string]func(int) int64{
		"even": scrambled, "in turns": func(i int) int64 { return int64(i / 3000) }, "equal": func(int) int64 { return 7 },
	} {
		var changing []arrow.RecordBatch
		for _, record := range inBatches(recordOf(ints(rows, key), indices), 1000) {
			entries := texts(1000, func(i int) string { return word(1000*len(changing) + i) })
			changing = append(changing, recordOf(record.Column(0), array.NewDictionaryArray(dictionary, record.Column(1), entries)))
		}
		for _, records := range [][]arrow.RecordBatch{{recordOf(ints(rows, key), texts(rows, word))}, changing} {
			for _, n := range []int{2, 200, 50_000} {
				pool := &meter{Pool: batch.NewPool()}
				defer pool.Close()
				engine := must(cleave.Open(cleave.Options{Allocator: pool}))
				stage := newStage(t, hashInto(n), records[0].Schema(), shuffle.Options{Engine: engine, Budget: budget})
				stats := must(stage.Run(t.Context(), streamOf(records...), discard))
				if stats.Rows != rows || pool.peak > budget || pool.InUse() != 0 {
					t.Errorf("%s into %d: %d rows, a peak of %d bytes, %d left", name, n, stats.Rows, pool.peak, pool.InUse())
				}
			}
		}
	}
}

func TestOneRowSlicesOfAWideFlatTableHoldLittle(t *testing.T) {
	const rows, budget = 10_000, 32 << 20
	types := append([]arrow.DataType{int64Type}, slices.Repeat([]arrow.DataType{arrow.PrimitiveTypes.Int8}, 200)...)
	record := arrowgen.New(1).Record(rows, types...)
	whole := must(batch.FromRecord(record))
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	for _, n := range []int{500, 16, 10_000} {
		if testing.Short() && n != 500 {
			continue
		}
		stage := newStage(t, scheme.RoundRobin{Partitions: n}, record.Schema(), shuffle.Options{Budget: budget})
		before, w := heap(), stage.Start(t.Context(), shuffle.Layout{}, discard)
		for row := range rows {
			one := whole.Slice(row, row+1)
			check(t, w.WriteBatch(one))
			one.Release()
		}
		if held := heap() - before; held > budget {
			t.Errorf("into %d partitions, %d bytes are held", n, held)
		}
		if check(t, w.Close()); w.Stats().Rows != rows {
			t.Errorf("%d rows arrive", w.Stats().Rows)
		}
	}
}

func TestManyTimeSlots(t *testing.T) {
	const rows, hour = 30_000, 3600
	for name, c := range map[string]struct {
		slot       func(i int) int64
		mostPieces int64
	}{
		"few":         {func(i int) int64 { return int64(i%50) - 9 }, 50},
		"all at once": {func(i int) int64 { return int64(i % 5000) }, 6000},
		"moving on":   {func(i int) int64 { return int64(i / 10) }, 3001},
	} {
		times := ints(rows, func(i int) int64 { return c.slot(i) * hour }).Data()
		column := array.NewData(&arrow.TimestampType{Unit: arrow.Second}, rows, times.Buffers(), nil, 0, 0)
		stats := trial{
			scheme:  scheme.Time{Key: "key", Period: scheme.Hour},
			records: inBatches(recordOf(array.MakeFromData(column), ints(rows, ascending)), 500),
		}.run(t)
		if stats.Pieces > c.mostPieces {
			t.Errorf("%s: %d pieces for %d slots", name, stats.Pieces, len(stats.Partitions))
		}
	}
}

func TestAFaultInAPayloadHasItsRowOfTheStream(t *testing.T) {
	const rows, bad = 3000, 2500
	words := texts(rows, func(int) string { return "ab" })
	broken := texts(rows, func(int) string { return "ab" })
	broken.(*array.String).ValueOffsets()[bad+1] = 1
	dictionary := &arrow.DictionaryType{IndexType: int64Type, ValueType: stringType}
	for _, columns := range [][2]arrow.Array{
		{words, broken},
		{
			array.NewDictionaryArray(dictionary, ints(rows, ascending), words),
			array.NewDictionaryArray(dictionary, ints(rows, func(i int) int64 { return int64(i + rows - bad) }), words),
		},
	} {
		for _, n := range []int{4, 40_000} {
			good, faulty := recordOf(ints(rows, scrambled), columns[0]), recordOf(ints(rows, scrambled), columns[1])
			stage := newStage(t, hashInto(n), good.Schema(), shuffle.Options{Engine: openEngine(t, cleave.CPU), Budget: 1 << 17})
			_, err := stage.Run(t.Context(), streamOf(good, faulty), discard)
			if fault, ok := errors.AsType[*batch.ColumnError](err); !ok || fault.Row != rows+bad || !errors.Is(err, batch.ErrMalformed) {
				t.Errorf("%v into %d: %v; want a fault in row %d", columns[0].DataType(), n, err, rows+bad)
			}
		}
	}
}

// rationed is an allocator that runs out after so many allocations.
type rationed struct {
	memory.Allocator
	left int
}

func (r *rationed) Allocate(size int) []byte {
	if r.left--; r.left < 0 {
		panic("out of memory")
	}
	return r.Allocator.Allocate(size)
}

func TestRunningOutOfMemoryLeavesNothing(t *testing.T) {
	g := arrowgen.New(5)
	types := []arrow.DataType{int64Type, stringType, schemaAsStruct(tinyDictionary, boolType)}
	records := []arrow.RecordBatch{g.Record(30, types...), g.Record(2000, types...), g.Record(300, types...)}
	for _, n := range []int{2, 30} {
		for allowed, failed := 0, true; failed; allowed += 1 + allowed/50 {
			checked := memory.NewCheckedAllocator(memory.NewGoAllocator())
			engine := must(cleave.Open(cleave.Options{Threads: 1, Allocator: &rationed{checked, allowed}}))
			options := shuffle.Options{Engine: engine, Budget: 1 << 17}
			stage := newStage(t, scheme.RoundRobin{Partitions: n}, records[0].Schema(), options)
			failed = recovered(func() { must(stage.Run(t.Context(), streamOf(records...), discard)) }) != nil
			checked.AssertSize(t, 0)
		}
	}
}

func TestStringsOfOneLengthMayChangeIt(t *testing.T) {
	const rows = 12_000
	for _, change := range []int{1, 1000, 4500, rows} {
		code := func(width int) arrow.Array {
			return texts(rows, func(i int) string {
				if i >= change && i%3 == 0 {
					return fmt.Sprint(i)
				}
				return fmt.Sprintf("%032d", i)[32-width:]
			})
		}
		for _, n := range []int{3, 20_000} {
			records := inBatches(recordOf(ints(rows, scrambled), code(1), code(4), code(32)), 1000)
			trial{scheme: hashInto(n), options: shuffle.Options{Target: 30_000}, records: records}.run(t)
		}
	}
}

// tally is an allocator that adds up all that it has been asked for.
type tally struct {
	memory.Allocator
	calls, bytes int
}

func (a *tally) Allocate(size int) []byte {
	a.calls++
	a.bytes += size
	return a.Allocator.Allocate(size)
}

func TestMostlyEmptyStringColumnsAreNotCopiedOverAndOver(t *testing.T) {
	const rows, columns, length = 6000, 100, 1000
	arrays := []arrow.Array{ints(rows, scrambled)}
	for k := range columns {
		arrays = append(arrays, texts(rows, func(i int) string {
			if rand.New(rand.NewPCG(uint64(i), 0)).IntN(columns) != k {
				return ""
			}
			return strings.Repeat("x", length)
		}))
	}
	allocator := &tally{Allocator: memory.DefaultAllocator}
	options := shuffle.Options{Engine: must(cleave.Open(cleave.Options{Allocator: allocator})), Target: 256 << 10}
	stats := trial{scheme: hashInto(2), options: options, records: inBatches(recordOf(arrays...), 500)}.run(t)
	if full := stats.Bytes >> 18; int64(allocator.bytes) > 12*stats.Bytes || stats.Pieces > full*3/2 {
		t.Errorf("%d bytes take %d pieces, and allocate %d", stats.Bytes, stats.Pieces, allocator.bytes)
	}
}

func TestIdlePiecesGiveWayToBusyOnes(t *testing.T) {
	const bursts, burst, even, target = 20, 4200, 400_000, 64 << 10
	cuts := make([][]any, 255)
	for i := range cuts {
		cuts[i] = []any{i + 1}
	}
	pieces := func(from int) int64 {
		record := narrow(bursts*burst+even, func(i int) int64 {
			if i < bursts*burst {
				return int64(i / burst)
			}
			return int64(bursts + i%(256-bursts))
		})
		by := scheme.Range{Keys: byKey, Boundaries: must(scheme.BoundariesOf([]arrow.DataType{int64Type}, cuts...))}
		stage := newStage(t, by, record.Schema(), shuffle.Options{Budget: 3 << 20, Target: target})
		return must(stage.Run(t.Context(), streamOf(inBatches(record.NewSlice(int64(from), record.NumRows()), 1000)...), discard)).Pieces
	}
	if with, without := pieces(0), pieces(bursts*burst); with > without*3/2 {
		t.Errorf("after bursts there are %d pieces, and without them %d", with, without)
	}
}

func TestAWideTableUsesASmallBudget(t *testing.T) {
	const budget, partitions = 4 << 20, 64
	record := arrowgen.New(1).Record(8000, slices.Repeat([]arrow.DataType{int64Type}, 200)...)
	stage := newStage(t, scheme.RoundRobin{Partitions: partitions}, record.Schema(), shuffle.Options{Budget: budget})
	if stats := must(stage.Run(t.Context(), streamOf(record), discard)); stats.Bytes/stats.Pieces < budget/partitions/3 {
		t.Errorf("a piece has %d bytes", stats.Bytes/stats.Pieces)
	}
}
