//go:build cgo

package arrowc

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

// Arrow's own implementation is the other party in these tests.

var allTypes = slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes)

func typesWithout(pattern string) []arrow.DataType {
	unwanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(allTypes), func(t arrow.DataType) bool {
		return unwanted.MatchString(t.String())
	})
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func expectRows(t *testing.T, got, want arrow.RecordBatch) {
	t.Helper()
	origins := make([]int, want.NumRows())
	for row := range origins {
		origins[row] = row
	}
	if err := reference.CheckRows(want, origins, got); err != nil {
		t.Fatal(err)
	}
}

func expectBatch(t *testing.T, got *batch.Batch, want arrow.RecordBatch) {
	t.Helper()
	record := must(got.Record())
	defer record.Release()
	expectRows(t, record, want)
}

// pooled returns a record outside the Go heap, and fails the test unless all of it has been released by the end.
func pooled(t *testing.T, rows int, types ...arrow.DataType) (arrow.RecordBatch, *batch.Pool) {
	g, pool := arrowgen.New(uint64(rows)), batch.NewPool()
	g.Allocator = pool
	t.Cleanup(func() {
		if pool.Close(); pool.InUse() != 0 {
			t.Errorf("%d bytes were not released", pool.InUse())
		}
	})
	return g.Record(rows, types...), pool
}

func theirExport(record arrow.RecordBatch) *Array {
	out := new(Array)
	cdata.ExportArrowRecordBatch(record, (*cdata.CArrowArray)(unsafe.Pointer(out)), nil)
	return out
}

func exportOf(record arrow.RecordBatch, from, to int) *Array {
	whole, out := must(batch.FromRecord(record)), new(Array)
	defer whole.Release()
	slice := whole.Slice(from, to)
	defer slice.Release()
	check(Export(slice, out))
	return out
}

func child(a *Array, k int) *Array { return unsafe.Slice(a.children, a.childCount)[k] }
func buffers(a *Array) []uintptr   { return unsafe.Slice(a.buffers, a.bufferCount) }

func TestImportArrowsExport(t *testing.T) {
	// Arrow's exporter gives a struct's offset to its children as well, so those come only from ours, below.
	types := typesWithout("struct|map|sparse")
	for _, rows := range []int{0, 1, 70} {
		record, _ := pooled(t, rows, types...)
		from := theirExport(record)
		b := must(Import(record.Schema(), from))
		expectBatch(t, b, record)
		if from.release != 0 {
			t.Error("the array was not moved")
		}
		record.Release()
		b.Release()
	}
}

func TestImportEveryTypeWithAnOffsetOnTheStruct(t *testing.T) {
	record, _ := pooled(t, 50, allTypes...)
	defer record.Release()
	from, want := exportOf(record, 0, 50), record.NewSlice(11, 40)
	defer want.Release()
	from.offset, from.length = 11, 29
	b := must(Import(record.Schema(), from))
	defer b.Release()
	expectBatch(t, b, want)
}

func TestExportEveryType(t *testing.T) {
	types := typesWithout("extension") // Arrow imports no arrays of those, which are their storage's
	offHeap, _ := pooled(t, 70, types...)
	defer offHeap.Release()
	for _, record := range []arrow.RecordBatch{offHeap, arrowgen.New(1).Record(70, types...)} {
		for _, cut := range [][2]int{{0, 70}, {13, 40}, {70, 70}} {
			out, want := exportOf(record, cut[0], cut[1]), record.NewSlice(int64(cut[0]), int64(cut[1]))
			expectExactNulls(t, out, want)
			got := must(cdata.ImportCRecordBatchWithSchema((*cdata.CArrowArray)(unsafe.Pointer(out)), record.Schema()))
			viewed := must(batch.FromRecord(got)) // gives every array the buffers that the reference expects
			expectBatch(t, viewed, want)
			viewed.Release()
			got.Release()
			want.Release()
		}
	}
}

func expectExactNulls(t *testing.T, got *Array, want arrow.RecordBatch) {
	t.Helper()
	if got.offset != 0 || got.nulls != 0 {
		t.Errorf("the struct has the offset %d and %d nulls", got.offset, got.nulls)
	}
	for k, column := range want.Columns() {
		nulls := 0
		for row := range column.Len() {
			if column.IsNull(row) || column.DataType().ID() == arrow.NULL {
				nulls++
			}
		}
		if child(got, k).nulls != int64(nulls) {
			t.Errorf("%s: the null count is %d, want %d", column.DataType(), child(got, k).nulls, nulls)
		}
	}
}

