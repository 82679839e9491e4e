package ipcfile

import (
	"bytes"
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

// bigEndian returns a stream of a record of one column, which has no views, and no dictionary unless it is one.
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
		c := must(contentsIn(h, sectionOf(body), nil, true))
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

func TestTheBytesWithinAViewAreNotSwapped(t *testing.T) {
	const big = "\x00\x00\x00\x0cabcdefghijkl" + "\x00\x00\x00\x0dabcd\x00\x00\x00\x01\x00\x00\x00\x02"
	const want = "\x0c\x00\x00\x00abcdefghijkl" + "\x0d\x00\x00\x00abcd\x01\x00\x00\x00\x02\x00\x00\x00"
	got := make([]byte, len(big))
	must(swapped{sectionOf([]byte(big)), arrow.STRING_VIEW, 16}.ReadAt(got, 0))
	if string(got) != want {
		t.Errorf("got %q", got)
	}
}
