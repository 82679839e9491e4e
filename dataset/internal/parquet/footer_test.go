package parquet

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/stash"
)

func TestALargeFooterIsNotHeld(t *testing.T) {
	const groups = 500
	column := parse(arrow.PrimitiveTypes.Int64, `[7, null, 9]`)
	content := foreign(t, column, func(f *fileMetaData) {
		f.RowGroups[0].Columns[0].MetaData.KeyValueMetadata = []format.KeyValue{{Key: strings.Repeat("x", 10_000)}}
		f.RowGroups = slices.Repeat(f.RowGroups, groups)
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f := must(open(content))
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; f.Rows() != 3*groups || took > uint64(len(content)/4) {
		t.Errorf("%d rows, in %d bytes for a file of %d", f.Rows(), took, len(content))
	}
	read := func(content []byte) []byte {
		columns, _, err := columnsOf(bytes.NewReader(content), len(content), memory.DefaultAllocator)
		return must(columns, err)[0]
	}
	if !bytes.Equal(read(content), bytes.Repeat(read(write(t, recordOf(column))), groups)) {
		t.Error("the values differ")
	}
}

func TestTooManyColumnsForTheMemoryAreRefused(t *testing.T) {
	f := must(open(write(t, recordOf(parse(arrow.PrimitiveTypes.Int64, `[7]`)))))
	budget := &stash.Budget{Allocator: memory.DefaultAllocator, Total: 128 << 20}
	for columns, want := range map[int]error{8000: nil, 12_000: stash.ErrMemory} {
		choose := func([]arrow.Field) ([]int, error) { return make([]int, columns), nil }
		_, err := f.NewReader(ReadOptions{Choose: choose, BatchBytes: 1 << 20, Allocator: budget})
		if !errors.Is(err, want) {
			t.Errorf("%d columns: got %v", columns, err)
		}
	}
}
