package unify

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

var (
	p, w       = arrow.PrimitiveTypes, arrow.FixedWidthTypes
	text, blob = arrow.BinaryTypes.String, arrow.BinaryTypes.Binary
	local      = &arrow.TimestampType{Unit: arrow.Microsecond}
)

type types = []arrow.DataType

func notes(pairs ...string) arrow.Metadata {
	var keys, values []string
	for pair := range slices.Chunk(pairs, 2) {
		keys, values = append(keys, pair[0]), append(values, pair[1])
	}
	return arrow.NewMetadata(keys, values)
}

func field(name string, t arrow.DataType, metadata ...string) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true, Metadata: notes(metadata...)}
}

func schema(metadata arrow.Metadata, fields ...arrow.Field) *arrow.Schema {
	return arrow.NewSchema(fields, &metadata)
}

func permutations[T any](list []T) (all [][]T) {
	if len(list) == 0 {
		return [][]T{nil}
	}
	for i := range list {
		for _, rest := range permutations(slices.Concat(list[:i], list[i+1:])) {
			all = append(all, append(rest, list[i]))
		}
	}
	return all
}

// unified fails the test unless every order of the files gives one result. Each file has three rows. Its dates are
// early if the column is called "early".
func unified(t *testing.T, files ...*arrow.Schema) (first *arrow.Schema, firstErr error) {
	t.Helper()
	for i, files := range permutations(files) {
		var table Table
		for k, s := range files {
			if _, _, err := table.Add(fmt.Sprint("file", k), s, func() (int64, error) { return 3, nil }); err != nil {
				t.Fatal(err)
			}
		}
		fields, err := table.Fields()
		slices.SortStableFunc(fields, func(a, b arrow.Field) int { return strings.Compare(a.Name, b.Name) })
		var metadata arrow.Metadata
		if err == nil {
			metadata, err = table.Metadata(fields, func(k int) (Early, error) {
				found := Early{}
				for _, f := range files[k].Fields() {
					if strings.HasPrefix(f.Name, "early") {
						found[datingOf(f)] = f.Name
					}
				}
				return found, nil
			})
		}
		if c, ok := errors.AsType[*Conflict](err); err != nil && (!ok || c.Path < c.Other) {
			t.Errorf("%#v is no conflict with an earlier file", err)
		}
		if i == 0 {
			first, firstErr = schema(metadata, fields...), err
		} else if (err == nil) != (firstErr == nil) || err == nil &&
			(Signature(fields) != Signature(first.Fields()) || !maps.Equal(metadata.ToMap(), first.Metadata().ToMap())) {
			t.Errorf("one order gives %v (%v), and another %v (%v)", first, firstErr, schema(metadata, fields...), err)
		}
	}
	return first, firstErr
}

func ofFields(t *testing.T, fields ...arrow.Field) (*arrow.Schema, error) {
	t.Helper()
	var files []*arrow.Schema
	for _, f := range fields {
		files = append(files, schema(notes(), f))
	}
	return unified(t, files...)
}

func ofTypes(t *testing.T, list ...arrow.DataType) (*arrow.Schema, error) {
	t.Helper()
	var fields []arrow.Field
	for _, dataType := range list {
		fields = append(fields, field("c", dataType))
	}
	return ofFields(t, fields...)
}

