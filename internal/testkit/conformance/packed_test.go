package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
)

// forEachPacker is forEachMachine, and also host data that goes through the GPU.
func forEachPacker(t *testing.T, test func(s *subject)) {
	forEach(t, func(s *subject) {
		if s.name == "go-3" || s.onGPU() {
			test(s)
		}
	})
}

// wantPacked holds every partition to what the CPU's Pack makes of that one alone. It releases got.
func (s *subject) wantPacked(got *batch.PackedParts, want *batch.Parts) {
	s.Helper()
	defer got.Release()
	if (got.Device != nil) != s.resident || got.Len() != want.Len() || !slices.Equal(got.Slots, want.Slots) {
		s.Fatalf("there are %d partitions, not %d, or they are in the wrong memory or slots", got.Len(), want.Len())
	}
	if s.resident {
		all := must(s.engine.DownloadPacked(s.Context(), &batch.Packed{Body: got.Bodies, Device: got.Device}))(s)
		got = &batch.PackedParts{Bodies: all.Body, Index: got.Index}
		defer got.Release()
	}
	for i, empties := 0, 0; i < want.Len(); i++ {
		if want.Rows(i) == 0 && got.Rows(i) == 0 {
			if empties++; empties > 3 {
				continue
			}
		}
		a, b := got.Packed(i), must(cleave.Default().Pack(s.Context(), want.Slice(i)))(s)
		if got.Rows(i) != want.Rows(i) || !bytes.Equal(a.Header, b.Header) || !bytes.Equal(batch.Bytes(a.Body), batch.Bytes(b.Body)) {
			s.Fatalf("partition %d of %d differs from Pack's, for %s", i, want.Len(), want.Batch.Schema)
		}
		a.Release()
	}
}

// checkPartitionPacked takes the rows of a record but for a margin at either end.
func (s *subject) checkPartitionPacked(rule scheme.Scheme, record arrow.RecordBatch, margin int) {
	s.Helper()
	whole := must(s.batchOf(record))(s)
	defer whole.Release()
	b := whole.Slice(margin, whole.Rows-margin)
	defer b.Release()
	p := must(s.engine.New(rule, b.Schema))(s)
	defer p.Close()
	want := must(must(cleave.New(rule, b.Schema))(s).Partition(s.Context(), record.NewSlice(int64(margin), int64(whole.Rows-margin))))(s)
	s.wantPacked(must(p.PartitionPacked(s.Context(), b))(s), want)
}

func hashOfFirst(n int) scheme.Hash { return scheme.Hash{Keys: []string{"c0"}, Partitions: n} }

func TestPartitionPackedEveryType(t *testing.T) {
	forEachPacker(t, func(s *subject) {
		for i, dataType := range everyType() {
			g := arrowgen.New(uint64(i))
			s.checkPartitionPacked(hashOfFirst(1+g.IntN(40)), g.Record(6+g.IntN(scaled(300)), int8s, dataType), i%4)
		}
	})
}

// These cross tiles and passes, with partitions that are large, small and empty.
func TestPartitionPackedFlatColumns(t *testing.T) {
	types := []arrow.DataType{
		arrow.PrimitiveTypes.Int16, int64s, utf8, arrow.FixedWidthTypes.Boolean, arrow.Null, arrow.BinaryTypes.LargeBinary,
		&arrow.FixedSizeBinaryType{ByteWidth: 3}, &arrow.FixedSizeBinaryType{}, arrowgen.UUID,
	}
	forEachPacker(t, func(s *subject) {
		for i, shape := range []struct{ rows, partitions int }{
			{0, 5}, {1, 1}, {9000, 1}, {9000, 3}, {5000, 1024}, {9000, 1025}, {5000, 5000}, {300, 100_000}, {300, 1<<20 + 1},
		} {
			s.checkPartitionPacked(hashOfFirst(shape.partitions), arrowgen.New(uint64(i)).Record(shape.rows+2*(i%2), types...), i%2)
		}
		s.checkPartitionPacked(scheme.RoundRobin{Partitions: 7}, arrowgen.New(1).Record(50, slices.Repeat(types, 9)...), 0)
		s.checkPartitionPacked(scheme.RoundRobin{Partitions: 7}, array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 5), 0)
		for _, rows := range []int{0, 40} {
			days := array.NewData(arrow.FixedWidthTypes.Date32, rows, []*memory.Buffer{nil, bufferOf(sequence(41, func(i int) int32 { return int32(i % 7 * 100) })...)}, nil, 0, 0)
			s.checkPartitionPacked(scheme.Time{Key: "k0", Period: scheme.Month}, recordOf(days), 0)
		}
	})
}

