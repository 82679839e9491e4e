package dataset

import (
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/scheme"
)

func TestAFilePastItsLimitIsNotRead(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"scheme.json", manifest.Name} {
		check(t, os.Truncate(saveBytes(t, name, nil), 300<<20))
	}
	opened := must(os.Open("scheme.json"))
	defer opened.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, named := ReadScheme("scheme.json")
	_, given := scheme.Read(opened)
	_, stored := ReadManifest(".")
	runtime.ReadMemStats(&after)
	if !errors.Is(named, scheme.ErrLimit) || !errors.Is(given, scheme.ErrLimit) || !errors.Is(stored, ErrManifest) {
		t.Errorf("got %v, %v and %v", named, given, stored)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
		t.Errorf("refusing them took %d bytes", used)
	}
}

func TestDeepNestingIsAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	defer debug.SetMaxStack(debug.SetMaxStack(4 << 20)) // so that a small file would overflow it
	for _, level := range []string{"[", `["]",`, "[/*]*/", "[//]\n", `{"\"}":`} {
		_, err := ReadScheme(saveBytes(t, "scheme.json", []byte(strings.Repeat(level, 12_000))))
		if !errors.Is(err, scheme.ErrInvalid) {
			t.Errorf("%q: %v", level, err)
		}
	}
}
