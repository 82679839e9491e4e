package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
)

func TestFilesKeepWithinTheirSize(t *testing.T) {
	const limit = 48 << 10
	lineitem := workload.Lineitem
	lineitem.Batches, lineitem.Rows = 3, 4000
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	g, types := arrowgen.New(1), []arrow.DataType{coded, arrow.ListOf(arrow.PrimitiveTypes.Int64)}
	for name, records := range map[string][]arrow.RecordBatch{
		"lineitem": slices.Collect(lineitem.All()),
		"coded":    {g.Record(20_000, types...), g.Record(15_000, types...)},
	} {
		path := save(t, filepath.Join(t.TempDir(), "in"), ipcStream, records...)
		for _, options := range []SplitOptions{{Format: Parquet}, {Format: Arrow}, {Format: Arrow, Compression: "lz4"}} {
			t.Run(fmt.Sprint(name, options.Format, options.Compression), func(t *testing.T) {
				options.MaxFileSize, options.Memory = limit, MinMemory
				_, m := wantSplit(t, path, scheme.RoundRobin{Partitions: 2}, options)
				for i, part := range m.Files {
					isLast := i == len(m.Files)-1 || m.Files[i+1].Label() != part.Label()
					if part.Bytes > limit || !isLast && part.Bytes < limit/2 {
						t.Errorf("%s has %d bytes", part.Name, part.Bytes)
					}
				}
				if want := "part-00000-00001." + string(options.Format); m.Files[1].Name != want {
					t.Errorf("the second file is %s, not %s", m.Files[1].Name, want)
				}
			})
		}
	}
}

func TestARowTooLargeForAFileHasItsOwn(t *testing.T) {
	large := `"` + strings.Repeat("x", 10_000) + `"`
	path := save(t, filepath.Join(t.TempDir(), "in"), ipcFile, keyed(of("utf8"), `["a", `+large+`, "b"]`))
	bucket := scheme.Hash{Keys: []string{"k"}, Partitions: 1, Like: scheme.Spark}
	_, m := wantSplit(t, path, bucket, SplitOptions{MaxFileSize: 5000})
	if len(m.Files) != 3 || m.Files[2].Name != "part-00002_00000.arrow" {
		t.Errorf("the files are %v", m.Files)
	}

	_, err := Split(t.Context(), saved(t, ipcFile, numbers(make([]int64, 5000)...)), scheme.RoundRobin{Partitions: 1},
		filepath.Join(t.TempDir(), "out"), SplitOptions{MaxFileSize: 128})
	if wantError(t, err, "--max-file-size"); !errors.Is(err, scheme.ErrLimit) {
		t.Errorf("%v is no ErrLimit", err)
	}
}