func TestPartitionPackedLongStrings(t *testing.T) {
	values := sequence(40, func(i int) any { return string(bytes.Repeat([]byte{byte('a' + i)}, i%3*i*i*17+i%5)) })
	record := column(t, "utf8", values...)
	forEachPacker(t, func(s *subject) {
		for _, partitions := range []int{1, 7, 2000} {
			s.checkPartitionPacked(scheme.RoundRobin{Partitions: partitions}, record, 0)
		}
	})
}

func (s *subject) checkPackParts(record arrow.RecordBatch, offsets []int32) {
	s.Helper()
	b := must(s.batchOf(record))(s)
	defer b.Release()
	got := must(s.engine.PackParts(s.Context(), &batch.Parts{Batch: b, Offsets: offsets}))(s)
	s.wantPacked(got, &batch.Parts{Batch: must(batch.FromRecord(record))(s), Offsets: offsets})
}

func TestPackPartsEveryType(t *testing.T) {
	forEachMachine(t, func(s *subject) {
		for i, dataType := range everyType() {
			g := arrowgen.New(uint64(i))
			rows := g.IntN(scaled(300))
			offsets := sequence(1+g.IntN(30), func(int) int32 { return int32(g.IntN(rows + 1)) })
			slices.Sort(offsets)
			s.checkPackParts(g.Record(rows, dataType), offsets)
		}
	})
}

// Numbered for each part, the entries are too many for a flag each.
func TestPackPartsOfAVastDictionary(t *testing.T) {
	const entries, rows = 30_000, 900
	dictionary := integers(entries, func(i int) int64 { return int64(-i) }).Column(0).Data().(*array.Data)
	indices := bufferOf(sequence(rows, func(i int) int32 { return int32(i * i / 4 * 7919 % entries) })...)
	validity := bufferOf(slices.Repeat([]uint8{0xFB}, rows/8+1)...)
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: int64s}
	record := recordOf(array.NewDataWithDictionary(dataType, rows, []*memory.Buffer{validity, indices}, array.UnknownNullCount, 0, dictionary))
	forEachMachine(t, func(s *subject) { s.checkPackParts(record, sequence(101, func(i int) int32 { return int32(9 * i) })) })
}

func laidOut(b *batch.Batch) (header, body []byte) {
	header, buffers, _ := reshape.Describe(b)
	for _, buffer := range buffers {
		body = append(append(body, batch.Bytes(buffer)...), make([]byte, -buffer.Len()&63)...)
	}
	return header, body
}

// Pack shares its code with PackParts, so it is held to a plain layout of what Compact keeps.
func TestPackIsCompactLaidOut(t *testing.T) {
	for i, dataType := range everyType() {
		if dictionary, ok := dataType.(*arrow.DictionaryType); ok && dictionary.Ordered {
			continue // Compact shares it
		}
		b := must(batch.FromRecord(arrowgen.New(uint64(i)).Record(i%5*20, dataType)))(t)
		header, body := laidOut(must(cleave.Default().Compact(t.Context(), b))(t))
		if got := must(cleave.Default().Pack(t.Context(), b))(t); !bytes.Equal(got.Header, header) || !bytes.Equal(batch.Bytes(got.Body), body) {
			t.Errorf("%s is packed otherwise", dataType)
		}
	}
}

func TestPackPartsRefusesBadOffsets(t *testing.T) {
	forEachMachine(t, func(s *subject) {
		b := must(s.batchOf(column(s, "int64", "1", "2")))(s)
		defer b.Release()
		for _, offsets := range [][]int32{nil, {-1, 2}, {0, 3}, {0, 2, 1, 2}} {
			if _, err := s.engine.PackParts(s.Context(), &batch.Parts{Batch: b, Offsets: offsets}); !errors.Is(err, batch.ErrMalformed) {
				s.Errorf("%v: got %v", offsets, err)
			}
		}
	})
}

// received puts a packed batch where the subject works, until the test ends.
func (s *subject) received(header, body []byte) *batch.Packed {
	carrier := recordOf(array.NewData(int8s, len(body), []*memory.Buffer{nil, memory.NewBufferBytes(body)}, nil, 0, 0))
	b := must(s.batchOf(carrier))(s)
	s.Cleanup(b.Release)
	return &batch.Packed{Header: header, Body: b.Columns[0].Values, Device: b.Device}
}

// receivedAsIs packs a record whose offsets are 0 without looking at what its buffers hold.
func (s *subject) receivedAsIs(record arrow.RecordBatch) *batch.Packed {
	return s.received(laidOut(must(batch.FromRecord(record))(s)))
}

