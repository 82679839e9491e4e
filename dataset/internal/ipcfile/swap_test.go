package ipcfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/endian"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

// bigEndian returns a stream of a record of one column, which has no dictionary unless it is one.
func bigEndian(record arrow.RecordBatch) []byte {
	labelled := array.NewRecordBatch(record.Schema().WithEndianness(endian.BigEndian), record.Columns(), record.NumRows())
	content := encode((*Template).NewStream, "none", labelled)
	var swap func(s *stored, body []byte)
	swap = func(s *stored, body []byte) {
		for _, b := range s.buffers {
			if b == nil || b.Size() == 0 {
				continue
			}
			outer, _, _ := b.Outer()
			if numbers, ok := outer.(swapped); ok {
				_, at, size := numbers.Outer()
				must(b.ReadAt(body[at:][:size], 0))
			}
		}
		for _, child := range s.children {
			swap(child, body)
		}
	}
	source := newStreamSource(bytes.NewReader(content), 0, new(blame.Witness))
	must(source.next())
	for h, err := source.next(); err == nil; h, err = source.next() {
		body, t := content[source.read:][:h.bodySize()], record.Column(0).DataType()
		must(io.ReadFull(source, make([]byte, len(body))))
		if h.isDictionary() {
			t = t.(*arrow.DictionaryType).ValueType
		}
		c := contentsIn(h, sectionOf(body), nil, true)
		c.dictionaries = []*dictionary{{}}
		swap(c.take(t), body)
	}
	return content
}

// arrow-go swaps a batch that fits memory, and so confirms that the stream is big-endian.
func TestLargeBigEndianBatchesAreCut(t *testing.T) {
	unswappable := regexp.MustCompile("view|run_end|.dictionary|example.colour|ordered=true")
	for seed, dataType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		if unswappable.MatchString(dataType.String()) {
			continue
		}
		want := arrowgen.New(uint64(seed)).Record(60, dataType)
		content, small := bigEndian(want), tight(t, memory.DefaultAllocator, 100)
		for _, allocator := range []memory.Allocator{memory.DefaultAllocator, small} {
			var got []byte
			r, err := OpenStream(bytes.NewReader(content), 0, allocator)
			err = lend(r, err, func(record arrow.RecordBatch) { got = append(got, values(record)...) })
			if err != nil || !bytes.Equal(got, values(want)) {
				t.Errorf("%s, cut: %t: the values differ, or %v", dataType, allocator == small, err)
			}
		}
	}
}

func TestABigEndianDictionaryIsThinned(t *testing.T) {
	for _, valueType := range []arrow.DataType{arrow.BinaryTypes.String, &arrow.Decimal128Type{Precision: 38}} {
		want := picking(300, arrowgen.New(1).Record(1000, valueType).Column(0), false)
		wantThinned(t, bigEndian(want), 8000, want)
	}
}

// Single bytes are the same in either order.
func TestACompressedBigEndianBatchIsCut(t *testing.T) {
	want := arrowgen.New(1).Record(600, arrow.PrimitiveTypes.Int8)
	labelled := array.NewRecordBatch(want.Schema().WithEndianness(endian.BigEndian), want.Columns(), want.NumRows())
	var got []byte
	r, err := OpenFile(sectionOf(encode((*Template).NewFile, "lz4", labelled)), tight(t, memory.DefaultAllocator, 100))
	err = lend(r, err, func(record arrow.RecordBatch) { got = append(got, values(record)...) })
	if err != nil || !bytes.Equal(got, values(want)) {
		t.Errorf("the values differ, or %v", err)
	}
}

func TestWhatCannotBeSwappedIsRefused(t *testing.T) {
	number, decimal := arrow.PrimitiveTypes.Int32, &arrow.Decimal128Type{Precision: 38}
	var records []arrow.RecordBatch
	for _, dataType := range []arrow.DataType{
		arrow.BinaryTypes.StringView, arrow.BinaryTypes.BinaryView, arrow.ListViewOf(number), arrow.LargeListViewOf(number),
		arrow.RunEndEncodedOf(number, number), arrow.ListOf(arrow.BinaryTypes.StringView),
		&arrow.DictionaryType{IndexType: number, ValueType: arrow.BinaryTypes.StringView},
	} {
		records = append(records, arrowgen.New(1).Record(60, dataType))
	}
	for _, record := range append(records, arrowgen.New(1).Record(0, decimal)) {
		for _, allocator := range []memory.Allocator{memory.DefaultAllocator, tight(t, memory.DefaultAllocator, 100)} {
			r := must(OpenStream(bytes.NewReader(bigEndian(record)), 0, allocator)) // a Parquet file needs only the schema
			if err := lend(r, nil, func(arrow.RecordBatch) { t.Error("a record was read") }); !errors.Is(err, errBigEndian) {
				t.Errorf("%s: got %v", record.Column(0).DataType(), err)
			}
		}
	}
}