func TestTypes(t *testing.T) {
	decimal := func(digits, scale int32) arrow.DataType {
		return &arrow.Decimal128Type{Precision: digits, Scale: scale}
	}
	dictionary := func(index, values arrow.DataType, ordered bool) arrow.DataType {
		return &arrow.DictionaryType{IndexType: index, ValueType: values, Ordered: ordered}
	}
	zoned := func(zone string) arrow.DataType { return &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: zone} }
	large, a, b := arrow.BinaryTypes.LargeString, field("a", p.Int8), field("b", text)
	for _, c := range []struct {
		of   types
		want arrow.DataType // nil for a conflict
	}{
		{types{p.Int32, p.Int64, arrow.Null}, p.Int64},
		{types{p.Uint8, p.Uint16}, p.Uint16},
		{types{p.Uint32, p.Int8}, p.Int64},
		{types{p.Uint64, p.Int8}, p.Int64},
		{types{p.Int16, p.Uint16, p.Float32}, p.Float32},
		{types{p.Int32, p.Float32}, p.Float64},
		{types{decimal(5, 2), p.Float32}, p.Float64},
		{types{decimal(5, 2), decimal(5, 4)}, decimal(7, 4)},
		{types{decimal(5, 2), p.Int32}, decimal(12, 2)},
		{types{&arrow.Decimal32Type{Precision: 9, Scale: 2}, p.Uint64}, decimal(22, 2)},
		{types{decimal(38, 2), decimal(38, 18)}, decimal(38, 18)},
		{types{w.Timestamp_s, w.Timestamp_ns}, w.Timestamp_ns},
		{types{zoned("+00:00"), zoned("Etc/UTC"), zoned("Asia/Kolkata")}, zoned("UTC")},
		{types{w.Time32ms, w.Time64us}, w.Time64us},
		{types{w.Duration_s, w.Duration_ms}, w.Duration_ms},
		{types{w.Date32, w.Date64}, w.Date64},
		{types{text, large, arrow.BinaryTypes.StringView, dictionary(p.Int8, text, false)}, large},
		{types{text, &arrow.FixedSizeBinaryType{ByteWidth: 2}}, blob},
		{types{dictionary(p.Int8, text, true), dictionary(p.Uint32, large, false)}, dictionary(p.Int64, large, false)},
		{types{dictionary(p.Int8, p.Int8, false), dictionary(p.Int8, p.Int64, false)}, p.Int64},
		{types{dictionary(p.Int8, arrowgen.UUID, true), arrow.Null}, dictionary(p.Int8, arrowgen.UUID, true)},
		{types{arrow.RunEndEncodedOf(p.Int32, text), text}, text},
		{types{arrow.ListOf(arrow.Null), arrow.LargeListOfField(field("element", text))}, arrow.LargeListOf(text)},
		{types{arrow.FixedSizeListOf(2, p.Int8), arrow.FixedSizeListOf(2, p.Int16)}, arrow.FixedSizeListOf(2, p.Int16)},
		{types{arrow.FixedSizeListOf(2, p.Int8), arrow.FixedSizeListOf(3, p.Int8)}, arrow.ListOf(p.Int8)},
		{types{arrow.ListOfNonNullable(p.Int8), arrow.ListOf(p.Int8)}, arrow.ListOf(p.Int8)},
		{types{arrow.MapOf(text, p.Int8), arrow.MapOf(large, p.Int64)}, arrow.MapOf(large, p.Int64)},
		{types{arrow.StructOf(b), arrow.StructOf(b, a), arrow.StructOf(a, b)}, arrow.StructOf(a, b)},
		{types{arrow.StructOf(arrow.Field{Name: "a", Type: p.Int8}), arrow.StructOf(b)}, arrow.StructOf(a, b)},
		{types{arrowgen.UUID, arrowtype.Storage(arrowgen.UUID)}, arrowgen.UUID},
		{types{arrowtype.Extension("arrow.json", "", text), text}, text},
		{types{arrowgen.UUID, blob}, nil},
		{types{arrowtype.Extension("unit", "m", p.Int8), arrowtype.Extension("unit", "km", p.Int8)}, nil},
		{types{p.Int64, text}, nil},
		{types{p.Int8, w.Boolean}, nil},
		{types{w.Date32, local}, nil},
		{types{w.Timestamp_us, local}, nil},
		{types{arrow.ListOf(arrow.StructOf(a)), arrow.ListOf(arrow.StructOf(field("a", text)))}, nil},
	} {
		got, err := ofTypes(t, c.of...)
		if (err != nil) != (c.want == nil) || err == nil && !cast.Same(got.Field(0).Type, c.want) {
			t.Errorf("%v: %v, %v", c.of, got, err)
		}
	}
}

func TestWhatUnifiesCanBeConverted(t *testing.T) {
	every := slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes)
	for i, a := range every {
		for _, b := range every[:i] {
			if got, err := ofTypes(t, a, b); err == nil {
				if to := got.Field(0).Type; !cast.Possible(a, to) || !cast.Possible(b, to) {
					t.Errorf("%s and %s became %s", a, b, to)
				}
			}
		}
		if testing.Short() && i > 10 {
			break
		}
	}
}

