package dataset

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/scheme"
)

func openError(t *testing.T, paths ...string) error {
	in, err := Open(t.Context(), paths, Options{})
	if err == nil {
		in.Close()
	}
	return err
}

func wantNumbers(t *testing.T, paths []string, want ...int64) {
	t.Helper()
	if got := readRows(t, paths...); !slices.Equal(got, rowsOf(numbers(want...))) {
		t.Errorf("%q: got %q, want %v", paths, got, want)
	}
}

// asStdin has a file be standard input for the rest of the test.
func asStdin(t *testing.T, path string) *os.File {
	stdin := os.Stdin
	os.Stdin = must(os.Open(path))
	t.Cleanup(func() { os.Stdin.Close(); os.Stdin = stdin })
	return os.Stdin
}

func TestAGovernedTableIsRefusedHoweverItIsReached(t *testing.T) {
	for log, want := range map[string]string{
		"_delta_log/00000000000000000001.json": "a Delta table", "_spark_metadata/0": "a Spark stream",
	} {
		root := must(local.RealPath(t.TempDir()))
		t.Chdir(root)
		saveBytes(t, "lake/it's/"+log, nil)
		save(t, "lake/it's/a.parquet", parquetFile, numbers(1, 2))
		save(t, "lake/it's/day=1/b.parquet", parquetFile, numbers(3))
		save(t, "disk/c.parquet", parquetFile, numbers(4))
		check(t, os.Mkdir("links", 0o777))
		for link, target := range map[string]string{
			"folder": "lake/it's/day=1", "links/file": "../lake/it's/a.parquet", "lake/it's/day=2": "../../disk",
			"lake/it's/day=1/cached": "../../../disk/c.parquet",
		} {
			check(t, os.Symlink(target, link))
		}
		refused := func(paths ...string) {
			t.Helper()
			for _, path := range paths {
				err := openError(t, path)
				if wantError(t, err, want, ` '`+root+`/lake/it'\''s' | cleave split - `); !errors.Is(err, ErrGoverned) {
					t.Errorf("%s: got %v", path, err)
				}
			}
		}
		refused("lake", "lake/it's", "lake/it's/day=1/", "lake/it's/a.parquet", root+"/lake/it's/day=1/b.parquet", "folder",
			"folder/b.parquet", "folder/cached", "folder/../a.parquet", "links", "lake/it's/day=2/c.parquet")
		wantNumbers(t, []string{"disk"}, 4)
		wantError(t, splitNumbers(t, "folder/hour=1", 1, SplitOptions{}), want, "choose a folder outside")
		check(t, splitNumbers(t, "lake/it's/export", 1, SplitOptions{}))
		check(t, openError(t, "lake/it's/export"))

		t.Chdir("folder")
		refused(".", "b.parquet", "..", "../day=2")
		asStdin(t, "b.parquet")
		wantNumbers(t, []string{"-"}, 3)
	}
}

func TestASplitThatATableHasTakenInStillVerifies(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, splitNumbers(t, "day=1", 2, SplitOptions{}))
	check(t, os.Mkdir("_delta_log", 0o777))
	wantError(t, openError(t, "day=1"), "a Delta table")
	if _, problems, err := Verify(t.Context(), "day=1", nil, 0); err != nil || problems != nil {
		t.Error(problems, err)
	}
}

func TestMarkersAreNotData(t *testing.T) {
	t.Chdir(t.TempDir())
	named := []string{save(t, "in/a", parquetFile, numbers(1)), save(t, "in/b.crc", ipcFile, numbers(2))}
	for name, content := range map[string]string{
		"name_$folder$": "", "day=1_$folder$": "", "day=2": "", "a.crc": "crc\x00", "Thumbs.db": "\xd0\xcf\x11\xe0",
		"desktop.ini": "[.ShellClassInfo]", "a:Zone.Identifier": "[ZoneTransfer]", "_SUCCESS": "", "_started_1": "",
	} {
		named = append(named, saveBytes(t, "in/"+name, []byte(content)))
	}
	wantNumbers(t, []string{"in"}, 1, 2)
	wantNumbers(t, named, 1, 2)
	wantError(t, openError(t, "in/_SUCCESS"), "only a marker")
	for _, name := range []string{"in/c.parquet", "in/day=3.parquet", "in/000000_0"} {
		wantError(t, openError(t, "in", saveBytes(t, "other/"+name, nil)), name, "it is empty")
	}
}

func TestNoFileCountsTwiceByChance(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "in/sub/a", parquetFile, numbers(1))
	check(t, errors.Join(os.Symlink("in/sub", "folder"), os.Symlink("in/sub/a", "latest"), os.Symlink("in/sub/a", "cached"),
		os.Link("in/sub/a", "hard")))
	for _, paths := range [][]string{
		{"in", "in/sub"}, {"in/sub/a", "in"}, {"in", "./in/"}, {"in", "folder"}, {"in", "latest"}, {"latest", "in"}, {"."},
	} {
		wantError(t, openError(t, paths...), "count twice")
	}
	for _, paths := range [][]string{{"in", "in"}, {"in", "hard"}, {"latest", "cached"}} {
		wantNumbers(t, paths, 1, 1)
	}
}

func TestASplitIsNotReadWithItsOwnInput(t *testing.T) {
	t.Chdir(t.TempDir())
	in := open(t, Options{}, save(t, "in/a", parquetFile, numbers(1)))
	for _, dir := range []string{"in/out", "splits/a", "splits/b", "days/day=1"} {
		must(Split(t.Context(), in, scheme.RoundRobin{Partitions: 1}, dir, SplitOptions{}))
	}
	save(t, "days/day=2/a", parquetFile, numbers(2))
	wantError(t, openError(t, "in"), "in/out: it is a split among other files")
	wantNumbers(t, []string{"splits", "in/a", "in/out"}, 1, 1, 1, 1)
	check(t, openError(t, "days"))
}

func TestAnInputIsWhereItsPathLeads(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "deep/in/a", parquetFile, numbers(1))
	save(t, "in/a", parquetFile, numbers(2))
	check(t, os.Symlink("deep/in", "link"))
	wantNumbers(t, []string{"link/../in"}, 1)
}

func TestOnlyLocalPathsAreTaken(t *testing.T) {
	t.Chdir(t.TempDir())
	in := open(t, Options{}, save(t, "in", parquetFile, numbers(1)))
	s := scheme.RoundRobin{Partitions: 1}
	for path, want := range map[string]string{
		"s3://bucket/x": "a URL", "gs://b/x": "a URL", "hdfs:///x": "a URL", "https://example.com/x": "a URL", "dbfs:/x": "a URL",
		"abfss://c@a/x": "a URL", "S3A://b": "a URL", "file:///x": "without file:", "~/x": "expanded", "~": "expanded",
	} {
		_, splitting := Split(t.Context(), in, s, path, SplitOptions{})
		_, _, verifying := Verify(t.Context(), path, nil, 0)
		_, reading := ReadScheme(path)
		for _, err := range []error{
			openError(t, path), cmdinput.Of(in).CheckOutput(path, false), splitting, Route(t.Context(), in, s, path, nil), verifying, reading,
		} {
			wantError(t, err, want)
		}
	}
	if got := listing("."); len(got) != 1 {
		t.Errorf("they left %q", got)
	}
	for _, path := range []string{"./s3://bucket/x", "./~/x", "~old", "at 12:30/x"} {
		check(t, splitNumbers(t, path, 1, SplitOptions{}))
		check(t, openError(t, path))
	}
}
