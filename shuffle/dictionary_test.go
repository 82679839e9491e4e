package shuffle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

func TestAPieceHasTheEntriesThatItUsesInTheirOrder(t *testing.T) {
	coded := func(indices, entries string) arrow.RecordBatch {
		return recordOf(array.NewDictionaryArray(tinyDictionary,
			fromJSON(t, tinyDictionary.IndexType, indices), fromJSON(t, stringType, entries)))
	}
	var got []string
	trial{
		scheme:  scheme.RoundRobin{Partitions: 2},
		records: []arrow.RecordBatch{coded("[2, 1, 0, null]", `["a", "b", "c", "d"]`), coded("[1, 0]", `["e", "a"]`)},
		watch: func(p shuffle.Piece) {
			record := must(p.Batch.Record())
			defer record.Release()
			got = append(got, record.Column(0).(*array.Dictionary).Dictionary().String())
		},
	}.run(t)
	if want := []string{`["a" "c"]`, `["b" "e"]`}; !slices.Equal(got, want) {
		t.Errorf("the dictionaries are %v, want %v", got, want)
	}
}

func TestPiecesShareAnOrderedDictionary(t *testing.T) {
	ordered := &arrow.DictionaryType{IndexType: int64Type, ValueType: stringType, Ordered: true}
	words := texts(5000, func(i int) string { return fmt.Sprint("word", i) })
	record := recordOf(array.NewDictionaryArray(ordered, ints(1000, ascending), words))
	stats := trial{
		scheme: hashInto(5), records: inBatches(record, 10),
		watch: func(p shuffle.Piece) {
			if entries := &p.Batch.Columns[0].Children[0]; entries.Len != 5000 ||
				&batch.Bytes(entries.Values)[0] != &words.Data().Buffers()[2].Bytes()[0] {
				t.Errorf("a piece has %d entries of its own", entries.Len)
			}
		},
	}.run(t)
	if stats.Pieces != 5 || stats.Bytes != 8000 {
		t.Errorf("%d pieces of %d bytes in all", stats.Pieces, stats.Bytes)
	}
}

func encoded(rows int, index func(int) int64, entries arrow.Array) arrow.RecordBatch {
	dataType := &arrow.DictionaryType{IndexType: int64Type, ValueType: stringType}
	return recordOf(ints(rows, scrambled), array.NewDictionaryArray(dataType, ints(rows, index), entries))
}

func words(n int, prefix string) arrow.Array {
	return texts(n, func(i int) string { return fmt.Sprint(prefix, i) })
}

func TestOneLargeEntryLeavesLaterPiecesLarge(t *testing.T) {
	const target = 64 << 10
	large := encoded(1, ascending, texts(1, func(int) string { return strings.Repeat("x", target*2/3) }))
	records := append([]arrow.RecordBatch{large}, encoded(40_000, func(i int) int64 { return int64(i % 10) }, words(10, "word")))
	if stats := (trial{scheme: hashInto(2), options: shuffle.Options{Target: target}, records: records}).run(t); stats.Pieces > 45 {
		t.Errorf("ten targets' worth of rows take %d pieces", stats.Pieces)
	}
}

func TestEntriesCountAgainstTheTargetAtTheirOwnSize(t *testing.T) {
	const target, long = 20_000, 300
	entries := texts(20_000, func(i int) string { return fmt.Sprint(i, strings.Repeat("x", 1000*max(0, min(1, long-i)))) })
	stats := trial{
		scheme: hashInto(2), options: shuffle.Options{Target: target},
		records: []arrow.RecordBatch{encoded(long, ascending, entries)},
		watch: func(p shuffle.Piece) {
			if size := reshape.Size(p.Batch.Columns...); size > target+4 { // the last offset is no entry's
				t.Errorf("a piece has %d bytes", size)
			}
		},
	}.run(t)
	if stats.Pieces > 18 {
		t.Errorf("there are %d pieces, and 19 rows fit in each", stats.Pieces)
	}
}

func TestLargeDictionariesThatTakeTurnsSharePieces(t *testing.T) {
	sources := []arrow.Array{words(30_000, ""), words(30_000, "1")} // they have some entries in common
	var records []arrow.RecordBatch
	for k := range 10 {
		records = append(records, encoded(100, func(i int) int64 { return int64(i + 100*(k/2)) }, sources[k%2]))
	}
	stats := trial{
		scheme: hashInto(3), options: shuffle.Options{Budget: 8 << 20}, records: records,
		watch: func(p shuffle.Piece) {
			record, met := must(p.Batch.Record()), map[string]bool{}
			defer record.Release()
			entries := record.Column(1).(*array.Dictionary).Dictionary()
			for i := range entries.Len() {
				met[entries.ValueStr(i)] = true
			}
			if len(met) != entries.Len() {
				t.Errorf("of %d entries, %d differ", entries.Len(), len(met))
			}
		},
	}.run(t)
	if stats.Pieces != 3 {
		t.Errorf("there are %d pieces", stats.Pieces)
	}
}

func TestOrderedDictionariesThatStartAlikeSharePieces(t *testing.T) {
	ordered := &arrow.DictionaryType{IndexType: int64Type, ValueType: stringType, Ordered: true}
	var records []arrow.RecordBatch
	for _, n := range []int{5, 9, 9, 3} {
		entries := array.NewSlice(texts(n+1, func(i int) string { return fmt.Sprint(i) }), 1, int64(n+1))
		records = append(records, recordOf(array.NewDictionaryArray(ordered, ints(n, ascending), entries)))
	}
	trial{
		scheme: scheme.RoundRobin{Partitions: 2}, records: records,
		watch: func(p shuffle.Piece) {
			if entries := p.Batch.Columns[0].Children[0].Len; p.Batch.Rows != 13 || entries != 9 {
				t.Errorf("a piece has %d rows and %d entries", p.Batch.Rows, entries)
			}
		},
	}.run(t)
}
