package parquet

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/reference"
)

func open(content []byte) (*File, error) {
	return Open(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

func all(fields []arrow.Field) (indices []int, _ error) {
	for i := range fields {
		indices = append(indices, i)
	}
	return indices, nil
}

// scan lends each record of a file to visit, and checks that all memory comes back.
func scan(t testing.TB, content []byte, batchBytes int, visit func(arrow.RecordBatch)) error {
	t.Helper()
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	f, err := open(content)
	if err != nil {
		return err
	}
	options := ReadOptions{Choose: all, Survey: Survey{}, BatchBytes: batchBytes, Threads: 2, Allocator: allocator}
	if err := options.Survey.Add(t.Context(), f); err != nil {
		return err
	}
	r := must(f.NewReader(options))
	defer r.Close()
	for {
		record, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		visit(record)
		record.Release()
	}
}

// wantValues fails unless a file has the values of the records, bit for bit. It returns the file's schema.
func wantValues(t *testing.T, content []byte, batchBytes int, records ...arrow.RecordBatch) (schema *arrow.Schema) {
	t.Helper()
	row := 0
	err := scan(t, content, batchBytes, func(got arrow.RecordBatch) {
		schema = got.Schema()
		for i := range int(got.NumRows()) {
			for row == int(records[0].NumRows()) {
				records, row = records[1:], 0
			}
			for k, column := range got.Columns() {
				want := records[0].Column(k)
				if !bytes.Equal(reference.AppendValue(nil, column.Data(), i), reference.AppendValue(nil, want.Data(), row)) {
					t.Fatalf("%s, row %d: got %s, want %s", want.DataType(), row, column.ValueStr(i), want.ValueStr(row))
				}
			}
			row++
		}
	})
	if err != nil || len(records) > 1 || row < int(records[0].NumRows()) {
		t.Fatalf("the file ended after row %d, with %d records left: %v", row, len(records), err)
	}
	return schema
}

// The files are pyarrow's, from internal/testkit/readers/sample.py.
func TestReadsWhatPyarrowWrote(t *testing.T) {
	r := must(ipc.NewReader(bytes.NewReader(must(os.ReadFile("testdata/expected.arrows")))))
	want := must(r.Read())
	for _, name := range []string{"default", "encodings"} {
		for _, batchBytes := range []int{1, 5000, 1 << 20} {
			got := wantValues(t, must(os.ReadFile("testdata/"+name+".parquet")), batchBytes, want)
			for i, field := range got.Fields() {
				if w := want.Schema().Field(i); field.Name != w.Name || !arrow.TypeEqual(field.Type, w.Type) {
					t.Errorf("%s: got the field %v, want %v", name, field, w)
				}
			}
		}
	}
}

func TestDamageIsAnErrorAndNoPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ignore := func(arrow.RecordBatch) {}
	for _, name := range []string{"default", "encodings"} {
		sound := must(os.ReadFile("testdata/" + name + ".parquet"))
		for _, size := range []int{0, 4, 9, len(sound) / 2, len(sound) - 1} {
			if err := scan(t, sound[:size], 1<<20, ignore); !errors.Is(err, ErrCorrupt) {
				t.Errorf("%s cut to %d bytes: %v", name, size, err)
			}
		}
		refused := 0
		for range 100 {
			damaged := bytes.Clone(sound)
			damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
			if scan(t, damaged, 1<<20, ignore) != nil {
				refused++
			}
		}
		if refused < 10 {
			t.Errorf("%s: only %d damaged files were refused", name, refused)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/default.parquet")))
	f.Add(must(os.ReadFile("testdata/encodings.parquet")))
	f.Fuzz(func(t *testing.T, content []byte) { _ = scan(t, content, 1<<16, func(arrow.RecordBatch) {}) })
}

func TestRecordsStaySmallWhenRowsGrow(t *testing.T) {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for i := range 20_000 {
		b.Append(strings.Repeat("x", i/19_900*50_000))
	}
	const batchBytes = 1 << 18
	err := scan(t, write(t, recordOf(b.NewArray())), batchBytes, func(record arrow.RecordBatch) {
		if size := record.Column(0).Data().SizeInBytes(); size > 3*batchBytes {
			t.Errorf("a record of %d rows has %d bytes", record.NumRows(), size)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

// The file is DuckDB's, from internal/testkit/readers/sample.py.
func TestReadsDeltasOfMoreThan32Bits(t *testing.T) {
	want := parse(arrow.PrimitiveTypes.Uint32, `[4294967295, 0, 2147483648, 1, 4294967294]`)
	wantValues(t, must(os.ReadFile("testdata/unsigned.parquet")), 1<<20, recordOf(want))
}

func TestAPageLargerThanItsChunkGetsNoMemory(t *testing.T) {
	content := write(t, recordOf(parse(arrow.PrimitiveTypes.Int64, `[1, 2, 3]`)))
	copy(content[len(magic):], marshal(&format.PageHeader{UncompressedPageSize: math.MaxInt32, CompressedPageSize: 1}))
	if err := scan(t, content, 1<<20, nil); err == nil || !strings.Contains(err.Error(), "impossible size") {
		t.Errorf("got %v", err)
	}
}