func TestNames(t *testing.T) {
	for want, files := range map[string][]string{
		"a a b": {"a b a", "b a"},
		"id":    {"ID", "id", "Id"},
		"T t":   {"t T", "T", "t"}, // one file tells them apart
	} {
		var schemas []*arrow.Schema
		for _, names := range files {
			var fields []arrow.Field
			for name := range strings.FieldsSeq(names) {
				fields = append(fields, field(name, p.Int8))
			}
			schemas = append(schemas, schema(notes(), fields...))
		}
		got, err := unified(t, schemas...)
		var names []string
		for _, f := range got.Fields() {
			names = append(names, f.Name)
		}
		if err != nil || strings.Join(names, " ") != want {
			t.Errorf("%q: %q, %v", files, names, err)
		}
	}
}

func TestFieldMetadata(t *testing.T) {
	int96 := field("c", local, parquet.AnnotationKey, "INT96")
	for _, c := range []struct {
		of   []arrow.Field
		want arrow.Field // with no type for a conflict
	}{
		{[]arrow.Field{int96, field("c", arrow.Null)}, int96},
		{[]arrow.Field{int96, field("c", local)}, field("c", local)},
		{[]arrow.Field{int96, field("c", w.Timestamp_ms)}, field("c", w.Timestamp_us)},
		{[]arrow.Field{int96, field("c", w.Timestamp_ms), field("c", local)}, arrow.Field{}},
		{[]arrow.Field{field("c", blob, parquet.AnnotationKey, "AAAA"), field("c", blob, parquet.AnnotationKey, "AAAB")}, arrow.Field{}},
		{[]arrow.Field{field("c", text, "a", "", "b", "1"), field("c", text, "a", "", "b", "2")}, field("c", text, "a", "")},
		{[]arrow.Field{field("c", text, "is_sorted", "true")}, field("c", text)},
		{[]arrow.Field{field("c", text, parquet.FieldIDKey, "1"), field("c", text)}, field("c", text, parquet.FieldIDKey, "1")},
		{[]arrow.Field{field("c", text, parquet.FieldIDKey, "1"), field("c", text, parquet.FieldIDKey, "2")}, field("c", text)},
		{[]arrow.Field{field("c", text, parquet.FieldIDKey, "1"), field("renamed", text, parquet.FieldIDKey, "1")}, field("c", text)},
		{[]arrow.Field{ // a variant that is shredded in two ways
			field("c", arrow.StructOf(field("a", blob)), parquet.AnnotationKey, "AAAA"),
			field("c", arrow.StructOf(field("b", blob)), parquet.AnnotationKey, "AAAA"),
		}, arrow.Field{}},
		{[]arrow.Field{
			field("c", blob, arrowtype.ExtensionNameKey, "geoarrow.wkb", arrowtype.ExtensionParametersKey, `{"crs": "EPSG:3857"}`),
			field("c", blob, arrowtype.ExtensionNameKey, "geoarrow.wkb", arrowtype.ExtensionParametersKey, `{"crs": "OGC:CRS84"}`),
		}, arrow.Field{}},
	} {
		got, err := ofFields(t, c.of...)
		if (err != nil) != (c.want.Type == nil) || err == nil && !got.Field(0).Equal(c.want) {
			t.Errorf("%v: %v, %v", c.of, got, err)
		}
	}
}

func TestOnlyWhatStaysTrueIsKept(t *testing.T) {
	const plainR = "A\n3\ncolumns\n262153\n5\nclass\n"
	k, kept := field("k", p.Int8), []string{"owner", "me", "parquet.avro.schema", "{}", "r", plainR, "resort", "x"}
	stale := []string{"ARROW:row_count:exact", "3", "num_rows", "3", "my.sorted_by", "k", "content_defined_chunking", "{}"}
	a := schema(notes(slices.Concat(kept, stale, []string{"job", "1"})...), k)
	got, _ := unified(t, a, schema(notes(slices.Concat(kept, stale, []string{"job", "2"})...), k))
	if !got.Metadata().Equal(notes(kept...)) {
		t.Error(got.Metadata())
	}
	if got := With(got, field("more", text)).Metadata(); !got.Equal(notes("owner", "me", "resort", "x")) {
		t.Error(got)
	}
	if got, _ := unified(t, schema(notes("r", plainR+"sorted\nk\n"), k)); got.HasMetadata() {
		t.Error(got)
	}
}

