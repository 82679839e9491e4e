package dataset

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/dataset/internal/manifest"
)

func TestVerifyFindsEachFault(t *testing.T) {
	const first, second = "part-00000.parquet", "part-00001.parquet"
	for want, spoil := range map[string]func(*manifest.Manifest){
		"[]":                              func(*manifest.Manifest) { saveBytes(t, "_SUCCESS", nil) },
		first + ": it is missing":         func(*manifest.Manifest) { check(t, os.Remove(first)) },
		"copy: it is not in the manifest": func(*manifest.Manifest) { check(t, os.Link(first, "copy")) },
		"it has 3 bytes":                  func(*manifest.Manifest) { saveBytes(t, first, []byte("PAR")) },
		"its checksum differs": func(*manifest.Manifest) {
			content := must(os.ReadFile(first))
			content[50]++
			saveBytes(t, first, content)
		},
		first + ": row 0 is misplaced: it belongs in partition 1": func(m *manifest.Manifest) {
			saveBytes(t, first, must(os.ReadFile(second)))
			m.Files[0].Rows, m.Files[0].Bytes, m.Files[0].XXH64 = m.Files[1].Rows, m.Files[1].Bytes, m.Files[1].XXH64
		},
		"its name should be " + first: func(m *manifest.Manifest) {
			m.Files[0].Name = "part-00000_00000.parquet"
			check(t, os.Rename(first, m.Files[0].Name))
		},
		"rows, not 101":                   func(m *manifest.Manifest) { m.Rows++ },
		"rows, not 1000":                  func(m *manifest.Manifest) { m.Rows, m.Files[0].Rows = m.Files[1].Rows+1000, 1000 },
		"the manifest lists it twice":     func(m *manifest.Manifest) { m.Files = append(m.Files, m.Files[0]) },
		"../elsewhere: the manifest list": func(m *manifest.Manifest) { m.Files[0].Name = "../elsewhere" },
	} {
		dir := t.TempDir()
		check(t, splitNumbers(t, dir, 2, SplitOptions{}))
		t.Chdir(dir)
		m := must(manifest.Read("."))
		spoil(m)
		check(t, m.Write("."))
		_, problems, err := Verify(t.Context(), ".", nil, 0)
		got := fmt.Sprint(problems)
		for _, problem := range problems {
			got += problem.File + ": " + problem.Cause + "\n"
		}
		if err != nil || !strings.Contains(got, want) {
			t.Errorf("got %s and %v, want %q", got, err, want)
		}
	}
}

func TestManifestsAreReadStrictly(t *testing.T) {
	const stored = `{"version": 1, "kind": "split", "format": "arrow", "files": [],
		"scheme": {"version": 1, "kind": "round-robin", "partitions": 2}}`
	t.Chdir(t.TempDir())
	for want, text := range map[string]string{
		"{2} <nil>":             "\uFEFF// edited\r\n" + strings.Replace(stored, "2}", "2,}", 1),
		"its version is 3":      strings.Replace(stored, `1,`, `3, "new": 0,`, 1),
		`unknown field "fil"`:   strings.Replace(stored, "files", "fil", 1),
		`unknown field "FILES"`: strings.Replace(stored, "files", "FILES", 1),
		`"format" occurs twice`: strings.Replace(stored, `"files"`, `"format": "parquet", "files"`, 1),
		`"format" is missing`:   strings.Replace(stored, "arrow", "orc", 1),
	} {
		saveBytes(t, manifest.Name, []byte(text))
		if got := fmt.Sprintln(ReadScheme(".")); !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func TestAFaultInAManifestsSchemeHasItsLineInTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	saveBytes(t, manifest.Name, []byte(`{"version": 1, "kind": "split", /* edited
		by hand */ "format": "arrow", "files": [],
		"scheme": {"version": 1, "kind": "round-robin",
			"partitions": "2"}}`))
	_, reading := ReadScheme(".")
	_, _, verifying := Verify(t.Context(), ".", nil, 0)
	wantError(t, reading, manifest.Name, "line 4: ")
	wantError(t, verifying, manifest.Name, "line 4: ")
}
