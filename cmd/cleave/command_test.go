//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset"
)

// TestMain builds the command, and puts it first on the path.
func TestMain(m *testing.M) {
	bin := must(os.MkdirTemp("", "cleave"))
	defer os.RemoveAll(bin)
	if output, err := exec.Command("go", "build", "-o", bin, ".").CombinedOutput(); err != nil {
		panic(fmt.Errorf("%w: %s", err, output))
	}
	check(os.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH")))
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func shell(line string) (stdout, stderr string, status int) {
	var out, diagnostics strings.Builder
	command := exec.Command("sh", "-c", line)
	command.Stdout, command.Stderr = &out, &diagnostics
	_ = command.Run() // the status tells
	return out.String(), diagnostics.String(), command.ProcessState.ExitCode()
}

// run returns the output of a line of shell that must succeed.
func run(t *testing.T, format string, args ...any) string {
	t.Helper()
	line := fmt.Sprintf(format, args...)
	stdout, stderr, status := shell(line)
	if status != 0 {
		t.Fatalf("%s: status %d: %s", line, status, stderr)
	}
	return stdout
}

// wantFailure checks that a line of shell fails, and that its message is one line with the given text.
func wantFailure(t *testing.T, line, want string) {
	t.Helper()
	_, stderr, status := shell(line)
	if status == 0 || strings.Count(stderr, "\n") != 1 || !strings.HasPrefix(stderr, "cleave: ") ||
		strings.HasPrefix(stderr, "cleave: cleave: ") || !strings.Contains(stderr, want) {
		t.Errorf("%s: status %d and %q, want a failure with %q", line, status, stderr, want)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

func stream(records ...arrow.RecordBatch) []byte {
	var out bytes.Buffer
	w := ipc.NewWriter(&out)
	for _, record := range records {
		check(w.Write(record))
	}
	check(w.Close())
	return out.Bytes()
}

// save writes records as an IPC stream.
func save(path string, records ...arrow.RecordBatch) {
	check(os.WriteFile(path, stream(records...), 0o666))
}

// column returns a record with one column, "k", from its values in JSON.
func column(t arrow.DataType, values string) arrow.RecordBatch {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(values))
	check(err)
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "k", Type: t, Nullable: true}}, nil), []arrow.Array{a}, int64(a.Len()))
}

// counting returns a record whose column "k" counts from from up to to.
func counting(from, to int64) arrow.RecordBatch {
	b := array.NewInt64Builder(memory.DefaultAllocator)
	for k := from; k < to; k++ {
		b.Append(k)
	}
	return array.NewRecordBatch(column(b.Type(), "[]").Schema(), []arrow.Array{b.NewArray()}, to-from)
}

// values returns those of a column of some files.
func values(t *testing.T, name string, paths ...string) (all []string) {
	t.Helper()
	in := must(dataset.Open(t.Context(), paths, dataset.Options{}))
	defer in.Close()
	for record, err := range in.Records(t.Context()) {
		check(err)
		for i := range int(record.NumRows()) {
			all = append(all, record.Column(in.Schema().FieldIndices(name)[0]).ValueStr(i))
		}
	}
	return all
}

// partitions returns the last column of an IPC file that arrow-go reads as it is.
func partitions(path string) string {
	r := must(ipc.NewFileReader(bytes.NewReader(must(os.ReadFile(path)))))
	var all []string
	for record, err := r.Read(); !errors.Is(err, io.EOF); record, err = r.Read() {
		check(err)
		last := record.Column(int(record.NumCols()) - 1).(*array.Int64)
		for i := range last.Len() {
			all = append(all, last.ValueStr(i))
		}
	}
	return strings.Join(all, " ")
}
