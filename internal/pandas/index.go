// Package pandas keeps what pandas says of a table's index true when the rows are reordered.
//
// pandas stores a RangeIndex as no column, only as a start, a stop and a step in the schema's metadata. Its labels must
// become a column before any row moves.
package pandas

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/strictjson"
)

// MetadataKey is where a schema has pandas' JSON.
const MetadataKey = "pandas"

// A RangeIndex is the labels of a table's rows.
type RangeIndex struct {
	Kind  string          `json:"kind"`
	Label json.RawMessage `json:"name"` // of the index itself, which may be of any type
	Start int64           `json:"start"`
	Stop  int64           `json:"stop"`
	Step  int64           `json:"step"`
}

// ParseRangeIndex returns the range that the member "index_columns" describes, or nil if pandas would read none there.
func ParseRangeIndex(indexColumns json.RawMessage) *RangeIndex {
	var levels []RangeIndex
	err := strictjson.UnmarshalMetadata(indexColumns, &levels)
	if err != nil || len(levels) != 1 || levels[0].Kind != "range" || levels[0].Step == 0 {
		return nil
	}
	return &levels[0]
}

// RangeIndexOf returns the range in a schema's metadata, or nil.
func RangeIndexOf(schema *arrow.Schema) *RangeIndex {
	if text, _ := schema.Metadata().GetValue(MetadataKey); strings.Contains(text, `"range"`) {
		return ParseRangeIndex(ParseObject(text)["index_columns"])
	}
	return nil
}

// Len returns the number of labels. pandas ignores a range whose length is not the table's.
func (x *RangeIndex) Len() uint64 {
	switch {
	case x.Step > 0 && x.Start < x.Stop:
		return uint64(x.Stop-x.Start-1)/uint64(x.Step) + 1
	case x.Step < 0 && x.Start > x.Stop:
		return uint64(x.Start-x.Stop-1)/uint64(-x.Step) + 1
	default:
		return 0
	}
}

// OnlyPositions reports whether the labels say nothing but where each row is.
func (x *RangeIndex) OnlyPositions() bool { return x.Name() == nil && x.Start == 0 && x.Step == 1 }

// Name returns the index's name as text, or nil if it has none.
func (x *RangeIndex) Name() (name *string) {
	if x.Label != nil && strictjson.UnmarshalMetadata(x.Label, &name) != nil {
		return new(string(x.Label))
	}
	return name
}

// Field returns the column in which pandas would store the labels, under a name that is not taken.
func (x *RangeIndex) Field(taken func(name string) bool) arrow.Field {
	name := x.Name()
	for level := 0; name == nil || taken(*name); level++ {
		name = new(fmt.Sprintf("__index_level_%d__", level))
	}
	return arrow.Field{Name: *name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
}

// AsColumn returns the index's schema with a last column for its labels.
func (x *RangeIndex) AsColumn(schema *arrow.Schema) *arrow.Schema {
	field := x.Field(schema.HasField)
	return rewritten(schema, append(schema.Fields(), field), func(document map[string]json.RawMessage) {
		entry, _ := json.Marshal(Describe(field, x.Name()))
		document["columns"], _ = json.Marshal(append(Parse[[]json.RawMessage](document["columns"]), entry))
		document["index_columns"], _ = json.Marshal([]string{field.Name})
	})
}

// WithoutIndex returns a schema that has a [RangeIndex], with no index.
func WithoutIndex(schema *arrow.Schema) *arrow.Schema {
	return rewritten(schema, schema.Fields(), func(document map[string]json.RawMessage) {
		document["index_columns"] = json.RawMessage("[]")
	})
}

func rewritten(schema *arrow.Schema, fields []arrow.Field, edit func(map[string]json.RawMessage)) *arrow.Schema {
	metadata := schema.Metadata()
	values, at := slices.Clone(metadata.Values()), metadata.FindKey(MetadataKey)
	document := ParseObject(values[at])
	edit(document)
	text, _ := json.Marshal(document) // of JSON that was parsed or just made
	values[at] = RestoreNumbers(string(text))
	return arrow.NewSchema(fields, new(arrow.NewMetadata(metadata.Keys(), values)))
}

// Describe returns an entry of the member "columns", by which pandas gives a column a label and its default dtype.
func Describe(field arrow.Field, label any) map[string]any {
	pandasType, numpyType := "object", "object"
	switch id := field.Type.ID(); {
	case arrow.IsInteger(id), arrow.IsFloating(id), id == arrow.BOOL:
		pandasType, numpyType = field.Type.Name(), field.Type.Name()
	case id == arrow.STRING, id == arrow.LARGE_STRING, id == arrow.STRING_VIEW:
		pandasType = "unicode"
	case id == arrow.DATE32, id == arrow.DATE64:
		pandasType = "date"
	}
	return map[string]any{
		"name": label, "field_name": field.Name, "pandas_type": pandasType, "numpy_type": numpyType, "metadata": nil,
	}
}
