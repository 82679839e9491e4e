package mongreldb_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	db "github.com/cleave-go/cleave/scheme/mongreldb"
)

const table = `{"table_id":5,"partitioning":{"Hash":{"columns":[1],"buckets":16}},` +
	`"origin":"Declared","colocated_with":null}`

func tableWith(from, to string) string { return strings.Replace(table, from, to, 1) }

func checkJSON[T any](t *testing.T, good, bad []string) {
	t.Helper()
	for _, text := range good {
		var v T
		if err := json.Unmarshal([]byte(text), &v); err != nil || string(must(json.Marshal(v))) != text {
			t.Errorf("%s comes back as %s, %v", text, must(json.Marshal(v)), err)
		}
	}
	for _, text := range bad {
		if err := json.Unmarshal([]byte(text), new(T)); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestJSON(t *testing.T) {
	checkJSON[db.Value](t,
		[]string{
			`"Null"`, `{"Bool":true}`, `{"Int":-1}`, `{"TimestampMicros":1}`, `{"Text":"a"}`, `{"Bytes":[0,255]}`,
			`{"Bytes":[]}`,
		},
		[]string{
			`null`, `"Int"`, `{"int":1}`, `{"Int":null}`, `{"Int":1.5}`, `{"Bytes":[256]}`, `{"Bytes":"AA=="}`,
			`{"Null":1}`, `{"Null":null}`, `{"Bytes":[null]}`, `{"Int":1,"Bool":true}`,
		})
	checkJSON[db.Bounds](t,
		[]string{`{"low":"Unbounded","high":{"Excluded":"0000000000000008"}}`, `{"low":{"Included":""},"high":"Unbounded"}`},
		[]string{
			`{"low":"Unbounded"}`, `{"low":"Unbounded","high":"Unbounded","x":1}`, `{"low":"Included","high":"Unbounded"}`,
			`{"low":"Unbounded","high":{"Excluded":"008"}}`, `{"low":"unbounded","high":"Unbounded"}`,
			`{"low":null,"high":"Unbounded"}`, `{"low":{"Included":null},"high":"Unbounded"}`,
		})
	checkJSON[db.Table](t,
		[]string{table, tableWith("null", "6"), tableWith("Declared", "AutomaticDefault")},
		[]string{
			tableWith("Declared", "declared"), tableWith("origin", "Origin"),
			tableWith(`"table_id":5`, `"table_id":5,"x":1`), tableWith(`"table_id":5,`, ""),
			`{"table_id":5,"origin":"Declared"}`, `{"table_id":5,"partitioning":null,"origin":"Declared"}`,
		})
}

func TestParse(t *testing.T) {
	p := must(db.Parse([]byte(`{"Range": {"note": null, "splits": ["03FF"], "columns": [65535]}}`)))
	if got, want := string(must(p.MarshalJSON())), `{"Range":{"columns":[65535],"splits":["03ff"]}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, text := range []string{
		``, `"Hash"`, `{"hash":{"columns":[1],"buckets":1}}`, `{"Hash":{"columns":[1]}}`,
		`{"Hash":{"Columns":[1],"buckets":1}}`,
		`{"Hash":{"columns":[65536],"buckets":1}}`, `{"Hash":{"columns":[null],"buckets":1}}`,
		`{"Hash":{"columns":[1],"buckets":1,"buckets":2}}`,
		`{"TimeRange":{"timestamp_column":3,"interval":{"micros":1,"x":1}}}`,
		`{"TimeRange":{"timestamp_column":3,"interval":{}}}`, `{"TimeRange":{"timestamp_column":3,"interval":1}}`,
	} {
		if _, err := db.Parse([]byte(text)); !errors.Is(err, db.ErrInvalidPartitioning) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTableValidation(t *testing.T) {
	for text, valid := range map[string]bool{
		table: true, tableWith("null", "6"): true,
		tableWith("null", "5"): false, tableWith(":5", ":0"): false, tableWith(":16", ":0"): false,
	} {
		var record db.Table
		if err := json.Unmarshal([]byte(text), &record); err != nil || (record.Validate() == nil) != valid {
			t.Errorf("%s: %v, %v", text, err, record.Validate())
		}
	}
}
