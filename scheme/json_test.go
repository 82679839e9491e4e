package scheme_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/encoding/unicode"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

// stored pairs schemes with their files, which later releases must go on reading.
var stored = map[string]scheme.Scheme{
	`{"version":1,"kind":"hash","keys":["a","b"],"partitions":8,"seed":7}`: scheme.Hash{Keys: []string{"a", "b"}, Partitions: 8, Seed: 7},
	`{"version":1,"kind":"hash","keys":["a"],"partitions":8,"seed":0,"like":"spark","precisions":{"a":9}}`: with(
		like(scheme.Spark, 8), func(h *scheme.Hash) { h.Precisions = map[string]int{"a": 9} }),
	`{"version":1,"kind":"hash","keys":["a"],"partitions":8,"seed":0,"like":"risingwave","serial":true}`: with(
		like(scheme.RisingWave, 8), func(h *scheme.Hash) { h.Serial = true }),
	`{"version":1,"kind":"hash","keys":["a"],"partitions":8,"seed":0,"like":"picodata",` +
		`"picodata":{"legacy_doubles":true,"binary_decimals":true,"offset_minutes":{"a":-180}}}`: with(
		like(scheme.Picodata, 8), func(h *scheme.Hash) {
			h.Picodata = scheme.PicodataOptions{LegacyDoubles: true, BinaryDecimals: true, OffsetMinutes: map[string]int{"a": -180}}
		}),
	`{"version":1,"kind":"round-robin","partitions":3}`:      scheme.RoundRobin{Partitions: 3},
	`{"version":1,"kind":"time","key":"a","period":"month"}`: scheme.Time{Key: "a", Period: scheme.Month},
	`{"version":1,"kind":"range","keys":[{"column":"a","descending":true,"nulls":"first"}],"strict":true,"upper_inclusive":true,` +
		`"boundaries":{"types":["int64"],"rows":[[null],["9007199254740993"]]}}`: with(
		sortedBy(scheme.SortKey{Descending: true, Nulls: scheme.NullsFirst}, over(int64s, nil, 1<<53+1)),
		func(r *scheme.Range) { r.Strict, r.UpperInclusive = true, true }),
	`{"version":1,"kind":"range","keys":[{"column":"a","descending":false}],"strict":false,` +
		`"boundaries":{"types":["float32"],"rows":[["0.1"],["+Inf"],["NaN"]]}}`: over(float32s, float32(0.1), math.Inf(1), math.NaN()),
	`{"version":1,"kind":"mongreldb","partitioning":{"Tenant":{"tenant_column":0,"buckets_per_tenant":4}},"columns":{"0":"a"},"spread":["b"],` +
		`"table":5,"tablets":[{"id":9,"table":5,"state":"Merging","bounds":{"low":"Unbounded","high":{"Excluded":"05"}}}]}`: with(
		mongrel(mongreldb.Tenant{BucketsPerTenant: 4}, mongreldb.Tablet{
			ID: 9, Table: 5, State: mongreldb.Merging, Bounds: mongreldb.Bounds{High: mongreldb.Excluded(mongreldb.Key{5})},
		}), func(m *scheme.Mongrel) { m.Spread, m.Table = []string{"b"}, 5 }),
	`{"version":1,"kind":"mapped","scheme":{"version":1,"kind":"round-robin","partitions":3},` +
		`"mapping":{"version":1,"original_indices":[1,2],"data":[7,9]}}`: onto(scheme.RoundRobin{Partitions: 3}, 7, 7, 9),
}

func TestJSONBothWays(t *testing.T) {
	for text, s := range stored {
		if got := string(must(json.Marshal(s))); got != text {
			t.Errorf("wrote %s\nwant  %s", got, text)
		}
		if got := must(scheme.Parse([]byte(text))); !reflect.DeepEqual(got, s) {
			t.Errorf("read %+v\nwant %+v", got, s)
		}
		into := reflect.New(reflect.TypeOf(s))
		if err := json.Unmarshal([]byte(text), into.Interface()); err != nil || !reflect.DeepEqual(into.Elem().Interface(), s) {
			t.Errorf("%s into a %T: %v", text, s, err)
		}
	}
	wantError(t, "another kind", json.Unmarshal(must(like("", 1).MarshalJSON()), new(scheme.Range)), scheme.ErrInvalid, "not a scheme.Range")
}

