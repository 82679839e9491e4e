package shuffle_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/scheme"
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
	ordered := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String, Ordered: true}
	oneRun := recordOf(array.NewRunEndEncodedArray(fromJSON(t, arrow.PrimitiveTypes.Int16, "[8000]"), ints(1, ascending), 8000, 0))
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
