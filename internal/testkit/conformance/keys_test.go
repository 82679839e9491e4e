package conformance

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
)

func coded(values arrow.ArrayData, indices ...int32) arrow.ArrayData {
	dataType := codedAs(arrow.PrimitiveTypes.Int32, values.DataType())
	return array.NewDataWithDictionary(dataType, len(indices), []*memory.Buffer{nil, bufferOf(indices...)}, 0, 0, values.(*array.Data))
}

func TestEncodingDoesNotMatter(t *testing.T) {
	text := arrow.BinaryTypes.String
	forEach(t, func(s *subject) {
		for _, rule := range []scheme.Scheme{hashInto(256), like(scheme.Spark, 999), rangeOver(s, scheme.SortKey{}, text, "b")} {
			want := s.route(rule, column(s, "utf8", "a", "b", nil))
			for _, data := range []arrow.ArrayData{
				coded(fromJSON(s, text, `["a", "b", null]`), 0, 1, 2),
				coded(fromJSON(s, text, `["b", null, "unused", "a"]`), 3, 0, 1),
				fromJSON(s, arrow.BinaryTypes.StringView, `["a", "b", null]`),
				fromJSON(s, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, text), `["a", "b", null]`),
			} {
				s.wantIDs(rule, recordOf(data), want...)
			}
		}
	})
}

// The Spark hashes are from runs of Spark 4.1.2.
func TestNestedKeysGolden(t *testing.T) {
	const n, oneAndTwo = 1 << 30, -222940379 + 1<<30
	ints := arrow.PrimitiveTypes.Int32
	pair := arrow.StructOf(arrow.Field{Name: "a", Type: ints}, arrow.Field{Name: "b", Type: ints})
	three := scheme.Hash{Keys: []string{"k0", "k1", "k2"}, Partitions: n, Like: scheme.Spark}
	forEach(t, func(s *subject) {
		s.wantIDs(hashInto(256), recordOf(fromJSON(s, arrow.ListOf(ints), `[[1, 2], null]`)), 136, 146)
		s.wantIDs(like(scheme.Spark, n), recordOf(fromJSON(s, pair, `[{"a": 1, "b": 2}, null]`)), oneAndTwo, 42)
		s.wantIDs(like(scheme.Spark, n), recordOf(fromJSON(s, arrow.ListOf(ints), `[[1, 2], [1, null, 2], []]`)), oneAndTwo, oneAndTwo, 42)
		s.wantIDs(like(scheme.Spark, n), recordOf(fromJSON(s, arrow.ListOf(arrow.ListOf(ints)), `[[[1], [2]]]`)), oneAndTwo)
		s.wantIDs(three, recordOf(
			fromJSON(s, arrow.BinaryTypes.String, `["Spark"]`), fromJSON(s, arrow.ListOf(ints), `[[123]]`), fromJSON(s, ints, `[2]`),
		), -1321691492+2*n)
	})
}

func TestOnlyTheValuesThatRowsUseNeedAPlace(t *testing.T) {
	entries := column(t, "uint64", "1", "9223372036854775808").Column(0).Data()
	indices := make([]int32, 100)
	unused := recordOf(coded(entries, slices.Clone(indices)...))
	indices[70], indices[90] = 1, 1
	used := recordOf(coded(entries, indices...))
	noEntries := recordOf(fromJSON(t, codedAs(int64s, int64s), `[null, null]`))
	late := recordOf(fromJSON(t, arrow.ListOf(arrow.FixedWidthTypes.Timestamp_s), `[[1], [2, 10000000000000], [-10000000000000]]`))
	// The second key's fault is in an earlier row than the first's.
	two := recordOf(used.Column(0).Data(), coded(entries, slices.Concat(indices[1:], []int32{0})...))
	forEach(t, func(s *subject) {
		s.wantIDs(like(scheme.Picodata, 3000), unused, slices.Repeat([]uint32{1933}, 100)...)
		s.wantIDs(hashInto(256), noEntries, 146, 146)
		s.wantFault(errorOf(s.tryPartition(like(scheme.Picodata, 3000), used)), scheme.ErrValue, "k0", 70)
		s.wantFault(errorOf(s.tryPartition(like(scheme.Spark, 7), late)), scheme.ErrValue, "k0", 1)
		s.wantFault(errorOf(s.tryRoute(scheme.Hash{Keys: []string{"k0", "k1"}, Partitions: 7, Like: scheme.MongrelDB}, two)), scheme.ErrValue, "k1", 69)
	})
}

