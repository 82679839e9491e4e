package pandas

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func schemaWith(text string) *arrow.Schema {
	metadata := arrow.NewMetadata([]string{MetadataKey}, []string{text})
	return arrow.NewSchema([]arrow.Field{{Name: "k", Type: arrow.Null}}, &metadata)
}

func TestARangeBecomesAColumn(t *testing.T) {
	for _, c := range []struct{ name, label, column string }{
		{`null`, `null`, "__index_level_0__"}, {`"id"`, `"id"`, "id"}, {`"k"`, `"k"`, "__index_level_0__"}, {`7`, `"7"`, "7"},
	} {
		schema := schemaWith(`{"attrs": [NaN, -Infinity, "NaN"], "columns": [{}],
			"index_columns": [{"kind": "range", "name": ` + c.name + `, "start": 10, "stop": 5, "step": -2}]}`)
		index := RangeIndexOf(schema)
		got := index.AsColumn(schema)
		want := fmt.Sprintf(`{"attrs":[NaN,-Infinity,"NaN"],"columns":[{},{"field_name":%q,"metadata":null,"name":%s,`+
			`"numpy_type":"int64","pandas_type":"int64"}],"index_columns":[%[1]q]}`, c.column, c.label)
		if index.Len() != 3 || index.OnlyPositions() || got.Field(1).Name != c.column || got.Metadata().Values()[0] != want {
			t.Errorf("%s: %d labels in %s", c.name, index.Len(), got)
		}
		if RangeIndexOf(WithoutIndex(schema)) != nil {
			t.Errorf("%s: the index is still there", c.name)
		}
	}
}

func TestWhatPandasWouldNotReadIsNoRange(t *testing.T) {
	for _, levels := range []string{`["range"]`, `[{"kind": "range", "step": 0}]`, `[{"KIND": "range", "step": 1}]`, `"range`} {
		if index := RangeIndexOf(schemaWith(`{"index_columns": ` + levels + `}`)); index != nil {
			t.Errorf("%s gives %+v", levels, index)
		}
	}
}

func TestARangeIsFoundBesideWhatOnlyPythonWrites(t *testing.T) {
	for _, attributes := range []string{`{"1": 0, "1": 1}`, `{"path": "caf\udce9"}`} {
		text := `{"index_columns": [{"kind": "range", "name": "n", "start": 5, "stop": 8, "step": 1}], "attributes": ` + attributes + `}`
		index := RangeIndexOf(arrow.NewSchema(nil, new(arrow.MetadataFrom(map[string]string{MetadataKey: text}))))
		if index == nil || index.Start != 5 {
			t.Errorf("beside %s the range is %v", attributes, index)
		}
	}
}
