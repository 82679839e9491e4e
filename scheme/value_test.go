package scheme_test

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"github.com/cleave-go/cleave/scheme"
)

func bucketOf(n int, key string) scheme.Hash {
	return scheme.Hash{Keys: []string{key}, Partitions: n, Like: scheme.Iceberg}
}

func TestTermsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]scheme.Composed{
		" DAYS( a ) ,Bucket( 16 ,b),  ship mode ,": {scheme.Time{Key: "a", Period: scheme.Day}, bucketOf(16, "b"), scheme.Value{Key: "ship mode"}},
		"years(a), Month (a), hours(a)": {
			scheme.Time{Key: "a", Period: scheme.Year}, scheme.Time{Key: "a", Period: scheme.Month}, scheme.Time{Key: "a", Period: scheme.Hour},
		},
		"bucket(a, 4), truncate(a, 10), truncate(3, `7`)": {bucketOf(4, "a"), scheme.Value{Key: "a", Truncate: 10}, scheme.Value{Key: "7", Truncate: 3}},
		"hash(8, a, 'b, c')":                              {scheme.Hash{Keys: []string{"a", "b, c"}, Partitions: 8}},
		`"say ""(hi)""", it's, day, identity(Day)`:        {scheme.Value{Key: `say "(hi)"`}, scheme.Value{Key: "it's"}, scheme.Value{Key: "day"}, scheme.Value{Key: "Day"}},
		"a.b, `a`.`b,`, a.`b,`.c":                         {scheme.Value{Key: "a.b"}, scheme.Value{Key: "a.b,"}, scheme.Value{Key: "a.b,.c"}},
	} {
		if got, err := scheme.ParseTerms(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for text, words := range map[string]string{
		"":               "name is missing",
		"a,,b":           "name is missing",
		"day()":          "name is missing",
		"a, week(b)":     `"week" is none of`,
		"day(a":          "closing bracket",
		"day(a, b)":      "one column",
		"day(a) b":       `expected a comma before "b"`,
		"a)":             "expected a comma",
		"`a":             "closing `",
		"bucket(a)":      "a whole number and a column",
		"bucket(1.5, a)": "a whole number and a column",
		"bucket(4,a,b)":  "a whole number and a column",
		"bucket(4, 5)":   "put it in quotes",
		"truncate(0, a)": "0 is out of range",
		"hash(-1, a)":    "-1 is out of range",

		"truncate(3000000000, a)": "from 1 to 2147483647",
	} {
		_, err := scheme.ParseTerms(text)
		wantError(t, text, err, scheme.ErrInvalid, words)
	}
}

const icebergSchema = `{"type": "struct", "schema-id": 0, "fields": [
	{"id": 1, "name": "id", "required": true, "type": "long"},
	{"id": 2, "name": "at", "required": false, "type": {"type": "struct", "fields": [
		{"id": 5, "name": "time", "required": false, "type": "timestamptz"},
		{"id": 6, "name": "place", "required": false, "type": "string"}]}},
	{"id": 3, "name": "tags", "required": false, "type": {"type": "list", "element-id": 7, "element": "string", "element-required": true}},
	{"id": 4, "name": "shape", "required": false, "type": "geometry(srid:4326)"}]}`

func TestIcebergSpecs(t *testing.T) {
	const fields = `[
		{"source-id": 5, "field-id": 1000, "name": "d", "transform": "day"},
		{"source-ids": [1], "field-id": 1001, "name": "shard", "transform": "bucket[16]"},
		{"source-id": 6, "name": "start", "transform": "truncate[3]"},
		{"source-id": 1, "name": "id", "transform": "identity"},
		{"source-id": 6, "name": "old", "transform": "void"},
		{"source-id": 99, "name": "dropped", "transform": "void"}]`
	table := arrow.NewSchema([]arrow.Field{{Name: "id", Type: int64s}, {Name: "at", Type: arrow.StructOf(
		arrow.Field{Name: "time", Type: micros}, arrow.Field{Name: "place", Type: arrow.BinaryTypes.String},
	)}}, nil)
	for _, spec := range []string{fields, `{"spec-id": 1, "fields": ` + fields + `}`} {
		terms := must(scheme.ParseIceberg([]byte(spec), []byte(icebergSchema)))
		if again := throughJSON(terms); !reflect.DeepEqual(again, terms) {
			t.Errorf("through JSON: %+v", again)
		}
		plan := must(terms.Bind(table))
		var got []string
		for _, field := range plan.Fields() {
			got = append(got, fmt.Sprint(field.Name, " ", field.Type))
		}
		if want := []string{"d date32", "shard int32", "start utf8", "id int64", "old utf8", "dropped null"}; !slices.Equal(got, want) {
			t.Errorf("the fields are %q", got)
		}
		tuple := must(plan.Tuple(arrow.Timestamp(-1), 34, "iceberg", 34))
		if want := []any{arrow.Date32(-1), int32(3), "ice", int64(34), nil, nil}; !slices.Equal(tuple, want) {
			t.Errorf("the tuple is %#v", tuple)
		}
	}
	for field, words := range map[string]string{
		`"source-id": 1, "transform": "zorder"`:          `"zorder" is unknown`,
		`"source-id": 1, "transform": "truncate[0]"`:     `"truncate[0]" is unknown`,
		`"source-ids": [1, 6], "transform": "bucket[4]"`: "one source, not 2",
		`"transform": "identity"`:                        "one source, not 0",
		`"source-id": 7, "transform": "identity"`:        "outside any list",
		`"source-id": 2, "transform": "identity"`:        `"at" is not of a primitive type`,
		`"source-id": 4, "transform": "identity"`:        `"shape" is a geometry`,
	} {
		_, err := scheme.ParseIceberg([]byte(`[{"name": "p", `+field+`}]`), []byte(icebergSchema))
		wantError(t, field, err, scheme.ErrInvalid, words)
		wantError(t, field, err, scheme.ErrInvalid, `partition field "p"`)
	}
	_, err := scheme.ParseIceberg([]byte(`{}`), []byte(icebergSchema))
	wantError(t, "no fields", err, scheme.ErrInvalid, `no "fields"`)
	_, err = scheme.ParseIceberg([]byte(icebergSchema), []byte(fields))
	wantError(t, "the two swapped", err, scheme.ErrInvalid, "the table's schema")
}

func TestTheJSONOfValues(t *testing.T) {
	const text = `{"version":1,"kind":"named","name":"n","term":{"version":1,"kind":"value","key":"a","truncate":4}}`
	if got := string(must(json.Marshal(scheme.Named{Name: "n", Term: scheme.Value{Key: "a", Truncate: 4}}))); got != text {
		t.Errorf("got %s", got)
	}
	for bad, words := range map[string]string{
		strings.Replace(text, "4", "-4", 1):                           "width",
		strings.Replace(text, `"n"`, `""`, 1):                         `"name"`,
		`{"version":1,"kind":"named","name":"m","term":` + text + `}`: "already named",
	} {
		_, err := scheme.Parse([]byte(bad))
		wantError(t, bad, err, scheme.ErrInvalid, words)
	}
}

// The bytes are those that the manual gives.
func TestALabelIsTheHashOfItsTuple(t *testing.T) {
	types := schemaOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Float32, &arrow.Decimal32Type{Precision: 9})
	plan := must(must(scheme.ParseTerms("a, bucket(16, a), b, c, a")).Bind(types))
	tuple := "\x08iceberg" + "\x09\x09\x00\x00\x00\x00\x00\x00\x00" + "\x09\x00\x00\x00\x00\x00\x00\xF8\x7F" +
		"\x11\xFE" + strings.Repeat("\xFF", 15) + "\x00"
	if got := must(plan.Locate("iceberg", "iceberg", -math.NaN(), -2, nil)); got != scheme.Label(xxhash.Sum64String(tuple)>>1) {
		t.Errorf("got %d", got)
	}
}

