package unify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// SparkSchemaKey holds the schema that Spark trusts over a file's own. It would hide any column that it lacks.
const SparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

func (t *Table) addSparkSchema(f *file) {
	if text := valueOf(f.metadata, SparkSchemaKey); text != "" {
		t.spark.add(f, []byte(text), func() object { return sparkColumns(text) })
	}
}

// describeToSpark drops the schema if it cannot tell every column's type, which leaves Spark to go by Parquet's. It
// fails where Spark would lose an interval or a collation.
func (t *Table) describeToSpark(m *metadata, fields []arrow.Field) error {
	if t.spark.known == nil {
		return nil
	}
	var entries []object
	var special *description // of a column that needs the schema
	var untold *arrow.Field
	for _, field := range fields {
		found := t.spark.of(field, fields)
		if err := checkMeaning(found, sparkMeaning); err != nil {
			return err
		}
		for i, d := range found {
			if alike(d.Type, field.Type) && !isNested(field.Type) {
				found[i].Type = field.Type // Spark has one type for all the layouts
			}
		}
		entry := sparkEntry(field, fitting(found, field))
		if len(found) > 0 && sparkMeaning(found[0].entry) != plainToSpark {
			special = &found[0]
			if sparkMeaning(encode(entry)) != sparkMeaning(special.entry) {
				return lostToSpark(special, field)
			}
		}
		if entry["type"] != nil {
			entries = append(entries, entry)
		} else {
			untold = &field
		}
	}
	switch {
	case untold == nil, special != nil && t.Uniform(): // the files hid such a column from Spark too
		m.set(SparkSchemaKey, object{"type": encode("struct"), "fields": encode(entries)}.String())
	case special != nil:
		return lostToSpark(special, *untold)
	default:
		m.drop(SparkSchemaKey)
	}
	return nil
}

func lostToSpark(d *description, cause arrow.Field) error {
	return &Conflict{
		Column: d.Name, Path: d.path, Here: "has " + brief(sparkMeaning(d.entry)),
		There: fmt.Sprintf("would not, since %q is %s", cause.Name, cause.Type), Other: "the table",
		Cure: "have Spark rewrite the files with one schema",
	}
}

const plainToSpark = "values that are plain to Spark"

const collationsMark = `"__COLLATIONS":`

// sparkMarks matches the intervals and the collations, at any depth, in the canonical description of a column.
var sparkMarks = regexp.MustCompile(`[tT]ype":"interval|` + collationsMark + `\{[^}]*\}`)

// IsCollated reports whether Spark has noted a collation for a column, or for any string within it.
func IsCollated(m arrow.Metadata, column string) bool {
	return strings.Contains(canonical(string(sparkColumns(valueOf(m, SparkSchemaKey))[column])), collationsMark)
}

func sparkColumns(schema string) object { return byMember(parseObject(schema)["fields"], "name") }

// sparkMeaning returns what Spark knows of a column that Parquet has as plain integers or strings.
func sparkMeaning(entry json.RawMessage) string {
	marks := sparkMarks.FindAllString(canonical(string(entry)), -1)
	for i, mark := range marks {
		if collation, ok := strings.CutPrefix(mark, collationsMark); ok {
			marks[i] = "the collation " + collation
		} else {
			marks[i] = "Spark's intervals"
		}
	}
	return cmp.Or(strings.Join(marks, " and "), plainToSpark)
}

// sparkEntry keeps what the descriptions that fit a field agree on. It has no type if none can be told.
func sparkEntry(field arrow.Field, fitting []json.RawMessage) (entry object) {
	for _, other := range fitting {
		entry = entry.agreed(parse[object](other))
	}
	if entry == nil {
		entry = object{}
	}
	if entry["type"] == nil {
		entry["type"] = sparkType(field)
	}
	if entry["metadata"] == nil {
		entry["metadata"] = encode(object{})
	}
	entry["name"], entry["nullable"] = encode(field.Name), encode(field.Nullable || string(entry["nullable"]) == "true")
	return entry
}

// sparkNames has the types that Spark gives to flat columns of Parquet.
var sparkNames = map[arrow.Type]string{
	arrow.BOOL: "boolean", arrow.INT8: "byte", arrow.INT16: "short", arrow.INT32: "integer", arrow.INT64: "long",
	arrow.UINT8: "short", arrow.UINT16: "integer", arrow.UINT32: "long", arrow.UINT64: "decimal(20,0)",
	arrow.FLOAT32: "float", arrow.FLOAT64: "double", arrow.DATE32: "date", arrow.DATE64: "date", arrow.DURATION: "long",
	arrow.STRING: "string", arrow.LARGE_STRING: "string", arrow.STRING_VIEW: "string",
	arrow.BINARY: "binary", arrow.LARGE_BINARY: "binary", arrow.BINARY_VIEW: "binary",
}

// sparkType returns the type that Spark infers for a field in Parquet, or nil if that is not certain.
func sparkType(field arrow.Field) json.RawMessage {
	switch {
	case parquet.IsInt96(field):
		return encode("timestamp")
	case valueOf(field.Metadata, parquet.AnnotationKey) != "":
		return nil
	}
	switch t := arrowtype.Values(field.Type).(type) {
	case *arrow.StructType:
		var entries []object
		for _, f := range t.Fields() {
			entries = append(entries, sparkEntry(f, nil))
		}
		if all(entries, func(entry object) bool { return entry["type"] != nil }) {
			return encode(object{"type": encode("struct"), "fields": encode(entries)})
		}
	case *arrow.MapType:
		if key, value := sparkType(t.KeyField()), sparkType(t.ItemField()); key != nil && value != nil {
			return encode(object{"type": encode("map"), "keyType": key, "valueType": value, "valueContainsNull": encode(true)})
		}
	case arrow.ListLikeType:
		if element := sparkType(t.ElemField()); element != nil {
			return encode(object{"type": encode("array"), "elementType": element, "containsNull": encode(true)})
		}
	case arrow.DecimalType:
		if t.GetPrecision() <= 38 {
			return encode(fmt.Sprintf("decimal(%d,%d)", t.GetPrecision(), t.GetScale()))
		}
	case *arrow.TimestampType:
		switch {
		case t.Unit == arrow.Nanosecond:
		case t.TimeZone == "":
			return encode("timestamp_ntz") // a Spark that lacks this type ignores the schema
		default:
			return encode("timestamp")
		}
	default:
		if name := sparkNames[t.ID()]; name != "" {
			return encode(name)
		}
	}
	return nil
}
