package dataset

import (
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/stash"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/scheme"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// numbers returns a record with one int64 column, "n".
func numbers(values ...int64) arrow.RecordBatch {
	b := array.NewInt64Builder(memory.DefaultAllocator)
	b.AppendValues(values, nil)
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{b.NewArray()}, int64(len(values)))
}

func saveBytes(t *testing.T, path string, content []byte) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, content, 0o666))
	return path
}

// A container is the way in which a file holds its records.
type container uint8

const (
	parquetFile container = iota
	ipcFile
	ipcStream
)

const folderNull = "__HIVE_DEFAULT_PARTITION__"

func newStash(t *testing.T) *stash.Stash {
	s := stash.New(func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") }, new(blame.Witness))
	t.Cleanup(s.Close)
	return s
}

// save writes each record as a row group or a record batch, and returns the path.
func save(t *testing.T, path string, c container, records ...arrow.RecordBatch) string {
	t.Helper()
	out := must(os.Create(saveBytes(t, path, nil)))
	defer out.Close()
	var w interface {
		Write(...arrow.RecordBatch) error
		Close() error
	}
	switch schema := records[0].Schema(); c {
	case parquetFile:
		w = must(parquet.NewTemplate(schema, parquet.WriteOptions{Codec: "none", Threads: 1})).NewWriter(out, newStash(t))
	case ipcFile:
		w = must(ipcfile.NewTemplate(schema, "none")).NewFile(out)
	case ipcStream:
		w = must(ipcfile.NewTemplate(schema, "none")).NewStream(out)
	}
	for _, record := range records {
		if l, ok := w.(*ipcfile.Writer); ok {
			check(t, l.Learn(record))
		}
	}
	for _, record := range records {
		check(t, w.Write(record))
	}
	check(t, w.Close())
	return path
}

func open(t *testing.T, options Options, paths ...string) *Input {
	t.Helper()
	in, err := Open(t.Context(), paths, options)
	check(t, err)
	t.Cleanup(in.Close)
	return in
}

// column yields records of one column.
func (in *Input) column(t *testing.T, name string) iter.Seq2[arrow.RecordBatch, error] {
	return (&Input{files: in.files.Select(name)}).Records(t.Context())
}

// bind returns the plan of a split into the input's own format.
func (in *Input) bind(t *testing.T, s scheme.Scheme) (*scheme.Plan, error) {
	b, err := keys.Bind(t.Context(), in.files, s, in.files.Format())
	if err != nil {
		return nil, err
	}
	return b.Plan, nil
}

// rowsOf returns bytes that stand for each row.
func rowsOf(record arrow.RecordBatch) []string {
	rows := make([]string, record.NumRows())
	var row []byte
	for i := range rows {
		row = row[:0]
		for _, column := range record.Columns() {
			row = reference.AppendValue(row, column.Data(), i)
		}
		rows[i] = string(row)
	}
	return rows
}

func readRows(t *testing.T, paths ...string) (rows []string) {
	t.Helper()
	for record, err := range open(t, Options{}, paths...).Records(t.Context()) {
		check(t, err)
		rows = append(rows, rowsOf(record)...)
	}
	return rows
}

func listing(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
