package chunked

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
)

// Otherwise every partition that is joined compares them.
func TestSegmentsShareTheOrderedDictionariesThatAreEqual(t *testing.T) {
	ordered := &arrow.DictionaryType{
		IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String, Ordered: true,
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "equal", Type: ordered}, {Name: "different", Type: ordered}}, nil)
	zeros := []*memory.Buffer{nil, memory.NewBufferBytes(make([]byte, leastRows))}
	indices := array.MakeFromData(array.NewData(ordered.IndexType, leastRows, zeros, nil, 0, 0))
	using := func(entries string) arrow.Array {
		dictionary, _, err := array.FromJSON(memory.DefaultAllocator, ordered.ValueType, strings.NewReader(entries))
		if err != nil {
			t.Fatal(err)
		}
		return array.NewDictionaryArray(ordered, indices, dictionary)
	}
	chunks := func(yield func(*batch.Batch, error) bool) {
		for _, entries := range []string{`["a", "b"]`, `["b", "a"]`} {
			yield(batch.FromRecord(array.NewRecordBatch(schema, []arrow.Array{using(`["x", "y"]`), using(entries)}, leastRows)))
		}
	}
	source := Source{Engine: cleave.Default(), Schema: schema, Chunks: chunks}
	r, err := NewPartitioner(scheme.RoundRobin{Partitions: 2}).Partition(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Release()
	entries := func(segment, column int) []byte {
		return batch.Bytes(r.Segments[segment].Batch.Columns[column].Children[0].Values)
	}
	if string(entries(1, 0)) != "xy" || &entries(0, 0)[0] != &entries(1, 0)[0] {
		t.Error("the equal dictionaries are not one")
	}
	if string(entries(0, 1)) != "ab" || string(entries(1, 1)) != "ba" {
		t.Errorf("the different dictionaries have become %q and %q", entries(0, 1), entries(1, 1))
	}
}
