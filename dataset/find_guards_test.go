package dataset

import (
	"errors"
	"os"
	"testing"

	"github.com/cleave-go/cleave/scheme"
)

func TestARouteIsNotWrittenIntoAGovernedTable(t *testing.T) {
	t.Chdir(t.TempDir())
	in := open(t, Options{}, save(t, "in", parquetFile, numbers(1)))
	saveBytes(t, "t/_delta_log/0.json", nil)
	check(t, os.Symlink(saveBytes(t, "t/day=1/a", []byte("rows")), "link"))
	for _, path := range []string{"t/new", "t/day=1/a", "t/_delta_log/0.json", "link"} {
		err := Route(t.Context(), in, scheme.RoundRobin{Partitions: 1}, path, nil)
		if wantError(t, err, "a Delta table"); !errors.Is(err, ErrOutput) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if got := string(must(os.ReadFile("link"))); got != "rows" {
		t.Errorf("the table's file has become %q", got)
	}
}

func TestASplitOfASplitIsNotReadWithIt(t *testing.T) {
	t.Chdir(t.TempDir())
	in := open(t, Options{}, save(t, "in", parquetFile, numbers(1)))
	for _, dir := range []string{"splits/a", "splits/a/again"} {
		must(Split(t.Context(), in, scheme.RoundRobin{Partitions: 1}, dir, SplitOptions{}))
	}
	for _, path := range []string{"splits", "splits/a"} {
		wantError(t, openError(t, path), "again: it is a split among other files")
	}
}

func TestAnEmptyFileAmongDataNamedLikeItIsNoMarker(t *testing.T) {
	t.Chdir(t.TempDir())
	paths := []string{saveBytes(t, "in/shard=1", nil), save(t, "in/shard=2", parquetFile, numbers(1))}
	wantError(t, openError(t, "in"), "shard=1", "it is empty")
	wantError(t, openError(t, paths...), "shard=1", "it is empty")
}