func (s *subject) tryUnpackAll(pieces ...*batch.Packed) (arrow.RecordBatch, error) {
	joined, err := s.engine.UnpackAll(s.Context(), pieces...)
	if err != nil {
		return nil, err
	}
	defer joined.Release()
	return s.engine.Download(s.Context(), joined)
}

func TestUnpackAllEveryType(t *testing.T) {
	known := answers{}
	forEachMachine(t, func(s *subject) {
		for i, dataType := range everyType() {
			g := arrowgen.New(uint64(i))
			rows := g.IntN(scaled(300))
			record := g.Record(rows, dataType)
			cuts := append(sequence(g.IntN(12), func(int) int { return g.IntN(rows + 1) }), 0, rows)
			slices.Sort(cuts)
			joined := must(s.tryUnpackAll(sequence(len(cuts)-1, func(i int) *batch.Packed {
				packed := must(cleave.Default().Pack(s.Context(), must(batch.FromRecord(record))(s).Slice(cuts[i], cuts[i+1])))(s)
				return s.received(packed.Header, batch.Bytes(packed.Body))
			})...))(s)
			s.check(sameRows(record, joined))
			s.check(array.ValidateRecordFull(joined))
			if !s.agrees(known, dataType.String(), joined, nil) {
				s.remember(known, dataType.String(), joined, nil)
			}
			joined.Release()
		}
	})
}

// Another writer of the format may send bytes that no row uses.
func TestUnpackAllDropsSpareBytes(t *testing.T) {
	record := recordOf(array.NewData(utf8, 2, []*memory.Buffer{nil, bufferOf[int32](1, 2, 4), bufferOf([]byte("?abc?")...)}, nil, 0, 0))
	forEachMachine(t, func(s *subject) {
		joined := must(s.tryUnpackAll(s.receivedAsIs(record), s.receivedAsIs(record)))(s)
		defer joined.Release()
		if got := fmt.Sprint(joined.Column(0), " ", string(joined.Column(0).Data().Buffers()[2].Bytes())); got != `["a" "bc" "a" "bc"] abcabc` {
			s.Errorf("got %s", got)
		}
	})
}

func TestUnpackAllChecksEveryPiece(t *testing.T) {
	broken := brokenArrays(t)
	strings := func(offsets ...int32) arrow.ArrayData {
		return array.NewData(utf8, 3, []*memory.Buffer{nil, bufferOf(offsets...), bufferOf([]byte("abc")...)}, nil, 0, 0)
	}
	broken["string going back"] = brokenArray{strings(0, 2, 1, 3), "k0", 1}
	broken["string past its data"] = brokenArray{strings(0, 1, 4, 3), "k0", 1}
	broken["an entry that no row uses"] = brokenArray{array.NewDataWithDictionary(&arrow.DictionaryType{IndexType: int8s, ValueType: utf8},
		1, []*memory.Buffer{nil, bufferOf[int8](0)}, 0, 0, strings(0, 1, 4, 3).(*array.Data)), "k0.dictionary", 1}
	forEachMachine(t, func(s *subject) {
		for _, b := range broken {
			record := recordOf(b.data)
			if _, err := batch.FromRecord(record); err != nil {
				continue // it cannot even be described
			}
			other := recordOf(arrowgen.New(1).Record(9, b.data.DataType()).Column(0).Data())
			sound := must(cleave.Default().Pack(s.Context(), must(batch.FromRecord(other))(s)))(s)
			first := s.received(sound.Header, batch.Bytes(sound.Body))
			s.wantFault(errorOf(s.tryUnpackAll(first, s.receivedAsIs(record), first)), batch.ErrMalformed, b.column, b.row)
		}
		sound := s.receivedAsIs(column(s, "int64", "1"))
		for _, nulls := range []int{0, 2} {
			miscounted := must(batch.FromRecord(column(s, "int64", "1", nil)))(s)
			miscounted.Columns[0].Nulls = nulls
			s.wantFault(errorOf(s.tryUnpackAll(sound, s.received(laidOut(miscounted)))), batch.ErrMalformed, "k0", batch.NoRow)
		}
		if _, err := s.tryUnpackAll(sound, &batch.Packed{Header: sound.Header[1:]}); !errors.Is(err, batch.ErrPacked) {
			s.Errorf("a damaged header: got %v", err)
		}
		if _, err := s.tryUnpackAll(sound, s.receivedAsIs(column(s, "utf8", "1"))); !errors.Is(err, batch.ErrMalformed) {
			s.Errorf("another schema: got %v", err)
		}
	})
}
