package conformance

// These are the kinds of input on which well-known partitioners have gone wrong.

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

var (
	int64s   = arrow.PrimitiveTypes.Int64
	float64s = arrow.PrimitiveTypes.Float64
)

// column returns a record of one column, k0, whose values are spelt as in the golden vectors.
func column(t testing.TB, dataType string, values ...any) arrow.RecordBatch {
	return vectors.Record(t, []string{dataType}, sequence(len(values), func(i int) []any { return values[i : i+1] })...)
}

// recordOf names its columns k0, k1 and so on.
func recordOf(columns ...arrow.ArrayData) arrow.RecordBatch {
	fields := sequence(len(columns), func(k int) arrow.Field {
		return arrow.Field{Name: fmt.Sprint("k", k), Type: columns[k].DataType(), Nullable: true}
	})
	arrays := sequence(len(columns), func(k int) arrow.Array { return array.MakeFromData(columns[k]) })
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(columns[0].Len()))
}

func fromJSON(t testing.TB, dataType arrow.DataType, text string) arrow.ArrayData {
	a, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(text))
	return must(a, err)(t).Data()
}

func bufferOf[T arrow.FixedWidthType](values ...T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(values))
}

func integers(n int, value func(i int) int64) arrow.RecordBatch {
	return recordOf(array.NewData(int64s, n, []*memory.Buffer{nil, bufferOf(sequence(n, value)...)}, nil, 0, 0))
}

func hashInto(n int) scheme.Hash { return scheme.Hash{Keys: []string{"k0"}, Partitions: n} }

func rangeOver(t testing.TB, key scheme.SortKey, dataType arrow.DataType, boundaries ...any) scheme.Range {
	key.Column = "k0"
	rows := sequence(len(boundaries), func(i int) []any { return boundaries[i : i+1] })
	return scheme.Range{Keys: []scheme.SortKey{key}, Boundaries: must(scheme.BoundariesOf([]arrow.DataType{dataType}, rows...))(t)}
}

func TestNaNsAndZerosMeetAndKeepTheirBits(t *testing.T) {
	nans := column(t, "float64", "0x7FF8000000000000", "0xFFF8000000000000", "0x7FF0000000000001")
	zeros := column(t, "float64", "0x0", "0x8000000000000000")
	known := answers{}
	forEach(t, func(s *subject) {
		for i, record := range []arrow.RecordBatch{nans, zeros} {
			ids := s.route(hashInto(1<<20), record)
			if slices.Min(ids) != slices.Max(ids) {
				s.Errorf("%v: the ids are %v", record.Column(0), ids)
			}
			s.verify(known, i, record, s.route(hashInto(7), record), must(s.tryPartition(hashInto(7), record))(s))
		}
		s.wantIDs(hashInto(256), zeros, 99, 99)
		s.wantIDs(rangeOver(s, scheme.SortKey{}, float64s, 0.0), zeros, 1, 1)
	})
}

func TestIntegerWidthDoesNotMatter(t *testing.T) {
	forEach(t, func(s *subject) {
		want := s.route(hashInto(1000), column(s, "int64", "-1", "0", "100"))
		for _, narrower := range []string{"int8", "int16", "int32"} {
			s.wantIDs(hashInto(1000), column(s, narrower, "-1", "0", "100"), want...)
		}
	})
}

func TestNeighboursAndBitmapsDoNotMatter(t *testing.T) {
	forEach(t, func(s *subject) {
		five := s.route(hashInto(256), integers(1, func(int) int64 { return 5 }))[0]
		s.wantIDs(hashInto(256), column(s, "int64", "5", nil), five, 146)
		allOnes := []*memory.Buffer{bufferOf[uint8](0xFF), bufferOf[int64](5)}
		s.wantIDs(hashInto(256), recordOf(array.NewData(int64s, 1, allOnes, nil, 0, 0)), five)
	})
}

func TestPatternedKeysSpreadEvenly(t *testing.T) {
	n := scaled(scaled(1_000_000))
	even := func(s *subject, record arrow.RecordBatch, rule scheme.Hash) []uint32 {
		ids, p := s.route(rule, record), 1/float64(rule.Partitions)
		mean := float64(len(ids)) * p
		for id, count := range counts(ids, rule.Partitions) {
			if math.Abs(float64(count)-mean) > 6*math.Sqrt(mean*(1-p)) {
				s.Fatalf("%+v: partition %d has %d of %d rows", rule, id, count, len(ids))
			}
		}
		return ids
	}
	for _, step := range []int64{1, 2, 1 << 32} {
		record := integers(n, func(i int) int64 { return int64(i) * step })
		forEach(t, func(s *subject) {
			even(s, record, hashInto(512))
			var kept []int64
			for i, id := range even(s, record, hashInto(10)) {
				if id == 3 {
					kept = append(kept, int64(i)*step)
				}
			}
			even(s, integers(len(kept), func(i int) int64 { return kept[i] }), scheme.Hash{Keys: []string{"k0"}, Partitions: 10, Seed: 1})
		})
	}
}

