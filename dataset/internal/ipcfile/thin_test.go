package ipcfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

func recordOfOne(column arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "c", Type: column.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
}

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
	w := ipc.NewWriter(&out, ipc.WithSchema(record.Schema()))
	must(0, errors.Join(w.Write(record), w.Close()))
	return out.Bytes()
}

func TestALargeDictionaryIsThinnedUnlessItIsOrdered(t *testing.T) {
	types := []arrow.DataType{
		arrow.BinaryTypes.String, arrow.BinaryTypes.LargeBinary, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.StringView,
	}
	for i := range 4 * len(types) {
		ordered, cut := i&1 > 0, i&2 > 0
		want := picking(300, arrowgen.New(uint64(i)).Record(1000, types[i/4]).Column(0), ordered)
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		budget := tight(t, allocator, 1000)
		budget.Total = 8000
		if ordered {
			budget.Total = 2 * int(want.Column(0).Data().SizeInBytes()) // which holds it whole, and no other would be
		}
		if !cut {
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

func TestLargeDictionariesAreThinnedAtAnyDepth(t *testing.T) {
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
			budget := tight(t, allocator, 1000)
			budget.Total, budget.Reader = 200_000, readerBytes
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

// wantThinned fails unless a stream has the values of some records, and the last that is read has no unused entries.
func wantThinned(t *testing.T, content []byte, total int, want ...arrow.RecordBatch) {
	t.Helper()
	for _, stream := range []io.Reader{sectionOf(content), io.MultiReader(sectionOf(content))} {
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		budget := tight(t, allocator, 5000)
		budget.Total, budget.Reader = total, 1<<20
		var got []byte
		var thinned bool
		r, err := OpenStream(stream, 0, budget)
		err = lend(r, err, func(record arrow.RecordBatch) {
			got = append(got, values(record)...)
			thinned = record.Column(0).Data().Dictionary().Len() <= int(record.NumRows())
		})
		if err != nil || !thinned || !bytes.Equal(got, values(want...)) {
			t.Errorf("%s: the values differ, thinned is %t, or %v", want[0].Column(0).DataType(), thinned, err)
		}
		allocator.AssertSize(t, 0)
	}
}

func TestLargeDictionariesOfEveryTypeAreThinned(t *testing.T) {
	for seed, valueType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		if name := valueType.String(); unreadable.MatchString(name) || strings.Contains(name, "dictionary") {
			continue
		}
		drawn := must(batch.FromRecord(arrowgen.New(uint64(seed)).Record(60_000, valueType)))
		entries := must(must(cleave.Default().Compact(t.Context(), drawn)).Record()).Column(0)
		if size := int(entries.Data().SizeInBytes()); size > 20_000 {
			want := picking(50, entries, false)
			wantThinned(t, streamOf(want), 2*size, want)
		}
	}
}

func TestDeltasOfEveryTypeFollowTheEntriesThatAreHeld(t *testing.T) {
	for seed, valueType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		if name := valueType.String(); unreadable.MatchString(name) || strings.Contains(name, "dictionary") {
			continue
		}
		g := arrowgen.New(uint64(seed))
		var parts []arrow.ArrayData
		var want []arrow.RecordBatch
		var content []byte
		size := 0
		for _, n := range []int{20, 10, 30_000, 0, 10} {
			parts = append(parts, concatenate(g.Record(n, valueType).Column(0).Data()))
			added := array.MakeFromData(parts[len(parts)-1])
			want = append(want, picking(50, array.MakeFromData(concatenate(parts...)), false))
			content = appendDelta(content, want[len(want)-1], added)
			size = max(size, int(added.Data().SizeInBytes()))
		}
		if size > 20_000 {
			wantThinned(t, append(content, 0, 0, 0, 0), 2*size, want...)
		}
	}
}

// appendDelta adds to a stream the entries that a record's dictionary has gained, and then the record.
func appendDelta(stream []byte, record arrow.RecordBatch, added arrow.Array) []byte {
	coded := record.Column(0).(*array.Dictionary)
	plain := func(entries arrow.Array) arrow.RecordBatch {
		return recordOfOne(array.NewDictionaryArray(coded.DataType(), coded.Indices(), entries))
	}
	content := streamOf(plain(added))
	source := newStreamSource(bytes.NewReader(content), 0, new(blame.Witness))
	isFirst := stream == nil
	for h, err := source.next(); err == nil; h, err = source.next() {
		body := make([]byte, h.bodySize())
		must(io.ReadFull(source, body))
		message := h.Bytes
		if h.isDictionary() && !isFirst {
			message = deltaMessage(h)
		}
		if isFirst || h.isDictionary() || h.isRecordBatch() {
			stream = slices.Concat(binary.LittleEndian.AppendUint32(stream, uint32(len(message))), message, body)
		}
	}
	return stream
}

// deltaMessage returns the header of a dictionary as that of a delta.
func deltaMessage(h header) []byte {
	b := flatbuffers.NewBuilder(0)
	start := b.CreateByteVector(h.Bytes) - flatbuffers.SizeUOffsetT
	b.StartObject(dictionaryIsDelta + 1)
	b.PrependUOffsetTSlot(dictionaryBatch, start-h.batch().Pos, 0)
	b.PrependBoolSlot(dictionaryIsDelta, true, false)
	delta := b.EndObject()
	b.StartObject(messageBodySize + 1)
	b.PrependInt64Slot(messageBodySize, h.bodySize(), 0)
	b.PrependUOffsetTSlot(messageHeader, delta, 0)
	b.PrependInt16Slot(messageVersion, version5, 0)
	b.PrependByteSlot(messageKind, dictionaryKind, 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

func TestADictionaryThatGrowsOrIsReplacedIsThinnedOnceItIsLarge(t *testing.T) {
	for _, valueType := range []arrow.DataType{arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64} {
		one, other := arrowgen.New(1).Record(9000, valueType).Column(0), arrowgen.New(2).Record(9000, valueType).Column(0)
		var want []arrow.RecordBatch
		for i, n := range []int64{100, 200, 5000, 5001, 9000, 4000, 4100, 50, 9000} {
			entries := one
			if i == 5 || i == 6 {
				entries = other
			}
			prefix := must(array.Concatenate([]arrow.Array{array.NewSlice(entries, 0, n)}, memory.DefaultAllocator))
			want = append(want, picking(200, prefix, false))
		}
		for _, codec := range codecs {
			var out bytes.Buffer
			w := ipc.NewWriter(&out, append(codec, ipc.WithSchema(want[0].Schema()), ipc.WithDictionaryDeltas(true))...)
			for _, record := range want {
				must(0, w.Write(record))
			}
			must(0, w.Close())
			wantThinned(t, out.Bytes(), 100_000, want...)
		}
	}
}

func TestAnOrderedDictionaryLargerThanTheMemoryIsRefused(t *testing.T) {
	content := streamOf(picking(1, stringsOf(2<<20).Column(0), true))
	r, err := OpenStream(bytes.NewReader(content), 0, tight(t, memory.DefaultAllocator, 1000))
	if err = lend(r, err, func(arrow.RecordBatch) {}); !errors.Is(err, stash.ErrMemory) || errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestAnIndexBeyondALargeDictionaryIsDamage(t *testing.T) {
	record := picking(1, stringsOf(100_000).Column(0), false)
	record.Column(0).Data().Buffers()[1].Bytes()[0] = 1
	budget := tight(t, memory.DefaultAllocator, 1000)
	budget.Total = 300_000
	r, err := OpenStream(bytes.NewReader(streamOf(record)), 0, budget)
	if err = lend(r, err, func(arrow.RecordBatch) {}); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestShuffledListViewsAreCutWithoutTheItemsBetweenThem(t *testing.T) {
	const rows = 1000
	for _, item := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		if unwritable.MatchString(item.String()) {
			continue
		}
		var offsets, sizes []int32
		for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(rows) {
			offsets, sizes = append(offsets, int32(20*at)), append(sizes, int32(i%4))
		}
		buffers := []*memory.Buffer{
			nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(arrow.GetBytes(sizes)),
		}
		drawn := must(batch.FromRecord(arrowgen.New(1).Record(20*rows, item)))
		items := []arrow.ArrayData{must(must(cleave.Default().Compact(t.Context(), drawn)).Record()).Column(0).Data()}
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