func TestOnlyGoMemoryIsCopied(t *testing.T) {
	valuesOf := func(record arrow.RecordBatch) uintptr {
		return uintptr(unsafe.Pointer(&record.Column(0).Data().Buffers()[1].Bytes()[0]))
	}
	record, _ := pooled(t, 1000, arrow.PrimitiveTypes.Int64)
	defer record.Release()
	imported := must(Import(record.Schema(), theirExport(record)))
	defer imported.Release()
	again := must(imported.Record())
	defer again.Release()
	for _, shared := range []arrow.RecordBatch{record, again} {
		out := exportOf(shared, 500, 510)
		if buffers(child(out, 0))[1] != valuesOf(record) {
			t.Error("memory outside the Go heap was copied")
		}
		out.Release()
	}

	onHeap := arrowgen.New(1).Record(1000, arrow.PrimitiveTypes.Int64)
	out := exportOf(onHeap, 500, 510)
	defer out.Release()
	if column := child(out, 0); buffers(column)[1]-valuesOf(onHeap) < 8000 || column.offset >= 8 {
		t.Errorf("Go memory was exported, or more than the slice was copied: the offset is %d", column.offset)
	}
	runtime.KeepAlive(onHeap)
}

func TestAChildMayOutliveItsParent(t *testing.T) {
	lists := arrow.ListOf(arrow.PrimitiveTypes.Int8)
	record, pool := pooled(t, 20, arrow.BinaryTypes.String, lists)
	out, want := exportOf(record, 0, 20), record.Column(1).String()
	record.Release()
	moved := *child(out, 1)
	child(out, 1).release = 0
	out.Release()
	if out.release != 0 || pool.InUse() == 0 {
		t.Fatal("the parent is not marked as released, or took the child with it")
	}
	got := must(cdata.ImportCArrayWithType((*cdata.CArrowArray)(unsafe.Pointer(&moved)), lists))
	defer got.Release()
	if got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadArraysAreRefusedAndReleased(t *testing.T) {
	record, _ := pooled(t, 20, arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64)
	defer record.Release()
	lastOffset := &mem.View[int32](record.Column(0).Data().Buffers()[1].Bytes())[record.Column(0).Data().Offset()+20]
	for name, damage := range map[string]func(a *Array){
		"negative length":      func(a *Array) { a.length = -1 },
		"huge offset":          func(a *Array) { child(a, 1).offset = 1 << 61 },
		"short column":         func(a *Array) { child(a, 1).length, child(a, 1).nulls = 19, 0 },
		"too few buffers":      func(a *Array) { child(a, 0).bufferCount = 2 },
		"no offsets":           func(a *Array) { buffers(child(a, 0))[1] = 0 },
		"no bytes":             func(a *Array) { buffers(child(a, 0))[2] = 0 },
		"no values":            func(a *Array) { buffers(child(a, 1))[1] = 0 },
		"nulls with no bitmap": func(a *Array) { buffers(child(a, 1))[0], child(a, 1).nulls = 0, 1 },
		"too many nulls":       func(a *Array) { child(a, 1).nulls = 21 },
		"null rows":            func(a *Array) { buffers(a)[0], a.nulls = buffers(child(a, 0))[1], -1 },
		"null rows, no bitmap": func(a *Array) { a.nulls = 1 },
		"negative last offset": func(*Array) { *lastOffset = -1 },
		"released":             func(a *Array) { a.Release() },
	} {
		t.Run(name, func(t *testing.T) {
			from, sound := exportOf(record, 0, 20), *lastOffset
			damage(from)
			_, err := Import(record.Schema(), from)
			expect(t, err, batch.ErrMalformed)
			*lastOffset = sound
		})
	}
	_, err := Import(arrow.NewSchema(record.Schema().Fields()[:1], nil), exportOf(record, 0, 20))
	expect(t, err, batch.ErrMalformed)
	_, err = Import(record.Schema(), nil)
	expect(t, err, batch.ErrMalformed)
}

func TestABatchWithNoColumns(t *testing.T) {
	record := array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 5)
	if b := must(Import(record.Schema(), exportOf(record, 1, 5))); b.Rows != 4 {
		t.Errorf("got %d rows, want 4", b.Rows)
	}
}
