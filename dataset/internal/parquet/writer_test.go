package parquet

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/tempfile"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

func recordWith(field arrow.Field, column arrow.Array) arrow.RecordBatch {
	field.Name, field.Type = "c", column.DataType()
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{column}, int64(column.Len()))
}

func recordOf(column arrow.Array) arrow.RecordBatch {
	return recordWith(arrow.Field{Nullable: true}, column)
}

func parse(t arrow.DataType, text string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(text))
	return must(a, err)
}

func fixed(t arrow.DataType, data []byte) arrow.Array {
	return array.MakeFromData(array.NewData(t, len(data)/widthOf(t), []*memory.Buffer{nil, memory.NewBufferBytes(data)}, nil, 0, 0))
}

func temporaryStash() *stash.Stash {
	return stash.New(func() (*os.File, error) { return tempfile.Create(os.TempDir()) }, new(blame.Witness))
}

// tryWrite makes one row group of each list of records.
func tryWrite(codec string, groups ...[]arrow.RecordBatch) ([]byte, error) {
	own, err := NewTemplate(groups[0][0].Schema(), WriteOptions{Codec: codec, Threads: 2})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	footers := temporaryStash()
	defer footers.Close()
	w := own.NewWriter(&out, footers)
	for _, group := range groups {
		err = errors.Join(err, w.Write(group...))
	}
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func write(t *testing.T, records ...arrow.RecordBatch) []byte {
	t.Helper()
	content, err := tryWrite("snappy", records)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestRandomColumnsComeBack(t *testing.T) {
	lacking := func(f arrow.Field) bool {
		t := arrowtype.Values(f.Type)
		return arrow.IsUnion(t.ID()) || strings.Contains(t.Name(), "interval") || arrow.TypeEqual(t, arrow.StructOf())
	}
	for seed, dataType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		if isRescaled(dataType) || arrow.IsDecimal(dataType.ID()) {
			continue // random bits are beyond their range
		}
		t.Run(dataType.String(), func(t *testing.T) {
			g := arrowgen.New(uint64(seed))
			records := []arrow.RecordBatch{g.Record(1, dataType), g.Record(40, dataType), g.Record(0, dataType), g.Record(3000, dataType)}
			content, err := tryWrite("snappy", records[:3], records[3:])
			if arrowtype.Contains(arrow.Field{Type: dataType}, lacking) != errors.Is(err, ErrUnsupported) {
				t.Fatal(err)
			}
			if !errors.Is(err, ErrUnsupported) {
				wantValues(t, must(content, err), arrowgen.Pick(g, 300, 1<<20), records...)
			}
		})
	}
}

func TestConvertedTypesComeBack(t *testing.T) {
	nines := func(n int) string {
		return fmt.Sprintf(`["%s", "-%[1]s", "-1", "0", null, "128"]`, strings.Repeat("9", n))
	}
	for _, column := range []arrow.Array{
		parse(arrow.PrimitiveTypes.Date64, `[-86400000, 0, null, 253402214400000]`),
		parse(arrow.FixedWidthTypes.Time32s, `[0, 86399]`),
		parse(&arrow.TimestampType{Unit: arrow.Second, TimeZone: "Asia/Kolkata"}, `[-1, 253402300799]`),
		parse(&arrow.Decimal32Type{Precision: 9}, nines(9)),
		parse(&arrow.Decimal64Type{Precision: 5}, nines(5)),
		parse(&arrow.Decimal64Type{Precision: 18}, nines(18)),
		parse(&arrow.Decimal128Type{Precision: 15}, nines(15)),
		parse(&arrow.Decimal128Type{Precision: 19}, nines(19)),
		parse(&arrow.Decimal128Type{Precision: 38}, nines(38)),
		parse(&arrow.Decimal256Type{Precision: 4}, nines(4)),
		parse(&arrow.Decimal256Type{Precision: 76}, nines(76)),
	} {
		record := recordOf(column)
		if got := wantValues(t, write(t, record), 1<<20, record); !got.Equal(record.Schema()) {
			t.Errorf("got %v, want %v", got, record.Schema())
		}
	}
}

func TestWhatWouldChangeIsRefused(t *testing.T) {
	for want, records := range map[error][]arrow.RecordBatch{
		errInexact: {
			recordOf(parse(arrow.PrimitiveTypes.Date64, `[1]`)),
			recordOf(parse(arrow.FixedWidthTypes.Timestamp_s, `[9223372036854776]`)),
			recordOf(fixed(&arrow.Decimal128Type{Precision: 9}, mem.View[byte]([]int64{1 << 31, 0}))),
			recordOf(fixed(&arrow.Decimal128Type{Precision: 18}, mem.View[byte]([]int64{-1, 0}))),
			recordOf(fixed(&arrow.Decimal128Type{Precision: 20}, mem.View[byte]([]int64{0, 128}))),
		},
		errNull:        {recordWith(arrow.Field{}, parse(arrow.PrimitiveTypes.Int8, `[1, null]`))},
		ErrUnsupported: {recordOf(parse(&arrow.Decimal64Type{Precision: 9, Scale: -3}, `[]`))},
	} {
		for _, record := range records {
			if _, err := tryWrite("none", []arrow.RecordBatch{record}); !errors.Is(err, want) {
				t.Errorf("%v: got %v, want %v", record.Schema(), err, want)
			}
		}
	}
}

// The column has a dictionary for its first pages, and outgrows it.
func TestLongColumnsComeBackInEveryCodec(t *testing.T) {
	numbers := make([]int64, 400_000)
	for i := range numbers {
		numbers[i] = int64(max(i%7, i-200_000))
	}
	for codec := range codecs {
		record := recordOf(fixed(arrow.PrimitiveTypes.Int64, mem.View[byte](numbers)))
		if codec != "snappy" {
			record = record.NewSlice(0, 1000)
		}
		content := must(tryWrite(codec, []arrow.RecordBatch{record}))
		wantValues(t, content, 1<<20, record)
		meta := footerOf(content).RowGroups[0].Columns[0].MetaData
		greatest := slices.Max(numbers[:record.NumRows()])
		if !slices.Contains(meta.Encoding, format.RLEDictionary) || mem.View[int64](meta.Statistics.MaxValue)[0] != greatest {
			t.Errorf("%s: %+v", codec, meta)
		}
	}
}

func TestStatisticsFollowTheOrderOfEachType(t *testing.T) {
	nan := fixed(arrow.PrimitiveTypes.Float64, mem.View[byte]([]float64{1, math.NaN(), 2}))
	for _, c := range []struct {
		column arrow.Array
		want   string // the least and the greatest in hexadecimal, and the nulls
	}{
		{parse(arrow.PrimitiveTypes.Int8, `[1, null, -2]`), "feffffff 01000000 1"},
		{parse(arrow.PrimitiveTypes.Uint32, `[1, 4294967295]`), "01000000 ffffffff 0"},
		{parse(arrow.PrimitiveTypes.Float32, `[0]`), "00000080 00000000 0"},
		{parse(arrow.FixedWidthTypes.Float16, `[-2, 0, -1]`), "00c0 0000 0"},
		{parse(arrow.FixedWidthTypes.Boolean, `[true, false]`), "00 01 0"},
		{parse(arrow.BinaryTypes.String, `["zzzz", "éé", "", "zzzza"]`), " c3a9c3a9 0"},
		{parse(&arrow.Decimal128Type{Precision: 19}, `["1", "-1"]`), "ffffffffffffffffff 000000000000000001 0"},
		{parse(arrow.ListOf(arrow.PrimitiveTypes.Int32), `[[3, null], null]`), "03000000 03000000 2"},
		{parse(arrow.BinaryTypes.String, `[null]`), "  1"},
		{nan, "  0"},
		{fixed(arrow.PrimitiveTypes.Float32, []byte{0, 0, 0xC0, 0xFF, 0, 0, 0, 0}), "  0"},
		{fixed(arrow.PrimitiveTypes.Float32, mem.View[byte]([]float32{-1, float32(math.Inf(-1))})), "000080ff 000080bf 0"},
		{fixed(arrow.PrimitiveTypes.Float64, mem.View[byte]([]float64{math.Inf(1), 2})), "0000000000000040 000000000000f07f 0"},
		{parse(arrow.FixedWidthTypes.Boolean, `[true, null]`), "01 01 1"},
		{parse(arrow.BinaryTypes.String, `["a", "b`+strings.Repeat("x", longestBound)+`", "c"]`), "61 63 0"},
		{parse(arrow.BinaryTypes.String, `["a", "b`+strings.Repeat("x", longestBound)+`"]`), "  0"},
		{fixed(&arrow.FixedSizeBinaryType{ByteWidth: 2 * longestBound}, make([]byte, 2*longestBound)), "  0"},
	} {
		s := footerOf(write(t, recordOf(c.column))).RowGroups[0].Columns[0].MetaData.Statistics
		if got := fmt.Sprintf("%x %x %d", s.MinValue, s.MaxValue, s.NullCount); got != c.want || (s.MinValue == nil) != (s.MaxValue == nil) {
			t.Errorf("%v: got %q, want %q", c.column, got, c.want)
		}
	}
}

func TestAnOrderedDictionaryKeepsItsOrderAndUnusedEntries(t *testing.T) {
	entries := parse(arrow.BinaryTypes.String, `["small", "medium", "large"]`)
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: entries.DataType(), Ordered: true}
	want := array.NewDictionaryArray(dataType, parse(dataType.IndexType, `[2, null, 0]`), entries)
	var same bool
	err := scan(t, write(t, recordOf(want)), 1<<20, func(got arrow.RecordBatch) { same = array.Equal(got.Column(0), want) })
	if err != nil || !same {
		t.Errorf("it differs, or %v", err)
	}
}