func TestLongAndDeepKeys(t *testing.T) {
	long := column(t, "utf8", strings.Repeat("x", 3000), nil, strings.Repeat("y\x00", 1000)).Column(0).Data()
	second := integers(300, func(i int) int64 { return int64(i) }).Column(0).Data()
	record := recordOf(coded(long, sequence(300, func(i int) int32 { return int32(i % 3) })...), second)
	byRange := scheme.Range{
		Keys:       []scheme.SortKey{{Column: "k0"}, {Column: "k1"}},
		Boundaries: must(scheme.BoundariesOf([]arrow.DataType{arrow.BinaryTypes.String, int64s}, []any{strings.Repeat("x", 3000), 99}))(t),
	}
	outcomes := []outcome{singleKeyOutcome(t, byRange, record)}
	for _, system := range []scheme.System{"", scheme.Picodata, scheme.RisingWave, scheme.MongrelDB} {
		outcomes = append(outcomes, singleKeyOutcome(t, scheme.Hash{Keys: []string{"k0", "k1"}, Partitions: 999, Like: system}, record))
	}

	deep, depth := int64s, routing.MaxDepth-1
	for range depth {
		deep = arrow.ListOf(deep)
	}
	nest := strings.Repeat("[", depth) + "1, 2" + strings.Repeat("]", depth-1) + ", [], null]"
	wantOutcomes(t, append(outcomes, singleKeyOutcome(t, hashInto(999), recordOf(fromJSON(t, deep, "["+nest+", null]")))))
}

func TestKeysThatPointOutsideTheirBuffers(t *testing.T) {
	const rows, bad = 2100, 1500
	repeated := func(dataType arrow.DataType, value string) arrow.ArrayData {
		return fromJSON(t, dataType, "["+strings.Join(slices.Repeat([]string{value}, rows), ",")+"]")
	}
	put := func(data arrow.ArrayData, buffer, at int, value int32) arrow.ArrayData {
		binary.LittleEndian.PutUint32(data.Buffers()[buffer].Bytes()[4*at:], uint32(value))
		return data
	}
	view := func() arrow.ArrayData { return repeated(arrow.BinaryTypes.StringView, `"too long to lie in a view"`) }
	letters := func() arrow.ArrayData { return fromJSON(t, arrow.BinaryTypes.String, `["a", "b"]`) }
	onlyAtBad := sequence(rows, func(i int) int32 { return map[bool]int32{true: 1}[i == bad] })
	inner, brokenEntry := repeated(arrow.ListOf(arrow.BinaryTypes.String), `["a"]`), letters()
	spoilt := []arrow.ArrayData{
		put(coded(letters(), onlyAtBad...), 1, bad, 2), put(coded(letters(), onlyAtBad...), 1, bad, -1),
		put(coded(repeated(int64s, "1"), onlyAtBad...), 1, bad, rows), coded(brokenEntry, onlyAtBad...),
		put(view(), 1, 4*bad, -1), put(view(), 1, 4*bad, 1<<30), put(view(), 1, 4*bad+2, 99), put(view(), 1, 4*bad+2, -1),
		put(view(), 1, 4*bad+3, -1), put(view(), 1, 4*bad+3, 1<<30),
		put(repeated(arrow.ListOf(int64s), "[1]"), 1, bad+1, rows+1), put(repeated(arrow.ListOf(int64s), "[1]"), 1, bad+1, 0),
		put(repeated(arrow.ListViewOf(int64s), "[1]"), 2, bad, -1), put(repeated(arrow.ListViewOf(int64s), "[1]"), 1, bad, rows),
		inner, repeated(arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, int64s), "1"),
	}
	records := sequence(len(spoilt), func(i int) arrow.RecordBatch { return recordOf(spoilt[i]) })
	put(brokenEntry, 1, 2, 3)
	put(inner.Children()[0], 1, bad+1, -1)
	put(spoilt[len(spoilt)-1].Children()[0], 1, 0, bad)

	forEach(t, func(s *subject) {
		if s.v17 {
			s.Skip("the adapter has no part in a rule")
		}
		for _, record := range records {
			for _, rule := range []scheme.Scheme{hashInto(5), like(scheme.Spark, 5), rangeOver(s, scheme.SortKey{}, arrow.Null, nil)} {
				if _, err := rule.Bind(record.Schema()); errors.Is(err, scheme.ErrType) {
					continue // a list has no order
				}
				s.wantFault(s.routeAsItIs(rule, record), batch.ErrMalformed, "k0", bad)
			}
		}
	})
}

