package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/faulty"
)

// budgetOf returns one whose reader may hold so many bytes, and which counts the files that are made for it.
func budgetOf(t *testing.T, reader int, files *int) *stash.Budget {
	dir := t.TempDir()
	create := func() (*os.File, error) { *files++; return os.CreateTemp(dir, "") }
	return &stash.Budget{Allocator: memory.DefaultAllocator, Total: 1 << 40, Reader: reader, Create: create}
}

// columnsOf returns bytes that stand for the values of each column, and the size of the largest record.
func columnsOf(content io.ReaderAt, size int, allocator memory.Allocator) (columns [][]byte, largest int, _ error) {
	f, err := Open(io.NewSectionReader(content, 0, int64(size)))
	if err != nil {
		return nil, 0, err
	}
	options := ReadOptions{Choose: all, Survey: Survey{}, BatchBytes: 20_000, Threads: 2, Allocator: allocator}
	if err := options.Survey.Add(context.Background(), f); err != nil {
		return nil, 0, err
	}
	columns = make([][]byte, must(f.Schema(options.Survey)).NumFields())
	r := must(f.NewReader(options))
	defer r.Close()
	for {
		record, err := r.Next()
		if err == io.EOF { //nolint:errorlint // as callers test it
			return columns, largest, nil
		} else if err != nil {
			return nil, 0, err
		}
		size := 0
		for k, column := range record.Columns() {
			for i := range column.Len() {
				columns[k] = reference.AppendValue(columns[k], column.Data(), i)
			}
			size += int(column.Data().SizeInBytes())
		}
		largest = max(largest, size)
		record.Release()
	}
}

// With no room, every page and dictionary stays on disk and every column is parked. With a little, some do.
func TestATightBudgetChangesNoValue(t *testing.T) {
	paths := must(filepath.Glob("testdata/*.parquet"))
	if corpus := os.Getenv("CLEAVE_TEST_CORPUS"); corpus != "" {
		paths = append(paths, must(filepath.Glob(filepath.Join(corpus, "parquet", "*")))...)
	}
	files := 0
	for _, path := range paths {
		content := must(os.ReadFile(path))
		want, _, err := columnsOf(bytes.NewReader(content), len(content), memory.DefaultAllocator)
		for _, reader := range []int{0, 4000} {
			got, _, tightErr := columnsOf(bytes.NewReader(content), len(content), budgetOf(t, reader, &files))
			if err := errors.Join(err, tightErr); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("%s in %d bytes: the values differ, or %v", path, reader, err)
			}
		}
	}
	if files < 4 {
		t.Errorf("only %d readers made a stash", files)
	}
}

func TestALargePageIsInflatedInSteps(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	noise := make([]byte, 1<<20)
	_, _ = random.Read(noise)
	page := slices.Concat(noise, make([]byte, 1<<18), bytes.Repeat([]byte("abc"), 1<<15), noise[:1<<17], noise[:1<<10])
	compressed := map[format.CompressionCodec][]byte{}
	for name, codec := range codecs {
		if name != "none" && (!testing.Short() || name == "lz4") {
			compressed[codec.id] = codec.new()(nil, page)
		}
	}
	compressed[format.Snappy] = s2.EncodeSnappyBetter(nil, page) // which finds the noise again, far back
	s := stash.New(budgetOf(t, 0, new(int)).Create, new(blame.Witness))
	defer s.Close()
	for codec, src := range compressed {
		inflate := func(src []byte) (_ []byte, err error) {
			defer catchDamage(&err)
			extent := inflateTo(s, codec, io.NewSectionReader(bytes.NewReader(src), 0, int64(len(src))), int64(len(page)))
			return must(io.ReadAll(s.Open(extent))), nil
		}
		if got, err := inflate(src); err != nil || !bytes.Equal(got, page) {
			t.Errorf("%s: the bytes differ, or %v", codec, err)
		}
		if _, err := inflate(src[:len(src)/2]); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s, cut short: %v", codec, err)
		}
	}
}

// longStrings returns so many columns of 40 strings of one length.
func longStrings(columns, length int) arrow.RecordBatch {
	fields, arrays := make([]arrow.Field, columns), make([]arrow.Array, columns)
	for k := range arrays {
		b := array.NewStringBuilder(memory.DefaultAllocator)
		for i := range 40 {
			b.Append(fmt.Sprintf("%0*d", length, i*columns+k))
		}
		fields[k], arrays[k] = arrow.Field{Name: fmt.Sprint(k), Type: b.Type()}, b.NewArray()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, 40)
}

func TestTheColumnsOfARecordShareItsBytes(t *testing.T) {
	content := write(t, longStrings(10, 1000))
	if _, largest, err := columnsOf(bytes.NewReader(content), len(content), memory.DefaultAllocator); largest > 50_000 {
		t.Errorf("a record has %d bytes, and the error is %v", largest, err)
	}
	budget := budgetOf(t, 1<<20, new(int))
	budget.Total, content = 150_000, write(t, longStrings(10, 10_000))
	_, _, err := columnsOf(bytes.NewReader(content), len(content), budget)
	if !errors.Is(err, stash.ErrMemory) || !strings.Contains(err.Error(), "one row takes 98 KiB") {
		t.Errorf("got %v", err)
	}
}

func TestAFailureOfTheMachineIsNoDamage(t *testing.T) {
	content := write(t, longStrings(2, 1000))
	full := budgetOf(t, 0, new(int))
	full.Create = func() (*os.File, error) { return nil, syscall.ENOSPC }
	for _, c := range []struct {
		bad       int
		allocator memory.Allocator
		want      error
	}{
		{5, memory.DefaultAllocator, syscall.EIO},
		{len(content) / 2, memory.DefaultAllocator, syscall.EIO},
		{len(content) / 2, budgetOf(t, 0, new(int)), syscall.EIO},
		{-1, full, syscall.ENOSPC},
	} {
		_, _, err := columnsOf(faulty.Disk{ReaderAt: bytes.NewReader(content), Bad: int64(c.bad)}, len(content), c.allocator)
		if !errors.Is(err, c.want) || errors.Is(err, ErrCorrupt) {
			t.Errorf("byte %d: got %v, want %v", c.bad, err, c.want)
		}
	}
	defer func() {
		if cause, _ := recover().(error); !errors.Is(cause, syscall.ENOMEM) {
			t.Errorf("the panic is %v", cause)
		}
	}()
	_, _, err := columnsOf(bytes.NewReader(content), len(content), faulty.Allocator)
	t.Errorf("got the error %v, and no panic", err)
}