func wantJSON(t *testing.T, s *arrow.Schema, err error, key, want string) {
	t.Helper()
	if got := valueOf(s.Metadata(), key); err != nil || canonical(got) != canonical(want) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestGeo(t *testing.T) {
	file := func(entry string) *arrow.Schema {
		return schema(notes(geoKey, `{"version": "1.1.0", "primary_column": "g", "columns": {"g": {`+entry+`}}}`),
			field("g", blob))
	}
	const wkb = `"encoding": "WKB", `
	points := file(wkb + `"geometry_types": ["Point"], "bbox": [0, 0, 1, 1], "orientation": "counterclockwise"`)
	got, err := unified(t, points, schema(notes(), field("k", p.Int8)))
	wantJSON(t, got, err, geoKey,
		valueOf(file(wkb+`"geometry_types": ["Point"], "orientation": "counterclockwise"`).Metadata(), geoKey))
	const spelled = `"crs": {"id": {"authority": "EPSG", "code": 4326}}, `
	got, err = unified(t, points, file(wkb+spelled+`"geometry_types": ["Polygon"], "bbox": [5, 5, 6, 6]`))
	wantJSON(t, got, err, geoKey, valueOf(file(wkb+spelled+`"geometry_types": []`).Metadata(), geoKey))
	wantJSON(t, without(got, "g"), nil, geoKey, "")
	for want, other := range map[string]*arrow.Schema{
		"EPSG:3857":     file(wkb + `"crs": {"id": {"authority": "EPSG", "code": 3857}}`),
		"unknown CRS":   file(wkb + `"crs": null`),
		"spherical":     file(wkb + `"edges": "spherical"`),
		"epoch 2021.5":  file(wkb + `"epoch": 2021.5`),
		"as WKT":        file(`"encoding": "WKT"`),
		"no GeoParquet": schema(notes(), field("g", blob)),
	} {
		if _, err := unified(t, points, other); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestHuggingFace(t *testing.T) {
	file := func(names, rest string) *arrow.Schema {
		return schema(notes(huggingFaceKey,
			`{"info": {"features": {"y": {"_type": "ClassLabel", "names": `+names+`}}}`+rest+`}`),
			field("y", p.Int64))
	}
	got, err := unified(t, file(`["cat", "dog"]`, `, "fingerprint": "1"`))
	wantJSON(t, got, err, huggingFaceKey, valueOf(file(`["cat", "dog"]`, "").Metadata(), huggingFaceKey))
	if _, err := unified(t, got, file(`["dog", "cat"]`, "")); err == nil {
		t.Error("cats have become dogs")
	}
}

func TestSparksSchema(t *testing.T) {
	describe := func(namesAndTypes ...string) string {
		var entries []string
		for c := range slices.Chunk(namesAndTypes, 2) {
			entries = append(entries, fmt.Sprintf(`{"name": %q, "type": %q, "nullable": true, "metadata": {}}`, c[0], c[1]))
		}
		return `{"type": "struct", "fields": [` + strings.Join(entries, ",") + `]}`
	}
	k, span := field("k", p.Int32), field("span", p.Int32)
	old := schema(notes(SparkSchemaKey, describe("k", "integer", "span", "interval year")), k, span)
	got, err := unified(t, old, schema(notes(SparkSchemaKey, describe("k", "long")), field("k", p.Int64)))
	wantJSON(t, got, err, SparkSchemaKey, describe("k", "long", "span", "interval year"))
	wantJSON(t, With(without(old, "k"), field("day", w.Date32)), nil, SparkSchemaKey,
		describe("span", "interval year", "day", "date"))
	wantJSON(t, With(without(old, "span"), field("other", w.Float16)), nil, SparkSchemaKey, "")
	if _, err := unified(t, old, schema(notes(SparkSchemaKey, describe("span", "integer")), span)); err == nil {
		t.Error("integers have become months")
	}
	name := field("name", text)
	collated := strings.Replace(describe("name", "string"), "{}", `{"__COLLATIONS": {"name": "icu.de"}}`, 1)
	german := schema(notes(SparkSchemaKey, collated), name)
	got, err = unified(t, german, schema(notes(), field("name", arrow.BinaryTypes.LargeString)))
	wantJSON(t, got, err, SparkSchemaKey, collated)
	if _, err := unified(t, german, schema(notes(SparkSchemaKey, describe("name", "string")), name)); err == nil {
		t.Error("a collation has come or gone")
	}
}

func TestCalendars(t *testing.T) {
	spark := func(version string, more ...string) arrow.Metadata {
		return notes(append([]string{sparkVersionKey, version}, more...)...)
	}
	legacy := func(zone string) arrow.Metadata {
		return spark("3.5.0", oldDatesKey, "", oldInt96Key, "", sparkZoneKey, zone)
	}
	day, earlyDay := field("day", w.Date32), field("early", w.Date32)
	earlyInt96, instant := field("early96", local, parquet.AnnotationKey, "INT96"), field("early96", w.Timestamp_us)
	for i, c := range []struct {
		a, b *arrow.Schema
		want *Calendar // nil for a conflict
	}{
		{schema(spark("2.4.7"), earlyDay), schema(spark("2.4.8"), earlyDay), &Calendar{true, true, ""}},
		{schema(spark("3.0.1"), earlyDay, earlyInt96), schema(spark("3.0.3"), earlyDay), &Calendar{false, true, ""}},
		{schema(spark("2.4.8"), earlyDay), schema(legacy("UTC"), earlyDay), &Calendar{true, false, ""}},
		{schema(spark("2.4.8"), earlyDay), schema(spark("4.0.0"), day), &Calendar{true, false, ""}},
		{schema(spark("2.4.8"), day), schema(notes(), earlyDay), &Calendar{}},
		{schema(legacy("UTC"), earlyInt96), schema(notes(), field("k", local)), &Calendar{true, true, "UTC"}},
		{schema(legacy("UTC"), field("k", p.Int8)), schema(notes(), earlyDay), &Calendar{}},
		{schema(spark("2.4.8"), earlyDay), schema(spark("3.0.0"), earlyDay), nil},
		{schema(legacy("UTC"), earlyDay), schema(notes(), earlyDay), nil},
		{schema(spark("3.0.3"), earlyInt96), schema(spark("3.1.1"), earlyInt96), nil},
		{schema(spark("3.0.3"), earlyInt96), schema(spark("3.0.3"), instant), nil},
		{schema(legacy("UTC"), earlyInt96), schema(legacy("Asia/Tokyo"), earlyInt96), nil},
	} {
		got, err := unified(t, c.a, c.b)
		if (err != nil) != (c.want == nil) || err == nil && CalendarOf(got.Metadata()) != *c.want {
			t.Errorf("%d: %v, %v", i, got.Metadata(), err)
		}
		if err == nil && *c.want != (Calendar{}) && got.Metadata().FindKey(sparkVersionKey) < 0 {
			t.Errorf("%d: Spark heeds the other keys only beside its version", i)
		}
	}
}

func TestMetadataThatIsNotWhatItSeems(t *testing.T) {
	for _, key := range []string{"pandas", geoKey, SparkSchemaKey, huggingFaceKey} {
		for _, value := range []string{
			"", "text", "[]", "null", "{}",
			`{"columns": [1, {}], "index_columns": [null], "fields": [{"name": "k"}], "info": 1}`,
			`{"columns": {"k": 1}, "index_columns": [{"kind": "range"}], "info": {"features": []}}`,
		} {
			got, err := unified(t, schema(notes(key, value), field("k", blob)))
			if err != nil || With(got, field("more", text)).NumFields() != 2 {
				t.Errorf("%s = %s: %v, %v", key, value, got, err)
			}
		}
	}
}

func without(schema *arrow.Schema, name string) *arrow.Schema {
	return Of(schema, slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool { return f.Name == name }))
}