func TestNoRowsAndNoBuffers(t *testing.T) {
	record := recordOf(
		array.NewData(arrow.BinaryTypes.String, 0, make([]*memory.Buffer, 3), nil, 0, 0),
		array.NewData(int64s, 0, make([]*memory.Buffer, 2), nil, 0, 0),
		array.NewData(arrow.FixedWidthTypes.Boolean, 0, make([]*memory.Buffer, 2), nil, 0, 0),
	)
	known := answers{}
	forEach(t, func(s *subject) {
		parts := must(s.tryPartition(hashInto(3), record))(s)
		if !slices.Equal(parts.Offsets, []int32{0, 0, 0, 0}) {
			s.Errorf("the offsets are %v", parts.Offsets)
		}
		s.verify(known, 0, record, nil, parts)
	})
}

func TestNoColumns(t *testing.T) {
	record := array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 5)
	forEach(t, func(s *subject) {
		parts := must(s.tryMove(record, []uint32{0, 1, 0, 1, 0}, 2))(s)
		defer parts.Release()
		if !slices.Equal(parts.Offsets, []int32{0, 3, 5}) || parts.Record(0).NumRows() != 3 {
			s.Errorf("the offsets are %v", parts.Offsets)
		}
	})
}

func TestOneRowInEachPartition(t *testing.T) {
	sizes := []int{128, 129, 256, 257, 32768, 32769, 65536, 65537}
	if testing.Short() {
		sizes = []int{128, 129, 256, 257, 32769}
	}
	known := answers{}
	forEach(t, func(s *subject) {
		for _, n := range sizes {
			record, ids := integers(n, func(i int) int64 { return int64(i) }), sequence(n, func(i int) uint32 { return uint32(n - 1 - i) })
			s.verify(known, n, record, ids, must(s.tryMove(record, ids, n))(s))
		}
	})
}

func TestEqualKeysIntoManyPartitions(t *testing.T) {
	rows := scaled(50_000)
	record := integers(rows, func(int) int64 { return 1 })
	forEach(t, func(s *subject) {
		s.route(hashInto(1), record) // opens the device, which is not scratch
		for _, n := range []int{12_289, 1 << 20} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			parts := must(s.tryPartition(hashInto(n), record))(s)
			runtime.ReadMemStats(&after)
			const hashOfOne = 1392991556
			if got := parts.Rows(hashOfOne * n >> 32); got != rows {
				s.Errorf("of %d partitions, the key's has %d rows", n, got)
			}
			if used, most := after.TotalAlloc-before.TotalAlloc, uint64(32*(rows+n)+4<<20); used > most {
				s.Errorf("%d partitions took %d bytes of scratch; the most is %d", n, used, most)
			}
			parts.Release()
		}
	})
}

func TestSlicedBools(t *testing.T) {
	fresh := column(t, "bool", false, nil)
	byRange := rangeOver(t, scheme.SortKey{}, arrow.FixedWidthTypes.Boolean, false, true)
	known := answers{}
	forEach(t, func(s *subject) {
		ids := s.route(hashInto(256), fresh)
		for offset := 1; offset <= 65; offset++ {
			sliced := column(s, "bool", append(slices.Repeat([]any{true}, offset), false, nil)...).NewSlice(int64(offset), int64(offset+2))
			s.wantIDs(hashInto(256), sliced, ids...)
			s.verify(known, 0, fresh, []uint32{1, 0}, must(s.tryPartition(byRange, sliced))(s))
		}
	})
}

func TestDescendingWithNullsLast(t *testing.T) {
	record := recordOf(fromJSON(t, float64s, `["NaN", 30, 20, 15, 10, 5, null]`))
	rule := rangeOver(t, scheme.SortKey{Descending: true, Nulls: scheme.NullsLast}, int64s, 20, 10)
	forEach(t, func(s *subject) { s.wantIDs(rule, record, 0, 0, 1, 1, 2, 2, 2) })
}

func TestTwoColumnBoundaries(t *testing.T) {
	grid := recordOf(fromJSON(t, int64s, `[0,0,0,0,0,1,1,1,1,1]`), fromJSON(t, int64s, `[0,1,2,3,4,0,1,2,3,4]`))
	rule := scheme.Range{
		Keys:       []scheme.SortKey{{Column: "k0"}, {Column: "k1"}},
		Boundaries: must(scheme.BoundariesOf([]arrow.DataType{int64s, int64s}, []any{0, 2}, []any{0, 4}, []any{1, 1}, []any{1, 3}))(t),
	}
	forEach(t, func(s *subject) { s.wantIDs(rule, grid, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4) })
}

func TestEqualBoundariesLeaveAPartitionEmpty(t *testing.T) {
	rule := rangeOver(t, scheme.SortKey{}, int64s, 5, 5)
	forEach(t, func(s *subject) { s.wantIDs(rule, column(s, "int32", "4", "5", "6"), 0, 2, 2) })
}

func TestRecordMetadataSurvives(t *testing.T) {
	plain, metadata := arrowgen.New(1).Record(9, int64s), arrow.NewMetadata([]string{"sequence"}, []string{"7"})
	record := array.NewRecordBatchWithMetadata(plain.Schema(), plain.Columns(), 9, metadata)
	forEach(t, func(s *subject) {
		parts := must(s.tryMove(record, make([]uint32, 9), 1))(s)
		defer parts.Release()
		for _, part := range parts.All() {
			if got := part.(arrow.RecordBatchWithMetadata).Metadata(); !got.Equal(metadata) {
				s.Errorf("the metadata is %v", got)
			}
		}
	})
}