func TestFingerprintsOfValues(t *testing.T) {
	int32s, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	type side struct {
		terms    string
		dataType arrow.DataType
	}
	groups := [][]side{
		{{"a", int32s}, {"a", int64s}, {"a", arrow.PrimitiveTypes.Uint8}},
		{{"a", text}, {"a", arrow.BinaryTypes.StringView}, {"a", &arrow.DictionaryType{IndexType: int32s, ValueType: text}}},
		{{"a", micros}},
		{{"a", arrow.FixedWidthTypes.Timestamp_ms}},
		{{"a", &arrow.Decimal32Type{Precision: 9, Scale: 2}}, {"a", &arrow.Decimal128Type{Precision: 20, Scale: 2}}},
		{{"a", &arrow.Decimal32Type{Precision: 9, Scale: 3}}},
		{{"truncate(8, a)", int32s}, {"truncate(8, a)", int64s}},
		{{"truncate(10, a)", int32s}}, // which wraps around sooner
		{{"truncate(10, a)", int64s}},
		{{"truncate(10, a)", text}},
		{{"truncate(10, a)", arrow.BinaryTypes.Binary}},
		{{"a, void(a)", text}},
		{{"void(a)", text}, {"void(a)", int64s}},
	}
	seen := map[string]int{"": -1}
	for g, group := range groups {
		for i, s := range group {
			fingerprint := must(must(scheme.ParseTerms(s.terms)).Bind(schemaOf(s.dataType))).Fingerprint()
			if first, met := seen[fingerprint]; met != (i > 0) || met && first != g {
				t.Errorf("%v has the fingerprint %q", s, fingerprint)
			}
			seen[fingerprint] = g
		}
	}
}

func TestTypesThatHaveNoValue(t *testing.T) {
	for _, c := range []struct {
		terms    string
		dataType arrow.DataType
		words    string
	}{
		{"a", arrow.ListOf(int64s), "no one value"},
		{"a", &arrow.Decimal256Type{Precision: 39}, "more than 38 digits"},
		{"truncate(2, a)", arrow.PrimitiveTypes.Float64, "no truncation"},
		{"truncate(2, a)", micros, "no truncation"},
		{"truncate(2, a)", &arrow.FixedSizeBinaryType{ByteWidth: 4}, "no truncation"},
	} {
		_, err := must(scheme.ParseTerms(c.terms)).Bind(schemaOf(c.dataType))
		wantError(t, c, err, scheme.ErrType, c.words)
	}
}
