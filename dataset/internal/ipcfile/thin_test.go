package ipcfile

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

func recordOfOne(column arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "c", Type: column.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
}

// allMapped says that all its memory is mapped.
type allMapped struct{ memory.Allocator }

func (allMapped) Maps([]byte) bool { return true }
func (allMapped) Shed()            {}

// picking returns rows that pick from some entries at random, or are null.
func picking(rows int, entries arrow.Array, ordered bool) arrow.RecordBatch {
	random, indices := rand.New(rand.NewPCG(1, 2)), array.NewUint16Builder(memory.DefaultAllocator)
	for range rows {
		indices.AppendValues([]uint16{uint16(random.IntN(entries.Len()))}, []bool{random.IntN(9) > 0})
	}
	t := &arrow.DictionaryType{IndexType: indices.Type(), ValueType: entries.DataType(), Ordered: ordered}
	return recordOfOne(array.NewDictionaryArray(t, indices.NewArray(), entries))
}

// streamOf writes a record as it is.
func streamOf(record arrow.RecordBatch) []byte {
	var out bytes.Buffer
	w := must(must(NewTemplate(record.Schema(), "none")).NewStream(&out).start())
	must(0, errors.Join(w.Write(record), w.Close()))
	return out.Bytes()
}

func TestAMappedDictionaryIsThinnedUnlessItIsOrdered(t *testing.T) {
	types := []arrow.DataType{
		arrow.BinaryTypes.String, arrow.BinaryTypes.LargeBinary, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.StringView,
	}
	for i := range 4 * len(types) {
		ordered, cut := i&1 > 0, i&2 > 0
		want := picking(300, arrowgen.New(uint64(i)).Record(1000, types[i/4]).Column(0), ordered)
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		budget := tight(t, allMapped{allocator}, 1000)
		if budget.Total = 8000; !cut {
			budget.Reader = 1 << 20
		}
		var got []byte
		r, err := OpenStream(bytes.NewReader(streamOf(want)), 0, budget)
		err = lend(r, err, func(record arrow.RecordBatch) {
			got = append(got, values(record)...)
			if n := record.Column(0).Data().Dictionary().Len(); ordered != (n > int(record.NumRows())) {
				t.Errorf("%s: %d rows have %d entries", want.Column(0).DataType(), record.NumRows(), n)
			}
		})
		if err != nil || !bytes.Equal(got, values(want)) {
			t.Errorf("%s: the values differ, or %v", want.Column(0).DataType(), err)
		}
		allocator.AssertSize(t, 0)
	}
}

func TestMappedDictionariesAreThinnedAtAnyDepth(t *testing.T) {
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.BinaryTypes.StringView}
	fields := []arrow.Field{{Name: "a", Type: coded, Nullable: true}, {Name: "b", Type: arrow.Null, Nullable: true}}
	entries := arrowgen.New(1).Record(5000, coded.ValueType).Column(0).Data()
	var enlarge, wantThin func(data arrow.ArrayData)
	enlarge = func(data arrow.ArrayData) {
		if data.DataType().ID() == arrow.DICTIONARY {
			data.(*array.Data).SetDictionary(entries)
		}
		for _, child := range data.Children() {
			enlarge(child)
		}
	}
	wantThin = func(data arrow.ArrayData) {
		if data.DataType().ID() == arrow.DICTIONARY && data.Dictionary().Len() > data.Len() {
			t.Errorf("%d indices have %d entries", data.Len(), data.Dictionary().Len())
		}
		for _, child := range data.Children() {
			wantThin(child)
		}
	}
	for seed, nested := range []arrow.DataType{
		arrow.StructOf(fields...), arrow.ListOf(coded), arrow.FixedSizeListOf(2, arrow.StructOf(fields...)),
		arrow.MapOf(arrow.BinaryTypes.String, coded), arrow.DenseUnionOf(fields, []arrow.UnionTypeCode{3, 5}),
		arrow.SparseUnionOf(fields, []arrow.UnionTypeCode{3, 5}), arrow.ListViewOf(coded),
	} {
		for _, readerBytes := range []int{100, 1 << 20} {
			drawn := must(batch.FromRecord(arrowgen.New(uint64(seed)).Record(200, nested)))
			data := must(must(cleave.Default().Compact(t.Context(), drawn)).Record()).Column(0).Data()
			enlarge(data)
			want, allocator := recordOfOne(array.MakeFromData(data)), memory.NewCheckedAllocator(memory.DefaultAllocator)
			budget := tight(t, allMapped{allocator}, 1000)
			budget.Reader = readerBytes
			var got []byte
			r, err := OpenStream(bytes.NewReader(streamOf(want)), 0, budget)
			err = lend(r, err, func(record arrow.RecordBatch) {
				got = append(got, values(record)...)
				wantThin(record.Column(0).Data())
			})
			if err != nil || !bytes.Equal(got, values(want)) {
				t.Errorf("%s: the values differ, or %v", nested, err)
			}
			allocator.AssertSize(t, 0)
		}
	}
}

func TestAnIndexBeyondAMappedDictionaryIsDamage(t *testing.T) {
	record := picking(1, stringsOf(100_000).Column(0), false)
	record.Column(0).Data().Buffers()[1].Bytes()[0] = 1
	r, err := OpenStream(bytes.NewReader(streamOf(record)), 0, tight(t, allMapped{memory.DefaultAllocator}, 1000))
	if err = lend(r, err, func(arrow.RecordBatch) {}); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestShuffledListViewsAreCutWithoutTheItemsBetweenThem(t *testing.T) {
	const rows = 1000
	for _, item := range []arrow.DataType{arrow.BinaryTypes.String, arrow.ListViewOf(arrow.PrimitiveTypes.Int64)} {
		var offsets, sizes []int32
		for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(rows) {
			offsets, sizes = append(offsets, int32(20*at)), append(sizes, int32(i%4))
		}
		buffers := []*memory.Buffer{
			nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(arrow.GetBytes(sizes)),
		}
		items := []arrow.ArrayData{arrowgen.New(1).Record(20*rows, item).Column(0).Data()}
		want := recordOfOne(array.MakeFromData(array.NewData(arrow.ListViewOf(item), rows, buffers, items, 0, 0)))
		var got []byte
		read, allocator := 0, memory.NewCheckedAllocator(memory.DefaultAllocator)
		r, err := OpenStream(bytes.NewReader(streamOf(want)), 0, tight(t, allocator, 50_000))
		err = lend(r, err, func(record arrow.RecordBatch) {
			got, read = append(got, values(record)...), read+record.Column(0).Data().Children()[0].Len()
		})
		if err != nil || !bytes.Equal(got, values(want)) || read > 3*rows {
			t.Errorf("%s: the values differ, %d items were read, or %v", item, read, err)
		}
		allocator.AssertSize(t, 0)
	}
}
