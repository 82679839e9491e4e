package output

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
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

func saveBytes(t *testing.T, path string, content []byte) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, content, 0o666))
	return path
}

func listing(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAFolderThatHasJustBeenFilledIsLeftAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	saveBytes(t, "out/theirs", nil)
	err := borrow("out", func(string) error { return os.ErrPermission })
	if !errors.Is(err, ErrOutput) || !slices.Equal(listing("out"), []string{"theirs"}) {
		t.Errorf("got %v, and the files %q", err, listing("out"))
	}
}

func TestFoldersCanBeExchangedInSteps(t *testing.T) {
	t.Chdir(t.TempDir())
	saveBytes(t, "a/1", nil)
	saveBytes(t, "b/2", nil)
	check(t, exchangeInSteps("a", "b"))
	if got := fmt.Sprint(listing("."), listing("a"), listing("b")); got != "[a b] [2] [1]" {
		t.Error(got)
	}
}
