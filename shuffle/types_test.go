package shuffle_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

var tinyDictionary = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}

// coded returns a batch of the 100 words from first on, each once.
func coded(t *testing.T, dataType *arrow.DictionaryType, first int) arrow.RecordBatch {
	indices := "[0"
	for i := 1; i < 100; i++ {
		indices += fmt.Sprint(",", i)
	}
	words := texts(100, func(i int) string { return fmt.Sprint("word", first+i) })
	return recordOf(array.NewDictionaryArray(dataType, fromJSON(t, dataType.IndexType, indices+"]"), words))
}

func TestCoalescingStopsOnlyShortOfOverflow(t *testing.T) {
	ordered := &arrow.DictionaryType{
		IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String,
		Ordered: true,
	}
	oneRun := recordOf(array.NewRunEndEncodedArray(fromJSON(t, arrow.PrimitiveTypes.Int16, "[8000]"),
		ints(1, ascending), 8000, 0))
	for name, c := range map[string]struct {
		record      func(i int) arrow.RecordBatch
		least, most int64 // pieces
	}{
		"dictionaries that fit together": {func(i int) arrow.RecordBatch { return coded(t, tinyDictionary, i) }, 2, 2},
		"dictionaries that do not":       {func(i int) arrow.RecordBatch { return coded(t, tinyDictionary, 100*i) }, 14, 24},
		"ordered dictionaries":           {func(i int) arrow.RecordBatch { return coded(t, ordered, i) }, 32, 32},
		"run ends":                       {func(int) arrow.RecordBatch { return oneRun }, 4, 6},
	} {
		stream := trial{scheme: scheme.RoundRobin{Partitions: 2}}
		for i := range 16 {
			stream.records = append(stream.records, c.record(i))
		}
		if stats := stream.run(t); stats.Pieces < c.least || stats.Pieces > c.most {
			t.Errorf("%s: %d pieces, want %d to %d", name, stats.Pieces, c.least, c.most)
		}
	}
}

// Lists of nulls have 32-bit offsets, as strings do, but need no memory for their items.
func TestCoalescingNeverOverflowsOffsets(t *testing.T) {
	const items = 1 << 29
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, items}))
	nulls := array.NewData(arrow.Null, items, []*memory.Buffer{nil}, nil, items, 0)
	record := recordOf(array.MakeFromData(
		array.NewData(arrow.ListOf(arrow.Null), 1, []*memory.Buffer{nil, offsets}, []arrow.ArrayData{nulls}, 0, 0)))

	stage := newStage(t, scheme.RoundRobin{Partitions: 1}, record.Schema(),
		shuffle.Options{Engine: openEngine(t, cleave.CPU)})
	in := streamOf(slices.Repeat([]arrow.RecordBatch{record}, 9)...)
	stats := must(stage.Run(t.Context(), in, func(_ context.Context, p shuffle.Piece) error {
		piece := must(p.Batch.Record())
		defer piece.Release()
		for row := range p.Batch.Rows {
			if from, to := piece.Column(0).(*array.List).ValueOffsets(row); from < 0 || to-from != items {
				t.Errorf("a list has the items %d to %d", from, to)
			}
		}
		return nil
	}))
	if stats.Rows != 9 || stats.Pieces < 3 || stats.Pieces > 5 {
		t.Errorf("%d rows in %d pieces; a piece has room for 3", stats.Rows, stats.Pieces)
	}
}

func TestEveryTypeIsCountedAtAboutItsSize(t *testing.T) {
	engine := cleave.Default()
	for seed, payload := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		record := arrowgen.New(uint64(seed)).Record(2000, int64Type, payload)
		stage, packed := newStage(t, scheme.RoundRobin{Partitions: 1}, record.Schema(), shuffle.Options{}), 0
		stats := must(stage.Run(t.Context(), streamOf(record), func(ctx context.Context, p shuffle.Piece) error {
			packed += reshape.Size(must(engine.Compact(ctx, p.Batch)).Columns...)
			return nil
		}))
		if ratio := float64(stats.Bytes) / float64(packed); ratio < 0.5 || ratio > 2 {
			t.Errorf("%v is counted as %d bytes, but takes %d", payload, stats.Bytes, packed)
		}
	}
}

func TestListViewsThatShareItemsKeepToTheTarget(t *testing.T) {
	const rows, items, target = 500, 128, 16 << 10
	buffers := []*memory.Buffer{
		nil, memory.NewBufferBytes(make([]byte, 4*rows)),
		memory.NewBufferBytes(arrow.GetBytes(slices.Repeat([]int32{items}, rows))),
	}
	child := []arrow.ArrayData{ints(items, ascending).Data()}
	record := recordOf(array.MakeFromData(array.NewData(arrow.ListViewOf(int64Type), rows, buffers, child, 0, 0)))
	trial{
		scheme: scheme.RoundRobin{Partitions: 2}, options: shuffle.Options{Target: target},
		records: []arrow.RecordBatch{record, record},
		watch: func(p shuffle.Piece) {
			if size := p.Batch.Rows * 8 * items; size > target {
				t.Errorf("a piece has %d bytes of items", size)
			}
		},
	}.run(t)
}

// Each partition gets a copy of every run that it has a row of.
func TestRunsThatGrowWhenMovedKeepToTheBudget(t *testing.T) {
	const runs, length, budget = 64, 64, 1 << 20
	record := recordOf(array.NewRunEndEncodedArray(
		ints(runs, func(i int) int64 { return int64(i+1) * length }),
		texts(runs, func(i int) string { return fmt.Sprintf("%1000d", i) }), runs*length, 0))
	stats := trial{
		scheme: scheme.RoundRobin{Partitions: length}, options: shuffle.Options{Budget: budget},
		records: []arrow.RecordBatch{record},
	}.run(t)
	if stats.PeakHeld > budget {
		t.Errorf("%d bytes were held", stats.PeakHeld)
	}
}

func TestAFaultInADictionaryIsNotGivenARowOfTheStream(t *testing.T) {
	good, bad := coded(t, tinyDictionary, 0), coded(t, tinyDictionary, 0)
	bad.Column(0).(*array.Dictionary).Dictionary().(*array.String).ValueOffsets()[3] = -1
	w := newStage(t, scheme.RoundRobin{Partitions: 2}, good.Schema(), shuffle.Options{}).Start(t.Context(), shuffle.Layout{}, discard)
	defer w.Close()
	check(t, errors.Join(w.Write(good), w.Flush()))
	err := cmp.Or(w.Write(bad), w.Flush())
	if fault, ok := errors.AsType[*batch.ColumnError](err); !ok || fault.Row != 2 || !strings.Contains(err.Error(), "100 to 199") {
		t.Errorf("got %v; want entry 2 of a batch among rows 100 to 199", err)
	}
}

func TestEncodedKeysAreSampledByValue(t *testing.T) {
	records := []arrow.RecordBatch{coded(t, tinyDictionary, 200), coded(t, tinyDictionary, 100)}
	r, _ := sample(t, shuffle.SamplerOptions{Partitions: 4}, records...).Range()
	text, want := string(must(r.MarshalJSON())), `[["word150"],["word200"],["word250"]]`
	if !strings.Contains(text, want) {
		t.Errorf("the scheme is %s, want the boundaries %s", text, want)
	}
}