func TestKeysWhoseRunsDoNotAscend(t *testing.T) {
	children := []arrow.ArrayData{fromJSON(t, int64s, `[3, 1, 4]`), fromJSON(t, int64s, `[1, 2, 3]`)}
	record := recordOf(array.NewData(arrow.RunEndEncodedOf(int64s, int64s), 4, make([]*memory.Buffer, 1), children, 0, 0))
	forEach(t, func(s *subject) {
		s.wantFault(s.routeAsItIs(hashInto(5), record), batch.ErrMalformed, "k0.run_ends", 1)
	})
}

// routeAsItIs takes a record's buffers to the device as plain bytes, since uploading it would check them.
func (s *subject) routeAsItIs(rule scheme.Scheme, record arrow.RecordBatch) error {
	if !s.onGPU() {
		return errorOf(s.tryRoute(rule, record))
	}
	host := must(batch.FromRecord(record))(s)
	defer host.Release()
	resident := reshape.Like(host, host.Rows)
	defer resident.Release()
	resident.Columns[0] = reshape.Mapped(host.Columns[0], func(b batch.Buffer) batch.Buffer {
		bytes := array.NewData(arrow.PrimitiveTypes.Uint8, b.Len(), []*memory.Buffer{nil, bufferOf(batch.Bytes(b)...)}, nil, 0, 0)
		uploaded := must(s.engine.Upload(s.Context(), recordOf(bytes)))(s)
		resident.Device = uploaded.Device
		return uploaded.Columns[0].Values
	})
	p := must(s.engine.New(rule, record.Schema()))(s)
	defer p.Close()
	return errorOf(p.RouteBatch(s.Context(), resident))
}

// Such keys tie on their first prefix, and on several after it.
func TestRangesOverPathsThatShareTheirStarts(t *testing.T) {
	parts := []string{"https://www.example.com/", "catalogue/", "catalogue-of-old-products/", "a", "\x00", ""}
	var outcomes []outcome
	for i := range scaled(10) {
		g := generator(t, 8000+i)
		start := arrowgen.Pick(g, "", strings.Repeat("s3://bucket/", 1+g.IntN(6)))
		path := func(int) any {
			if g.IntN(50) == 0 {
				return start[:g.IntN(1+len(start))] + arrowgen.Pick(g, "", "~")
			}
			return start + strings.Join(sequence(g.IntN(9), func(int) string { return arrowgen.Pick(g, parts...) }), "")
		}
		record := column(t, "utf8", sequence(1500, path)...)
		rule := randomRange(t, g, record.NewSlice(0, int64(arrowgen.Pick(g, 5, 1500))), 1).(scheme.Range)
		rule.UpperInclusive = i%2 == 0
		outcomes = append(outcomes, singleKeyOutcome(t, rule, record))
	}
	wantOutcomes(t, outcomes)
}
