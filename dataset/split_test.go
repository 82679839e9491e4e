package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/output"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

// wantSplit splits a file, and checks that each partition has the rows that single-key routing gives it, in order, that
// the split verifies, and that no memory is left in use.
func wantSplit(t *testing.T, path string, s scheme.Scheme, options SplitOptions) (string, *Manifest) {
	t.Helper()
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	options.Engine = must(cleave.Open(cleave.Options{Allocator: allocator}))
	in, dir := open(t, Options{Allocator: allocator, BatchBytes: 1 << 20}, path), filepath.Join(t.TempDir(), "out")
	m, err := Split(t.Context(), in, s, dir, options)
	check(t, err)

	plan, want, first := must(s.Bind(in.Schema())), map[scheme.Label][]string{}, uint64(0)
	for record, err := range in.Records(t.Context()) {
		check(t, err)
		for i, row := range rowsOf(record) {
			label := must(reference.Label(plan, first, record, i))
			want[label], first = append(want[label], row), first+1
		}
	}
	if first == 0 {
		want[0] = nil // the one empty file
	}
	got := map[scheme.Label][]string{}
	for _, part := range m.Files {
		got[part.Label()] = append(got[part.Label()], readRows(t, filepath.Join(dir, part.Name))...)
	}
	if !reflect.DeepEqual(got, want) || m.Rows != int64(first) {
		t.Errorf("the %d files do not have the rows of the %d partitions", len(got), len(want))
	}
	if _, problems, err := Verify(t.Context(), dir, options.Engine, 0); err != nil || problems != nil {
		t.Errorf("verifying: %v, %v", problems, err)
	}
	return dir, m
}

func TestEveryRowReachesItsFileInOrder(t *testing.T) {
	types := []arrow.DataType{
		arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.StringView, arrow.FixedWidthTypes.Boolean,
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String},
		arrow.MapOf(arrow.BinaryTypes.String, arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32)),
	}
	g := arrowgen.New(1)
	path := save(t, filepath.Join(t.TempDir(), "in"), ipcStream, g.Record(700, types...), g.Record(1, types...), g.Record(500, types...))
	for name, s := range map[string]scheme.Scheme{
		"hash":       scheme.Hash{Keys: []string{"c3", "c0"}, Partitions: 5},
		"two passes": scheme.RoundRobin{Partitions: output.MinMemory.FanOut(g.Record(0, types...).Schema()) + 2},
		"range": scheme.Range{
			Keys:       []scheme.SortKey{{Column: "c0", Descending: true}},
			Boundaries: must(scheme.BoundariesOf(types[:1], []any{5}, []any{5}, []any{-5})),
		},
	} {
		for _, format := range []Format{Parquet, Arrow} {
			t.Run(name+"/"+string(format), func(t *testing.T) { wantSplit(t, path, s, SplitOptions{Format: format, Memory: MinMemory}) })
		}
	}
}

func TestEveryTypeIsSplitAndRoutedIntoArrow(t *testing.T) {
	// Random ordered dictionaries disagree, and arrow-go writes no extension of a dictionary.
	types := slices.DeleteFunc(slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes), func(t arrow.DataType) bool {
		return strings.Contains(t.String(), "ordered=true") || strings.Contains(t.String(), "example.colour")
	})
	record := must(batch.FromRecord(arrowgen.New(2).Record(100, types...)))
	record = must(cleave.Default().Compact(t.Context(), record))
	path := save(t, filepath.Join(t.TempDir(), "in"), ipcFile, must(record.Record()), must(record.Record()))
	s := scheme.RoundRobin{Partitions: 1}
	wantSplit(t, path, scheme.RoundRobin{Partitions: 7}, SplitOptions{})

	in := open(t, Options{}, path)
	check(t, Route(t.Context(), in, s, path+".routed", nil))
	zero := rowsOf(numbers(0))[0]
	if !slices.EqualFunc(readRows(t, path+".routed"), readRows(t, path), func(got, row string) bool { return got == row+zero }) {
		t.Error("routing changed the rows")
	}
}

func TestASplitLargerThanItsMemoryHasFullRowGroups(t *testing.T) {
	if testing.Short() {
		t.Skip("it is large")
	}
	table := workload.Lineitem
	table.Batches, table.Rows = 16, 10_000
	path := save(t, filepath.Join(t.TempDir(), "in"), ipcFile, slices.Collect(table.All())...)
	dir, m := wantSplit(t, path, scheme.Hash{Keys: []string{workload.Key}, Partitions: 12}, SplitOptions{Format: Parquet, Memory: MinMemory})

	file := must(os.Open(filepath.Join(dir, m.Files[0].Name)))
	defer file.Close()
	none := func([]arrow.Field) ([]int, error) { return nil, nil }
	r := must(must(parquet.Open(io.NewSectionReader(file, 0, m.Files[0].Bytes))).NewReader(parquet.ReadOptions{Choose: none, BatchBytes: 1 << 30}))
	if rows := must(r.Next()).NumRows(); rows < 5000 || rows == m.Files[0].Rows {
		t.Errorf("the first row group has %d rows of %d", rows, m.Files[0].Rows)
	}
}

