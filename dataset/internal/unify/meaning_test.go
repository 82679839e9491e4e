package unify

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/parquet"
)

func wantRefusal(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
}

func TestSparkKeepsItsIntervalsOrTheFilesAreRefused(t *testing.T) {
	entry := func(name, sparkType string) string {
		return `{"name": "` + name + `", "type": ` + sparkType + `, "nullable": true, "metadata": {}}`
	}
	row := func(entries ...string) string {
		return `{"type": "struct", "fields": [` + strings.Join(entries, ",") + `]}`
	}
	list := func(item string) string {
		return `{"type": "array", "elementType": ` + item + `, "containsNull": true}`
	}
	file := func(f arrow.Field, sparkType string) *arrow.Schema {
		return schema(notes(SparkSchemaKey, row(entry(f.Name, sparkType))), f)
	}
	const years = `"interval year"`
	spans := file(field("span", p.Int32), years)
	nested := arrow.StructOf(field("at", local), field("tags", arrow.MapOf(text, arrow.ListOf(p.Uint8))))
	got, err := unified(t, spans, schema(notes(), field("tree", nested)))
	wantJSON(t, got, err, SparkSchemaKey, row(entry("span", years), entry("tree", row(
		entry("at", `"timestamp_ntz"`),
		entry("tags", `{"type": "map", "keyType": "string", "valueType": `+list(`"short"`)+`, "valueContainsNull": true}`)))))

	hiding := With(spans, field("half", w.Float16))
	got, err = unified(t, hiding)
	wantJSON(t, got, err, SparkSchemaKey, row(entry("span", years)))

	_, err = unified(t, file(field("l", arrow.ListOf(p.Int32)), list(years)),
		file(field("l", arrow.ListOf(p.Int32)), list(`"integer"`)))
	wantRefusal(t, err, `"l"`, "intervals")
	for _, other := range []arrow.Field{field("span", p.Int64), field("half", w.Float16)} {
		var table Table
		for _, s := range []*arrow.Schema{spans, schema(notes(), other)} {
			_, _, _ = table.Add("file", s, nil)
		}
		fields, _ := table.Fields()
		_, err := table.Metadata(fields, nil)
		wantRefusal(t, err, `"span" has Spark's intervals`, other.Type.String())
	}
}

func TestHivesZone(t *testing.T) {
	int96 := field("at", local, parquet.AnnotationKey, "INT96")
	file := func(zone string, f arrow.Field) *arrow.Schema { return schema(notes(hiveZoneKey, zone), f) }
	_, err := unified(t, file("Asia/Tokyo", int96), file("UTC", int96))
	wantRefusal(t, err, `"at"`, "Asia/Tokyo", "UTC")
	for _, other := range []*arrow.Schema{file("Etc/UTC", int96), file("Asia/Tokyo", field("k", p.Int8))} {
		if got, err := unified(t, file("UTC", int96), other); err != nil || valueOf(got.Metadata(), hiveZoneKey) != "UTC" {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestEncodedINT96IsDated(t *testing.T) {
	f := arrow.Field{
		Type:     &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: &arrow.TimestampType{Unit: arrow.Microsecond}},
		Metadata: arrow.MetadataFrom(map[string]string{parquet.AnnotationKey: "INT96"}),
	}
	if !IsDated(f) || !hasInt96(f) {
		t.Error("its dictionary hides it")
	}
}
