package dataset

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/dataset/internal/local"
)

func TestAFolderIsReadInOrderByContent(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "in/a.arrow", parquetFile, numbers(1), numbers(2))
	save(t, "in/b/c.parquet", ipcFile, numbers(), numbers(3))
	save(t, "in/d", ipcStream, numbers(4))
	for _, skipped := range []string{"in/_SUCCESS", "in/.d.crc", "in/_temporary/e"} {
		saveBytes(t, skipped, []byte("text"))
	}
	save(t, "_named", ipcFile, numbers(5))
	if got := readRows(t, "in", "_named"); !slices.Equal(got, rowsOf(numbers(1, 2, 3, 4, 5))) {
		t.Errorf("got %q", got)
	}
}

func TestBadInputsAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	good := save(t, "good", parquetFile, numbers(1))
	cut := func(c container) string {
		content := must(os.ReadFile(save(t, "whole", c, numbers(1))))
		return saveBytes(t, "cut-"+string(rune('a'+c)), content[:len(content)-8])
	}
	renamed := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.BinaryTypes.String}}, nil), nil, 0)
	check(t, os.MkdirAll("loop/empty", 0o777))
	check(t, os.Symlink(".", "loop/self"))
	for path, want := range map[string]string{
		"absent":                     "no such file",
		"loop/empty":                 "has no files",
		"loop":                       "links to a folder that holds it",
		saveBytes(t, "nothing", nil): "it is empty",
		saveBytes(t, "a.csv", []byte("n,é\r\n1,2\n")): "it is text, such as CSV",
		saveBytes(t, "a.gz", []byte("\x1f\x8b\x08")):  "compressed with gzip",
		saveBytes(t, "noise", []byte{0, 1, 2}):        "not a Parquet or Arrow IPC file",
		cut(parquetFile):                              "cut short",
		cut(ipcFile):                                  "cut short",
		cut(ipcStream):                                "cut short",
		save(t, "other", parquetFile, renamed):        `column "n" is utf8 here, but int64 in good`,
	} {
		in, err := Open(t.Context(), []string{good, path}, Options{})
		if err == nil {
			err = in.files.Preview(t.Context(), func(arrow.RecordBatch) error { return nil })
		}
		if e, ok := errors.AsType[*local.Error](err); !ok || !strings.HasPrefix(e.Path, path) {
			t.Errorf("%v does not name %s", err, path)
		}
		wantError(t, err, want)
	}
}

func TestFoldersBecomeColumns(t *testing.T) {
	for want, folders := range map[string][]string{
		"k int32 [-7 (null)]":          {"k=-7", "k=" + folderNull},
		"k int64 [1 2147483648]":       {"k=1", "k=2147483648"},
		`k utf8 ["007" "8"]`:           {"k=007", "k=8"},
		`a b utf8 ["" "100%" "x/y=z"]`: {"a%20b=", "a%20b=100%", "a%20b=x%2Fy=z"},
		"_day date32 [2024-02-29]":     {"_day=2024-02-29"},
		"n int64 [1]":                  {"n=5"}, // the file has that column itself
	} {
		dir := filepath.Join(t.TempDir(), "chance=1", "table")
		var files []string
		for _, folder := range folders {
			files = append(files, save(t, filepath.Join(dir, folder, "data"), parquetFile, numbers(1)))
		}
		for _, paths := range [][]string{{dir}, files} {
			in := open(t, Options{}, paths...)
			last := in.Schema().NumFields() - 1
			var pieces []arrow.Array
			for record, err := range in.Records(t.Context()) {
				check(t, err)
				record.Retain()
				pieces = append(pieces, record.Column(last))
			}
			field, values := in.Schema().Field(last), must(array.Concatenate(pieces, in.files.Options.Allocator))
			if got := field.Name + " " + field.Type.String() + " " + values.String(); got != want || last > 1 {
				t.Errorf("got %s in column %d, want %s", got, last, want)
			}
		}
	}
}

func TestAFileWithoutAFoldersColumnIsRefused(t *testing.T) {
	dir := t.TempDir()
	save(t, filepath.Join(dir, "k=1", "data"), ipcFile, numbers(1))
	save(t, filepath.Join(dir, "stray"), ipcFile, numbers(1))
	_, err := Open(t.Context(), []string{dir}, Options{})
	wantError(t, err, "stray", "0 folders named k=")
}

func TestAFolderThatIsNotUTF8IsRefused(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "k=caf%E9", "data"), ipcFile, numbers(1))
	_, err := Open(t.Context(), []string{path}, Options{})
	wantError(t, err, `"k=caf\xe9" is not UTF-8`)
}
