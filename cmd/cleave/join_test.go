//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestASplitsSchemePlacesOtherKeyTypesAlike(t *testing.T) {
	t.Chdir(t.TempDir())
	const keys = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, -1, 1000, null]"
	save("longs", column(arrow.PrimitiveTypes.Int64, keys))
	save("ints", column(arrow.PrimitiveTypes.Int32, keys))
	save("doubles", column(arrow.PrimitiveTypes.Float64, keys))
	save("halves", column(arrow.PrimitiveTypes.Float64, "[1, 0.5]"))
	save("texts", column(arrow.BinaryTypes.String, `["7"]`))
	run(t, "cleave split longs --hash k -n 16 --like spark --out first")
	for input, scheme := range map[string]string{"ints": "first/_cleave.json", "doubles": "first"} {
		run(t, "cleave scheme %s --scheme %s && cleave split %[1]s --scheme %[2]s --out by-%[1]s && cleave verify by-%[1]s", input, scheme)
		for _, path := range must(filepath.Glob("first/part-*")) {
			got, want := values(t, "k", filepath.Join("by-"+input, filepath.Base(path))), values(t, "k", path)
			if !slices.Equal(got, want) {
				t.Errorf("of %s, %s has %v, want %v", input, filepath.Base(path), got, want)
			}
		}
	}
	wantText(t, run(t, "cleave split ints --scheme first --out noted 2>&1"), `key "k" is stored as int32, and placed as int64`)
	wantFailure(t, "cleave split halves --scheme first --out no", "0.5 is not a value of int64")
	wantFailure(t, "cleave route texts --scheme first --out no", "is utf8, but is int64 in first/_cleave.json")
}

func TestAComposedSchemeFilePlacesTwoTablesAlike(t *testing.T) {
	t.Chdir(t.TempDir())
	const keys = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, -1, 1000, null]"
	save("longs", column(arrow.PrimitiveTypes.Int64, keys))
	save("ints", column(arrow.PrimitiveTypes.Int32, keys))
	spark, plain := run(t, "cleave scheme --hash k -n 4 --like spark"), run(t, "cleave scheme --hash k -n 3")
	check(os.WriteFile("both.json", fmt.Appendf(nil, `{"version": 1, "kind": "composed", "terms": [%s, %s,]}`, spark, plain), 0o666))
	run(t, "cleave route longs --hash k -n 4 --like spark -o high && cleave route longs --hash k -n 3 -o low")
	run(t, "cleave split longs --scheme both.json -o first && cleave verify first && cleave route ints --scheme first -o both")
	high, low := values(t, "partition", "high"), values(t, "partition", "low")
	for row, got := range values(t, "partition", "both") {
		if want := strconv.Itoa(3*must(strconv.Atoi(high[row])) + must(strconv.Atoi(low[row]))); got != want {
			t.Errorf("row %d is in partition %s, want %s", row, got, want)
		}
	}
}

func TestBoundariesMayComeInAnyNumberOfBatches(t *testing.T) {
	t.Chdir(t.TempDir())
	words := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	save("in", column(arrow.BinaryTypes.String, `["a", "c", "e"]`))
	save("two", column(words, `["b"]`), column(words, `["d"]`))
	save("none", column(words, "[]"))
	ranks := &arrow.DictionaryType{IndexType: words.IndexType, ValueType: words.ValueType, Ordered: true}
	save("ranks", column(ranks, `["b"]`), column(ranks, `["d"]`))
	many := make([]arrow.RecordBatch, 200) // more entries than one dictionary of this type can have
	for i := range many {
		many[i] = column(words, `["b`+strconv.Itoa(100+i)+`"]`)
	}
	save("many", many...)
	for name, want := range map[string]string{"two": "0 1 2", "none": "0 0 0", "ranks": "0 1 2", "many": "0 200 200"} {
		run(t, "cleave route in --range k --boundaries %s -o routed", name)
		if got := partitions("routed"); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
