package dataset

import (
	"path/filepath"
	"slices"
	"testing"
)

// The splits in testdata/released were written by commit 6ba8f36, each of 12 keys into 2 partitions. Four have keys that
// a new split would place otherwise.
func TestReleasedSplitsVerifyAndPlaceOtherTables(t *testing.T) {
	splits := must(filepath.Glob("testdata/released/*"))
	if len(splits) != 6 {
		t.Fatalf("found %v", splits)
	}
	for _, first := range splits {
		t.Run(filepath.Base(first), func(t *testing.T) {
			wantSound(t, first)
			second := filepath.Join(t.TempDir(), "out")
			_, err := Split(t.Context(), open(t, Options{}, first), must(ReadScheme(first)), second, SplitOptions{})
			if filepath.Base(first) == "spark-old-calendar" {
				wantError(t, err, "old calendar")
				return
			}
			check(t, err)
			wantSound(t, second)
			for _, part := range must(ReadManifest(first)).Files {
				if !slices.Equal(keysIn(t, first, part.Name), keysIn(t, second, part.Name)) {
					t.Errorf("%s has other keys", part.Name)
				}
			}
		})
	}
}

func keysIn(t *testing.T, dir, name string) (keys []string) {
	t.Helper()
	records := open(t, Options{}, filepath.Join(dir, name)).column(t, "k")
	for record, err := range records {
		keys = append(keys, rowsOf(must(record, err))...)
	}
	return keys
}

func TestAReleasedSplitsFilesGiveItsKeyTypes(t *testing.T) {
	const first = "testdata/released/spark-int64"
	got := routeRows(t, saved(t, ipcFile, keyed(of("int32"), series(12, "%d"))), must(ReadScheme(first)))
	if want := placesOf(t, must(ReadScheme(first)), of("int64"), series(12, "%d")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