func TestTheCorpusComesBack(t *testing.T) {
	corpus := os.Getenv("CLEAVE_TEST_CORPUS")
	if corpus == "" {
		t.Skip("CLEAVE_TEST_CORPUS names no folder with the formats' public test files")
	}
	paths := must(filepath.Glob(filepath.Join(corpus, "*", "*")))
	if len(paths) == 0 {
		t.Fatalf("%s has no folders of files", corpus)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			dir, _ := wantSplit(t, path, scheme.RoundRobin{Partitions: 3}, SplitOptions{})
			want, got := open(t, Options{}, path).Schema(), open(t, Options{}, dir).Schema()
			for i, field := range got.Fields() {
				if w := want.Field(i); field.Name != w.Name || field.Nullable != w.Nullable || !arrow.TypeEqual(field.Type, w.Type) {
					t.Errorf("got the field %v, want %v", field, w)
				}
			}
		})
	}
}

// splitNumbers splits 0 to 99 by their hash into dir.
func splitNumbers(t *testing.T, dir string, partitions int, options SplitOptions) error {
	t.Helper()
	values := make([]int64, 100)
	for i := range values {
		values[i] = int64(i)
	}
	in := open(t, Options{}, save(t, filepath.Join(t.TempDir(), "in"), parquetFile, numbers(values...)))
	_, err := Split(t.Context(), in, scheme.Hash{Keys: []string{"n"}, Partitions: partitions}, dir, options)
	return err
}

func TestOnlyAnEarlierSplitIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	overwrite := SplitOptions{Overwrite: true}
	check(t, os.Mkdir("out", 0o700))
	check(t, splitNumbers(t, "out", 3, SplitOptions{}))
	wantError(t, splitNumbers(t, "out", 2, SplitOptions{}), "is not empty", "--overwrite")

	check(t, os.Symlink("out/part-00001.parquet", "link"))
	for _, input := range []string{"out", "link"} {
		_, err := Split(t.Context(), open(t, Options{}, input), scheme.RoundRobin{Partitions: 1}, "out", overwrite)
		wantError(t, err, "is an input")
	}
	notes := saveBytes(t, "out/_notes", nil)
	wantError(t, splitNumbers(t, "out", 2, overwrite), `"_notes", which is no part of its split`)
	check(t, os.Rename(notes, saveBytes(t, "other/notes", nil)))
	wantError(t, splitNumbers(t, "other", 2, overwrite), "holds no earlier split")
	wantError(t, splitNumbers(t, "other/notes", 2, overwrite), "cannot be used as a folder")
	if got := listing("out"); len(got) != 4 {
		t.Fatalf("the refusals left %v", got)
	}

	check(t, splitNumbers(t, "out/", 1, overwrite))
	got := fmt.Sprint(listing("."), listing("out"), must(os.Stat("out")).Mode())
	if want := "[link other out] [_cleave.json part-00000.parquet] drwx------"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFailedSplitChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	whole := must(os.ReadFile(save(t, "cut", ipcStream, numbers(1, 2), numbers(3))))
	saveBytes(t, "cut", whole[:len(whole)-8])
	save(t, "whole", ipcStream, numbers(1))
	check(t, os.Mkdir("empty", 0o777))
	check(t, splitNumbers(t, "earlier", 1, SplitOptions{}))
	state := func() string { return fmt.Sprint(listing("."), listing("empty"), listing("earlier")) }
	before := state()

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, dir := range []string{"new", "empty", "earlier"} {
		s, options := scheme.RoundRobin{Partitions: 2}, SplitOptions{Overwrite: true}
		_, err := Split(t.Context(), open(t, Options{}, "cut"), s, dir, options)
		wantError(t, err, "cut: ", "cut short")
		if _, err := Split(cancelled, open(t, Options{}, "whole"), s, dir, options); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled split: %v", err)
		}
		if after := state(); after != before {
			t.Errorf("%s became %s", before, after)
		}
	}
}

func TestOnlySparksBucketsHaveItsFileNames(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "in"), parquetFile, numbers(1))
	spark := scheme.Hash{Keys: []string{"n"}, Partitions: 1, Like: scheme.Spark}
	for _, c := range []struct {
		scheme scheme.Scheme
		want   string
	}{
		{spark, "part-00000_00000.parquet"},
		{&spark, "part-00000_00000.parquet"},
		{scheme.Mapped{Scheme: spark, Mapping: must(placement.New([]placement.Worker{7}))}, "part-00007.parquet"},
	} {
		if _, m := wantSplit(t, path, c.scheme, SplitOptions{}); m.Files[0].Name != c.want {
			t.Errorf("%T: got %s, want %s", c.scheme, m.Files[0].Name, c.want)
		}
	}
}

func TestASplitGoesWhereItsPathLeads(t *testing.T) {
	for path, want := range map[string]string{
		"new/out/.": "new/out", "new/out/x/..": "new/out", "link/../out": "deep/out", "link/out//": "deep/er/out",
	} {
		t.Chdir(t.TempDir())
		check(t, errors.Join(os.MkdirAll("deep/er", 0o777), os.Symlink("deep/er", "link")))
		check(t, splitNumbers(t, path, 1, SplitOptions{}))
		if _, err := ReadManifest(want); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestPiecesThatWaitInMemoryKeepTheirOrderAndTypes(t *testing.T) {
	if testing.Short() {
		t.Skip("it is large")
	}
	table := workload.Lineitem // whose decimals are moved in half their width
	table.Batches, table.Rows = 4, 10_000
	path := save(t, filepath.Join(t.TempDir(), "in"), parquetFile, slices.Collect(table.All())...)
	wantSplit(t, path, scheme.Hash{Keys: []string{"tax"}, Partitions: 3}, SplitOptions{})
}