func TestBoundariesOfEveryTypeSurviveJSON(t *testing.T) {
	for seed, dataType := range append([]arrow.DataType{arrow.BinaryTypes.BinaryView}, arrowgen.FlatTypes...) {
		record := arrowgen.New(uint64(seed)).Record(60, dataType)
		r := scheme.Range{Keys: []scheme.SortKey{{Column: "c0"}}}
		order, rows := must(sample.OrderOf(r.Keys, record.Schema())), make([]routing.Row, 60)
		for i := range rows {
			rows[i] = must(order.Row(record, i))
		}
		slices.SortFunc(rows, order.Compare)
		r.Boundaries = (*scheme.Boundaries)(order.Boundaries(rows))
		back := throughJSON(r).(scheme.Range)
		if !back.BoundariesAlignedWith(r) || routing.Of(must(back.Bind(record.Schema()))).Terms[0].Table.Digest != routing.Of(must(r.Bind(record.Schema()))).Terms[0].Table.Digest {
			t.Errorf("%s: %s changed", dataType, must(r.MarshalJSON()))
		}
	}
	if notText := over(texts, "\xff"); !throughJSON(notText).(scheme.Range).BoundariesAlignedWith(notText) {
		t.Error("a string that is not UTF-8 changed")
	}
}

func rangeFile(dataType, value string) string {
	return `{"version":1,"kind":"range","keys":[{"column":"a"}],"boundaries":{"types":["` + dataType + `"],"rows":[[` + value + `]]}}`
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := over(decimal128(20, 2), 1<<53+1)
	plain := rangeFile("decimal128(20, 2)", "9007199254740993")
	for _, text := range []string{
		plain, "\uFEFF" + plain + "\r\n", rangeFile("int64", `" 9007199254740993 "`), rangeFile("uint64", "9.007199254740993e15"),
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)),
	} {
		if s, err := scheme.Read(strings.NewReader(text)); err != nil || !s.(scheme.Range).BoundariesAlignedWith(want) {
			t.Errorf("%q: got %v, %v", text, s, err)
		}
	}
}

func TestEscapesInABoundary(t *testing.T) {
	for text, want := range map[string]string{
		`"\ud83d\udcb0"`: "\U0001F4B0", `"\\ud83d"`: `\ud83d`, `"\ufffd\\"`: "\uFFFD\\", `"\"}:{"`: `"}:{`,
	} {
		s, err := scheme.Parse([]byte(rangeFile("utf8", text)))
		if err != nil || !s.(scheme.Range).BoundariesAlignedWith(over(texts, want)) {
			t.Errorf("%s: got %v, %v", text, s, err)
		}
	}
}

var badFiles = map[string]string{
	"":                              "line 1",
	"{\n\"version\": 1,\n}":         "line 2",
	`[]`:                            "array",
	`{"kind":"hash"}`:               `"version" is 0`,
	`{"version":2,"kind":"hash"}`:   "reads version 1",
	`{"version":1,"kind":"Hash"}`:   `"round-robin"`,
	`{"version":1,"kind":"mapped"}`: `"scheme"`,
	`{"version":1,"kind":"hash","keys":["a"],"partitions":8,"sede":1}`:       "sede",
	`{"version":1,"kind":"hash","keys":["a"],"partitions":8,"partitions":9}`: "twice",
	`{"version":1,"kind":"hash","keys":["a"],"partitions":"8"}`:              "partitions",
	`{"version":1,"kind":"hash","keys":["a"],"partitions":8,"seed":-1}`:      "seed",
	`{"version":1,"kind":"hash","keys":["a"],"partitions":8} {}`:             "after top-level value",
	`{"version":1,"kind":"range","keys":[{"column":"a","nulls":"top"}]}`:     `"first" or "last"`,
	`{"version":1,"kind":"range","keys":[{"column":"a"}],"boundaries":{}}`:   "no boundaries",
	`{"version":1,"kind":"mapped","scheme":{"version":1,"kind":"mapped"}}`:   "already mapped",
	`{"version":1,"kind":"mongreldb","partitioning":{"Hash":{"buckets":1}}}`: "columns",
	`{"version":1,"kind":"range","keys":[{"column":"a","c\u006flumn":"b"}]}`: `"column" occurs twice`,
	`{"version":1,"kind":"hash","precisions":{"a":9,"a":20}}`:                `"a" occurs twice`,
	rangeFile("utf8", `"a\ud83d"`):                                           `invalid surrogate pair`,
	rangeFile("utf8", `"\udcb0\ud83d"`):                                      `invalid surrogate pair`,
	rangeFile("int8", "1], 2, [3"):                                           "an array for each boundary",
	strings.Replace(rangeFile("int8", "1"), "[[1]]", "null", 1):              "an array for each boundary",
	rangeFile("integer", "1"):                                                "spelt like int64",
	rangeFile("list", "1"):                                                   "unknown type",
	rangeFile("int8", "128"):                                                 "not a value of type int8",
	rangeFile("int8", "1, 2"):                                                "2 values for 1 columns",
	rangeFile("int64", `"1,000"`):                                            "not a value",
	rangeFile("decimal128(9,1)", "1.25"):                                     "not a value",
	rangeFile("date32", `"2024-01-02"`):                                      "days",
	rangeFile("utf8", "7"):                                                   "in quotes",
	rangeFile("utf8", "\"caf\xe9\""):                                         "UTF-8",
	rangeFile("binary", `"xy"`):                                              "hexadecimal",
	rangeFile("int64", "1e999999999"):                                        "not a value",
}