func TestDictionariesThatOverflowTogetherGetRowGroupsOfTheirOwn(t *testing.T) {
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	var records []arrow.RecordBatch
	for i := range 129 {
		records = append(records, recordOf(parse(dataType, fmt.Sprintf(`["%d"]`, i))))
	}
	for n, want := range map[int]int{128: 1, 129: 2} {
		content := write(t, records[:n]...)
		wantValues(t, content, 1<<20, records[:n]...)
		if got := len(footerOf(content).RowGroups); got != want {
			t.Errorf("%d entries are in %d row groups, want %d", n, got, want)
		}
	}
}

func TestInt96TakesTheUnitThatLosesNothing(t *testing.T) {
	const (
		microAfterEpoch = "e803000000000000" + "8c3d2500"
		nanoBeforeEpoch = "ffff4e91944e0000" + "8b3d2500"
		lastDay         = "0000000000000000" + "2cfe5100" // 9999-12-31
	)
	raw := &arrow.FixedSizeBinaryType{ByteWidth: int96Width}
	field := arrow.Field{Metadata: arrow.NewMetadata([]string{AnnotationKey}, []string{int96Annotation})}
	for stored, want := range map[string]arrow.Array{
		microAfterEpoch + lastDay:         parse(&arrow.TimestampType{Unit: arrow.Microsecond}, `[1, 253402214400000000]`),
		microAfterEpoch + nanoBeforeEpoch: parse(&arrow.TimestampType{Unit: arrow.Nanosecond}, `[1000, -1]`),
		nanoBeforeEpoch + lastDay:         fixed(raw, must(hex.DecodeString(nanoBeforeEpoch+lastDay))),
	} {
		content := write(t, recordWith(field, fixed(raw, must(hex.DecodeString(stored)))))
		got := wantValues(t, content, 1<<20, recordOf(want)).Field(0)
		if !arrow.TypeEqual(got.Type, want.DataType()) || HasRawTimestamps(got) != arrow.TypeEqual(got.Type, raw) {
			t.Errorf("got %v, want %v", got, want.DataType())
		}
		if again := write(t, recordWith(got, want)); !bytes.Equal(again, content) {
			t.Errorf("%v is written differently from its stored form", want)
		}
	}
}

