package dataset

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
)

func columnNames(schema *arrow.Schema) (names []string) {
	for _, field := range schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

func TestOnlyTheChosenColumnsAreKept(t *testing.T) {
	for _, c := range []struct{ chosen, omitted []string }{
		{chosen: []string{"row", "k"}},
		{chosen: []string{"k"}},
		{chosen: []string{"row"}, omitted: []string{"k"}},
	} {
		in, dir := saved(t, parquetFile, keyed(of("int64"), series(50, "%d"))), filepath.Join(t.TempDir(), "out")
		_, err := Split(t.Context(), in, hashK(""), dir, SplitOptions{Columns: c.chosen})
		check(t, err)
		if got := columnNames(open(t, Options{}, dir).Schema()); !slices.Equal(got, c.chosen) {
			t.Errorf("got the columns %q, want %q", got, c.chosen)
		}
		m, problems, err := Verify(t.Context(), dir, nil, 0)
		if err != nil || problems != nil || m.Rows != 50 || !slices.Equal(m.OmittedKeys, c.omitted) {
			t.Errorf("verifying %q: %v, %v, %+v", c.chosen, problems, err, m)
		}
	}
}

func TestOtherColumnsAreNotRead(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "in"), parquetFile, keyed(of("utf8"), series(50, `"text %d"`)))
	content := must(os.ReadFile(path))
	copy(content[len("PAR1"):], bytes.Repeat([]byte{0xFF}, 64)) // the first page of k
	in := open(t, Options{}, saveBytes(t, path, content))
	split := func(columns ...string) error {
		byRow := scheme.Hash{Keys: []string{"row"}, Partitions: 2}
		_, err := Split(t.Context(), in, byRow, filepath.Join(t.TempDir(), "out"), SplitOptions{Columns: columns})
		return err
	}
	check(t, split("row"))
	wantError(t, split(), `"k"`)
	wantError(t, split("rows"), `no column "rows"`, `"k", "row"`)
	wantError(t, split("row", "row"), "twice")
}