func TestBadFiles(t *testing.T) {
	for text, words := range badFiles {
		_, err := scheme.Parse([]byte(text))
		wantError(t, text, err, scheme.ErrInvalid, words)
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte(" "), min(len(p), 4096))), nil
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads 256 MiB")
	}
	_, err := scheme.Read(spaces{})
	wantError(t, "endless", err, scheme.ErrLimit, "256 MiB")
}

// Whatever parses must be written in a form that reads back the same, and must bind or be refused.
func FuzzParse(f *testing.F) {
	for text := range stored {
		f.Add([]byte(text))
	}
	for text := range badFiles {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := scheme.Parse(data)
		if err != nil {
			if !errors.Is(err, scheme.ErrInvalid) && !errors.Is(err, scheme.ErrLimit) && !errors.Is(err, scheme.ErrType) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return
		}
		if first, second := must(s.MarshalJSON()), must(throughJSON(s).MarshalJSON()); !bytes.Equal(first, second) {
			t.Fatalf("%s became %s", first, second)
		}
		for _, dataType := range []arrow.DataType{int64s, texts, instants, decimal128(38, 2)} {
			if plan, err := s.Bind(schemaOf(dataType, int64s)); err == nil {
				_, _ = plan.Locate(make([]any, len(plan.Columns()))...) // a null may have no place
			}
		}
	})
}

func TestAnErrorInANestedPartHasItsLineInTheFile(t *testing.T) {
	const turns = `{"version":1,"kind":"round-robin","partitions":3}`
	for _, text := range []string{
		`"mapped",|"scheme":{"version":1,"kind":"hash",|"typo":1}}`,
		`"mapped",|"scheme":` + turns + `,"mapping":{|"typo":1}}`,
		`"mapped",|"scheme":{"version":1,"kind":"composed","terms":[{"version":1,"kind":"hash",|"typo":1}]}}`,
		`"mongreldb",|"partitioning":{"TimeRange":{"interval":{|"typo":1}}}}`,
		`"mongreldb",|"tablets":[{"bounds":{|"typo":1}}]}`,
	} {
		_, err := scheme.Parse([]byte(`{"version":1,"kind":` + strings.ReplaceAll(text, "|", "\n")))
		wantError(t, text, err, scheme.ErrInvalid, "line 3: ")
		if strings.Count(err.Error(), "line") != 1 {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// Plain digits are parsed apart from the other ways to write a number.
func TestAnIntegerBoundaryIsTheSameHoweverItIsWritten(t *testing.T) {
	for name := range strings.FieldsSeq("int8 uint8 int16 uint32 int64 uint64 date32 date64 time32[s] timestamp[ms] decimal64(18,2)") {
		for digits := range strings.FieldsSeq(`0 -0 +7 -1 127 128 -128 -129 255 256 2147483648 4294967296 9223372036854775807
			9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551615 18446744073709551616`) {
			got, err := scheme.Parse([]byte(rangeFile(name, `"`+digits+`"`)))
			want, wantErr := scheme.Parse([]byte(rangeFile(name, `"`+digits+`.0"`)))
			if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
				t.Errorf("%s as %s: got %v, %v", digits, name, got, err)
			}
		}
	}
}