func TestTheLastOfManyDistinctInt96ValuesDecidesTheirUnit(t *testing.T) {
	stamps := make([]int64, 50_000)
	for i := range stamps {
		stamps[i] = 1000 * int64(i)
	}
	stamps[len(stamps)-1]++
	field := arrow.Field{Metadata: arrow.NewMetadata([]string{AnnotationKey}, []string{int96Annotation})}
	want := recordWith(field, fixed(&arrow.TimestampType{Unit: arrow.Nanosecond}, mem.View[byte](stamps)))
	if got := wantValues(t, write(t, want), 1<<20, want).Field(0).Type; !arrow.TypeEqual(got, want.Column(0).DataType()) {
		t.Errorf("got %v", got)
	}
}

func TestTheArrowSchemaDeclaresTheUnitOfInt96(t *testing.T) {
	annotated := arrow.NewMetadata([]string{AnnotationKey}, []string{int96Annotation})
	for _, unit := range []arrow.TimeUnit{arrow.Microsecond, arrow.Nanosecond} {
		stamp := &arrow.TimestampType{Unit: unit}
		own := must(NewTemplate(arrow.NewSchema([]arrow.Field{
			{Name: "time", Type: stamp, Metadata: annotated},
			{Name: "needs an Arrow schema", Type: arrow.BinaryTypes.LargeString},
		}, nil), WriteOptions{Codec: "none", Threads: 1}))
		if _, declared, _ := splitMetadata(own.footer.KeyValueMetadata); !arrow.TypeEqual(declared[0].Type, stamp) {
			t.Errorf("got %s, want %s", declared[0].Type, stamp)
		}
	}
}
