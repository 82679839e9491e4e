package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// fileMetaData is a whole footer.
type fileMetaData = footerWith[format.RowGroup]

func footerOf(content []byte) *fileMetaData {
	f, whole := must(open(content)), new(fileMetaData)
	must(0, f.decodeFooter(0, f.encodedFooter.Size(), whole))
	return whole
}

// foreign returns a file of one column as another writer's, with no Arrow schema, after a change to its footer.
func foreign(t *testing.T, column arrow.Array, change func(*fileMetaData)) []byte {
	t.Helper()
	content := write(t, recordOf(column))
	footer := footerOf(content)
	footer.CreatedBy, footer.KeyValueMetadata = "another", nil
	change(footer)
	end, encoded := len(content)-8, marshal(footer)
	pages := content[:end-int(binary.LittleEndian.Uint32(content[end:]))]
	return slices.Concat(pages, encoded, binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), []byte(magic))
}

// copyOf reads a short file and writes it again.
func copyOf(t *testing.T, content []byte) (copied []byte) {
	t.Helper()
	if err := scan(t, content, 1<<20, func(record arrow.RecordBatch) { copied = write(t, record) }); err != nil {
		t.Fatal(err)
	}
	return copied
}

func declare(dataType arrow.DataType) func(*fileMetaData) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "c", Type: dataType, Nullable: true}}, nil)
	return func(f *fileMetaData) {
		f.KeyValueMetadata = []format.KeyValue{{Key: schemaKey, Value: encodeSchema(schema)}}
	}
}

// declared returns the type of the first column in a file's Arrow schema, or nil.
func declared(content []byte) arrow.DataType {
	if _, fields, _ := splitMetadata(footerOf(content).KeyValueMetadata); fields != nil {
		return fields[0].Type
	}
	return nil
}

// The numbers are those of ConvertedType in parquet.thrift, as LogicalTypes.md assigns them for forward compatibility.
func TestLocalTimesHaveTheirConvertedTypes(t *testing.T) {
	const none = -1
	for dataType, want := range map[arrow.DataType]deprecated.ConvertedType{
		arrow.FixedWidthTypes.Time32ms:                7,
		arrow.FixedWidthTypes.Time64us:                8,
		arrow.FixedWidthTypes.Time64ns:                none,
		&arrow.TimestampType{Unit: arrow.Millisecond}: 9,
		&arrow.TimestampType{Unit: arrow.Microsecond}: 10,
		&arrow.TimestampType{Unit: arrow.Nanosecond}:  none,
	} {
		e := footerOf(write(t, recordOf(parse(dataType, `[1]`)))).Schema[1]
		if got := e.ConvertedType; got.Valid != (want != none) || got.Valid && got.V != want ||
			!strings.Contains(e.LogicalType.String(), "isAdjustedToUTC=false") {
			t.Errorf("%s is %s and %v, want %d", dataType, &e.LogicalType, got, want)
		}
	}
}

func TestATimeWithNoLogicalTypeGetsNone(t *testing.T) {
	for _, dataType := range []arrow.DataType{
		arrow.FixedWidthTypes.Timestamp_ms, arrow.FixedWidthTypes.Timestamp_us, arrow.FixedWidthTypes.Time64us,
	} {
		column := parse(dataType, `[1]`)
		content := foreign(t, column, func(f *fileMetaData) { f.Schema[1].LogicalType.Value = nil })
		copied := copyOf(t, content)
		if got := footerOf(copied).Schema[1]; got != footerOf(content).Schema[1] || declared(copied) != nil {
			t.Errorf("%s became %+v, declared as %v", dataType, got, declared(copied))
		}
		if got := wantValues(t, copied, 1<<20, recordOf(column)).Field(0).Type; !arrow.TypeEqual(got, dataType) {
			t.Errorf("%s is read as %s", dataType, got)
		}
	}
}

func TestTypesThatPolarsNeedsDeclaredAreSoUnlessTheyWereNot(t *testing.T) {
	json := arrow.Field{Metadata: arrow.MetadataFrom(map[string]string{arrowtype.ExtensionNameKey: jsonExtension, arrowtype.ExtensionParametersKey: ""})}
	for _, record := range []arrow.RecordBatch{
		recordOf(array.NewNull(1)),
		recordOf(parse(arrow.ListOf(arrow.FixedWidthTypes.Float16), `[[1]]`)),
		recordWith(json, parse(arrow.BinaryTypes.String, `["1"]`)),
	} {
		content := write(t, record)
		if declared(content) == nil || declared(copyOf(t, content)) == nil {
			t.Errorf("%v is not declared", record.Schema())
		}
		bare := foreign(t, record.Column(0), func(f *fileMetaData) { f.Schema = footerOf(content).Schema })
		if got := declared(copyOf(t, bare)); got != nil {
			t.Errorf("%s is newly declared", got)
		}
	}
}

