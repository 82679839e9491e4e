package input

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/stash"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/parquet"
)

func TestAFileThatFailsAsTheContextEndsIsNamed(t *testing.T) {
	in := &Input{files: []*file{{path: "a"}}}
	for _, c := range []struct {
		visited error
		want    string
	}{
		{nil, "context canceled"},
		{context.Canceled, "context canceled"},
		{os.ErrPermission, "a: permission denied (context canceled)"},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		err := in.eachFile(ctx, func(*file) error { cancel(); return c.visited })
		if cancel(); !errors.Is(err, context.Canceled) || err.Error() != c.want {
			t.Errorf("after %v: got %v, want %s", c.visited, err, c.want)
		}
	}
}

func TestColumnsThatChangeAfterOpeningAreRefused(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, form := range []container{parquetFile, ipcFile} {
		path := filepath.Join(t.TempDir(), "a")
		saveAndOpen := func(first, second string) *Input {
			int64s := arrow.PrimitiveTypes.Int64
			schema := arrow.NewSchema([]arrow.Field{{Name: first, Type: int64s}, {Name: second, Type: int64s}}, nil)
			record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"k": 1, "v": 2}]`))
			check(err)
			var out bytes.Buffer
			if form == parquetFile {
				template, err := parquet.NewTemplate(schema, parquet.WriteOptions{Codec: "none", Threads: 1})
				check(err)
				footers := stash.New(func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") }, new(blame.Witness))
				defer footers.Close()
				w := template.NewWriter(&out, footers)
				check(errors.Join(w.Write(record), w.Close()))
			} else {
				w, err := ipc.NewFileWriter(&out, ipc.WithSchema(schema))
				check(errors.Join(err, w.Write(record), w.Close()))
			}
			check(os.WriteFile(path, out.Bytes(), 0o666))
			in, err := Open(t.Context(), []string{path}, Options{})
			check(err)
			t.Cleanup(in.Close)
			return in
		}
		in := saveAndOpen("k", "v")
		in.files[0].info = saveAndOpen("v", "k").files[0].info // as where the file system's clock is coarse
		err := in.Each(t.Context(), func(arrow.RecordBatch) error { return nil })
		if !errors.Is(err, ErrChanged) || errors.Is(err, ErrSchema) {
			t.Errorf("container %d: %v", form, err)
		}
	}
}
