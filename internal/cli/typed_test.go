package cli

import (
	"slices"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
)

func schemaOf(names ...string) *arrow.Schema {
	var fields []arrow.Field
	for _, name := range names {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.Null})
	}
	return arrow.NewSchema(fields, nil)
}

func TestWordsAreTypedInAnyCase(t *testing.T) {
	var flags struct {
		SchemeFlags
		Tables []string `enum:"main,stage" default:"main"`
	}
	parser := kong.Must(&flags, kong.PostBuild(foldWords), kong.Vars{"systems": systemNames()})
	_, err := parser.Parse([]string{"--like", " cuDF_Legacy", "--tables", "Stage, MAIN", "--hash", "ID"})
	if err != nil || flags.Like != scheme.CuDFLegacy || !slices.Equal(flags.Tables, []string{"stage", "main"}) || flags.Hash[0] != "ID" {
		t.Errorf("got %+v and %v", flags, err)
	}
}

func TestBlanksBelongOnlyToColumnsThatHaveThem(t *testing.T) {
	got := ColumnNames([]string{"a ", " b", " c", " d ", " e f"}, schemaOf("a", "b", " b", "c", "d ", "e f"))
	if want := []string{"a", " b", "c", "d ", "e f"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSortKeys(t *testing.T) {
	schema := schemaOf("a", "item desc", "t:DESC")
	for text, want := range map[string]scheme.SortKey{
		"a:desc:nulls-last":   {Column: "a", Descending: true, Nulls: scheme.NullsLast},
		" a : DESC ":          {Column: "a", Descending: true},
		"a ASC NULLS FIRST":   {Column: "a", Nulls: scheme.NullsFirst},
		"item desc":           {Column: "item desc"},
		" item desc:desc":     {Column: "item desc", Descending: true},
		" item desc:DESC":     {Column: "item desc", Descending: true},
		"t:DESC":              {Column: "t:DESC"},
		"missing:Nulls_First": {Column: "missing", Nulls: scheme.NullsFirst},
	} {
		if got := sortKey(text, schema); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}