func TestInt96IsDeclaredAsItWas(t *testing.T) {
	stamp := func(unit arrow.TimeUnit, zone string) arrow.DataType {
		return &arrow.TimestampType{Unit: unit, TimeZone: zone}
	}
	const microAfterEpoch, nanoAfterEpoch = "e8030000000000008c3d2500", "01000000000000008c3d2500"
	for _, c := range []struct {
		stored    string
		was, want arrow.DataType
	}{
		{microAfterEpoch, stamp(arrow.Microsecond, ""), stamp(arrow.Microsecond, "")},
		{microAfterEpoch, stamp(arrow.Nanosecond, "Asia/Kolkata"), stamp(arrow.Nanosecond, "Asia/Kolkata")},
		{nanoAfterEpoch, stamp(arrow.Millisecond, "UTC"), stamp(arrow.Nanosecond, "UTC")},
	} {
		column := fixed(&arrow.FixedSizeBinaryType{ByteWidth: int96Width}, must(hex.DecodeString(c.stored)))
		content := foreign(t, column, func(f *fileMetaData) { f.Schema[1].Type.V = format.Int96; declare(c.was)(f) })
		if got := declared(copyOf(t, copyOf(t, content))); got == nil || !arrow.TypeEqual(got, c.want) {
			t.Errorf("%s is declared as %v, want %s", c.was, got, c.want)
		}
	}
}

func TestATimeInSecondsIsDeclaredAsItIsStored(t *testing.T) {
	record := recordOf(parse(arrow.FixedWidthTypes.Time32s, `[86399]`))
	content := write(t, record)
	if got := declared(content); !arrow.TypeEqual(got, arrow.FixedWidthTypes.Time32ms) {
		t.Errorf("it is declared as %s", got)
	}
	earlier := foreign(t, record.Column(0), func(f *fileMetaData) {
		f.CreatedBy = createdBy
		declare(arrow.FixedWidthTypes.Time32s)(f)
	})
	for _, content := range [][]byte{content, earlier} {
		if got := wantValues(t, content, 1<<20, record); !got.Equal(record.Schema()) {
			t.Errorf("it is read as %v", got)
		}
	}
}

func TestAnArrowSchemaThatCannotBeReadIsRefused(t *testing.T) {
	content := foreign(t, parse(arrow.PrimitiveTypes.Int64, `[1]`), func(f *fileMetaData) {
		f.KeyValueMetadata = []format.KeyValue{{Key: schemaKey, Value: "AAAA"}}
	})
	if _, err := must(open(content)).Schema(nil); err == nil || !strings.Contains(err.Error(), "would lose their types") {
		t.Errorf("got %v", err)
	}
}

