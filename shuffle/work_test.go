package shuffle_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

func TestAFewRowsIntoVeryManyPartitionsTakeLittle(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		c := trial{
			scheme: hashInto(layout.MaxPartitions), options: shuffle.Options{Engine: openEngine(t, v.backend)},
			records: inBatches(v.table(200, scrambled), 50), upload: v.upload,
		}
		if bytes := allocatedBy(func() { c.run(t) }); bytes > layout.MaxPartitions {
			t.Errorf("200 rows take %d bytes", bytes)
		}
	})
}

// The entries that no row uses are spoilt after the first batch that has them, so reading them again is an error.
func TestASharedDictionaryIsReadOnce(t *testing.T) {
	const entries, used = 50_000, 100
	for _, ordered := range []bool{false, true} {
		all := words(entries, "word")
		kind := &arrow.DictionaryType{IndexType: int64Type, ValueType: stringType, Ordered: ordered}
		with := func(entries arrow.Array) arrow.RecordBatch {
			return recordOf(ints(used, scrambled), array.NewDictionaryArray(kind, ints(used, ascending), entries))
		}
		first, rest := with(all), with(all)
		if ordered { // a shorter one that starts alike
			rest = with(array.NewSlice(all, 0, entries-1))
		}
		options := shuffle.Options{Engine: openEngine(t, cleave.CPU), Budget: 4 << 20}
		stage := newStage(t, hashInto(4), first.Schema(), options)
		w := stage.Start(t.Context(), shuffle.Layout{}, discard)
		check(t, errors.Join(w.Write(first), w.Write(first), w.Write(rest)))
		mem.View[int32](all.Data().Buffers()[1].Bytes())[entries/2] = -1
		for range 100 {
			check(t, w.Write(rest))
		}
		if check(t, w.Close()); w.Stats().Rows != 103*used || w.Stats().Pieces > 8 {
			t.Errorf("ordered %v: %d rows come in %d pieces", ordered, w.Stats().Rows, w.Stats().Pieces)
		}
	}
}

func TestPiecesShareALargeOrderedDictionaryWhereverTheyAre(t *testing.T) {
	inVenues(t, slices.Concat(hostVenues[:2], deviceVenues), func(t *testing.T, v venue) {
		kind := &arrow.DictionaryType{IndexType: int64Type, ValueType: stringType, Ordered: true}
		coded := array.NewDictionaryArray(kind, ints(200, ascending), words(3000, "word"))
		record := recordOf(append(v.table(200, scrambled).Columns(), coded)...)
		places := map[uint64]bool{}
		trial{
			scheme: hashInto(8), options: shuffle.Options{Engine: openEngine(t, v.backend)},
			records: []arrow.RecordBatch{record}, upload: v.upload,
			watch: func(p shuffle.Piece) { places[addressOf(p.Batch.Columns[2].Children[0].Values)] = true },
		}.run(t)
		if len(places) != 1 {
			t.Errorf("the pieces have %d copies", len(places))
		}
	})
}

func addressOf(b batch.Buffer) uint64 {
	if host, ok := b.(*memory.Buffer); ok {
		return uint64(reflect.ValueOf(host.Bytes()).Pointer())
	}
	return batch.Address(b)
}

// Sizes go by a sample of the views, which here has only short ones.
func TestRowsThatAreLargerThanTheyLookKeepToTheBudget(t *testing.T) {
	const rows, budget = 4096, 1 << 20
	m := maker{Rand: rand.New(rand.NewPCG(1, 1)), rows: rows}
	trial{
		scheme: hashInto(1), options: shuffle.Options{Budget: budget},
		records: []arrow.RecordBatch{recordOf(ints(rows, scrambled), m.views(func(i int) int { return i % 2 * 1000 }))},
		watch: func(p shuffle.Piece) {
			if reshape.Size(p.Batch.Columns...) > budget/4 {
				t.Errorf("a piece has %d bytes", reshape.Size(p.Batch.Columns...))
			}
		},
	}.run(t)
}

func TestPiecesOfAWideNestedTableAreAsTheyWouldBePacked(t *testing.T) {
	types := []arrow.DataType{int64Type, arrow.PrimitiveTypes.Int8, stringType, arrow.ListOf(int64Type)}
	record := arrowgen.New(1).Record(300, slices.Repeat(types, 6)...)
	for _, n := range []int{3, 100} {
		trial{
			scheme: scheme.RoundRobin{Partitions: n}, options: shuffle.Options{Budget: 1 << 19},
			records: inBatches(record, 23), watch: func(p shuffle.Piece) { checkWire(t, p) },
		}.run(t)
	}
}