func TestAMapWithOptionalKeysIsAMapUnlessOneIsNull(t *testing.T) {
	const whole, withNull = `[[{"key": "a", "value": 1}, {"key": "", "value": null}], [], null]`, `[[], [{"key": null, "value": 1}]]`
	pairs := arrow.ListOfNonNullable(arrow.StructOf(
		arrow.Field{Name: "key", Type: arrow.BinaryTypes.String, Nullable: true},
		arrow.Field{Name: "value", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	))
	for text, want := range map[string]arrow.DataType{
		whole: arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32), withNull: pairs,
	} {
		content := foreign(t, parse(pairs, text), func(f *fileMetaData) {
			setLogical(&f.Schema[1], new(format.MapType))
			f.Schema[2].NumChildren.V = 2
			f.Schema = slices.Delete(f.Schema, 3, 4)
		})
		copied := copyOf(t, content)
		if got := wantValues(t, copied, 1<<20, recordOf(parse(want, text))).Field(0).Type; !arrow.TypeEqual(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		if key := footerOf(copied).Schema[3]; text == whole && (key.Name != "key" || key.RepetitionType.V != format.Required) {
			t.Errorf("the key is %+v", key)
		}
	}
}

func TestAMapOfNullsHasRequiredKeys(t *testing.T) {
	record := recordOf(parse(arrow.MapOf(arrow.Null, arrow.Null), `[[], null]`))
	content := write(t, record)
	wantValues(t, content, 1<<20, record)
	if key := footerOf(content).Schema[3]; key.RepetitionType.V != format.Required {
		t.Errorf("the key is %+v", key)
	}
}

// By LogicalTypes.md, 4 bytes hold 9 digits, 8 hold 18, 9 hold 21, 16 hold 38, 24 hold 57 and 32 hold 76.
func TestTheWidthsOfDecimals(t *testing.T) {
	for _, c := range []struct {
		digits int32
		least  int
		want   string
	}{
		{9, 0, "INT32 feffffff"},
		{9, 8, "INT64 feffffffffffffff"},
		{9, 16, "FIXED_LEN_BYTE_ARRAY " + strings.Repeat("ff", 15) + "fe"},
		{21, 0, "FIXED_LEN_BYTE_ARRAY " + strings.Repeat("ff", 8) + "fe"},
		{39, 0, "FIXED_LEN_BYTE_ARRAY " + strings.Repeat("ff", 23) + "fe"},
		{58, 0, "FIXED_LEN_BYTE_ARRAY " + strings.Repeat("ff", 31) + "fe"},
	} {
		record := recordOf(parse(&arrow.Decimal256Type{Precision: c.digits, Scale: 2}, `["-0.02", "1.5"]`))
		var out bytes.Buffer
		options := WriteOptions{Codec: "none", Threads: 1, DecimalBytes: map[int]int{0: c.least}}
		footers := temporaryStash()
		defer footers.Close()
		w := must(NewTemplate(record.Schema(), options)).NewWriter(&out, footers)
		if err := errors.Join(w.Write(record), w.Close()); err != nil {
			t.Fatal(err)
		}
		wantValues(t, out.Bytes(), 1<<20, record)
		meta := footerOf(out.Bytes()).RowGroups[0].Columns[0].MetaData
		if got := fmt.Sprintf("%s %x", meta.Type, meta.Statistics.MinValue); got != c.want {
			t.Errorf("%d digits in at least %d bytes: got %s, want %s", c.digits, c.least, got, c.want)
		}
	}
}

func TestADecimalOfMoreDigitsThanArrowHasKeepsThem(t *testing.T) {
	want := recordOf(parse(&arrow.Decimal256Type{Precision: 76, Scale: 38}, `["-1", "2.5"]`))
	copied := copyOf(t, foreign(t, want.Column(0), func(f *fileMetaData) {
		setLogical(&f.Schema[1], &format.DecimalType{Precision: 77, Scale: 38})
	}))
	if got := wantValues(t, copied, 1<<20, want).Field(0).Type; !arrow.TypeEqual(got, want.Column(0).DataType()) {
		t.Errorf("it is read as %s", got)
	}
	if e := footerOf(copied).Schema[1]; e.LogicalType.String() != "DECIMAL(77,38)" || e.Precision.V != 77 || e.TypeLength.V != 40 {
		t.Errorf("it is written as %+v", e)
	}
}

func TestFieldIDsComeBackFromZeroOn(t *testing.T) {
	for _, id := range []thrift.Null[int32]{{}, thrift.New[int32](0), thrift.New[int32](1<<31 - 1)} {
		content := foreign(t, parse(arrow.PrimitiveTypes.Int64, `[1]`), func(f *fileMetaData) { f.Schema[1].FieldID = id })
		if got := footerOf(copyOf(t, content)).Schema[1].FieldID; got != id {
			t.Errorf("got %v, want %v", got, id)
		}
	}
}

func TestADictionaryWithNoEntriesHasIndices(t *testing.T) {
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	record := recordOf(parse(dataType, `[null]`))
	content := write(t, record)
	wantValues(t, content, 1<<20, record)
	if meta := footerOf(content).RowGroups[0].Columns[0].MetaData; !slices.Contains(meta.Encoding, format.RLEDictionary) {
		t.Errorf("its encodings are %v", meta.Encoding)
	}
}

func TestAFileHasNoFooterAfterAFailure(t *testing.T) {
	sound, inexact := recordOf(parse(arrow.PrimitiveTypes.Date64, `[0]`)), recordOf(parse(arrow.PrimitiveTypes.Date64, `[1]`))
	content, _ := tryWrite("none", []arrow.RecordBatch{sound}, []arrow.RecordBatch{inexact}, []arrow.RecordBatch{sound})
	if _, err := open(content); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}
