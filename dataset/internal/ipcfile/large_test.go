package ipcfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/faulty"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// tight returns a budget under which every record batch is cut.
func tight(t *testing.T, allocator memory.Allocator, record int) *stash.Budget {
	dir := t.TempDir()
	create := func() (*os.File, error) { return os.CreateTemp(dir, "") }
	return &stash.Budget{Allocator: allocator, Total: 1 << 20, Record: record, Create: create}
}

// containers are the ways in which IPC is written and opened.
var containers = map[string]struct {
	start func(*Template, io.Writer) *Writer
	open  func(*io.SectionReader, memory.Allocator) (*Reader, error)
}{
	"file": {(*Template).NewFile, OpenFile},
	"stream": {(*Template).NewStream, func(content *io.SectionReader, a memory.Allocator) (*Reader, error) {
		return OpenStream(content, content.Size(), a)
	}},
	"pipe": {(*Template).NewStream, func(content *io.SectionReader, a memory.Allocator) (*Reader, error) {
		return OpenStream(io.MultiReader(content), 0, a)
	}},
}

func encode(start func(*Template, io.Writer) *Writer, codec string, records ...arrow.RecordBatch) []byte {
	var out bytes.Buffer
	w := start(must(NewTemplate(records[0].Schema(), codec)), &out)
	for _, record := range records {
		must(0, w.Learn(record))
	}
	for _, record := range records {
		compact := must(cleave.Default().Compact(context.Background(), must(batch.FromRecord(record))))
		must(0, w.Write(must(compact.Record())))
	}
	must(0, w.Close())
	return out.Bytes()
}

// lend shows each record to visit, and closes the reader.
func lend(r *Reader, err error, visit func(arrow.RecordBatch)) error {
	if err != nil {
		return err
	}
	defer r.Close()
	for {
		record, err := r.Next()
		if err == io.EOF { //nolint:errorlint // as callers test it
			return nil
		} else if err != nil {
			return err
		}
		visit(record)
		record.Release()
	}
}

// unwritable matches the types that arrow-go cannot write, or whose dictionaries would disagree.
var unwritable = regexp.MustCompile("example.colour|ordered=true")

func TestLargeBatchesOfEveryTypeAreCut(t *testing.T) {
	for seed, dataType := range slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes) {
		if unwritable.MatchString(dataType.String()) {
			continue
		}
		g := arrowgen.New(uint64(seed))
		name, codec := arrowgen.Pick(g, "file", "stream", "pipe"), arrowgen.Pick(g, "none", "none", "lz4", "zstd")
		types := []arrow.DataType{dataType, arrow.PrimitiveTypes.Int64}
		want := []arrow.RecordBatch{g.Record(60, types...), g.Record(0, types...), g.Record(45, types...)}
		content := sectionOf(encode(containers[name].start, codec, want...))
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		var got []byte
		var longest int64
		r, err := containers[name].open(content, tight(t, allocator, 100))
		err = lend(r, err, func(record arrow.RecordBatch) {
			got, longest = append(got, values(record)...), max(longest, record.NumRows())
		})
		if err != nil || !bytes.Equal(got, values(want...)) || longest > 25 {
			t.Errorf("%s in a %s, %s: the values differ, a record has %d rows, or %v", dataType, name, codec, longest, err)
		}
		allocator.AssertSize(t, 0)
	}
}

func stringsOf(lengths ...int) arrow.RecordBatch {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for _, length := range lengths {
		b.Append(strings.Repeat("x", length))
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "text", Type: b.Type()}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{b.NewArray()}, int64(len(lengths)))
}

func TestCutRecordsStaySmallWhenRowsGrow(t *testing.T) {
	lengths := slices.Concat(make([]int, 5000), slices.Repeat([]int{1000}, 50), []int{600 << 10})
	budget := tight(t, memory.DefaultAllocator, 4000)
	budget.Reader = 100_000 // which the compressed body fits
	rows := 0
	r, err := OpenFile(sectionOf(encode((*Template).NewFile, "zstd", stringsOf(lengths...))), budget)
	err = lend(r, err, func(record arrow.RecordBatch) {
		if rows += int(record.NumRows()); record.Column(0).Data().SizeInBytes() > 9000 {
			t.Errorf("a record of %d rows has %d bytes", record.NumRows(), record.Column(0).Data().SizeInBytes())
		}
	})
	if rows != 5050 || errors.Is(err, ErrCorrupt) || !strings.Contains(fmt.Sprint(err), "one row takes 600 KiB") {
		t.Errorf("after %d rows: %v", rows, err)
	}
}

func TestDamageToALargeBatchIsAnErrorAndNoCrash(t *testing.T) {
	record := arrowgen.New(1).Record(12, arrowgen.OtherTypes[:12]...)
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	budget := tight(t, memory.DefaultAllocator, 2000)
	for _, name := range []string{"file", "stream"} {
		sound := encode(containers[name].start, "none", record)
		for range 100 {
			damaged := bytes.Clone(sound)
			damaged[random.IntN(len(damaged))|3] ^= 0x7F
			r, err := containers[name].open(sectionOf(damaged), budget)
			if err := lend(r, err, func(arrow.RecordBatch) {}); errors.Is(err, ErrCorrupt) {
				refused++
			} else if err != nil {
				t.Errorf("got %v", err)
			}
		}
	}
	if refused < 40 {
		t.Errorf("only %d were refused", refused)
	}
}

func TestALargeBatchThatCannotBeInflatedIsNotTheEnd(t *testing.T) {
	for codec, magic := range map[string]string{"lz4": "\x04\x22\x4D\x18", "zstd": "\x28\xB5\x2F\xFD"} {
		sound := encode((*Template).NewStream, codec, stringsOf(300, 300))
		for at := range 16 {
			damaged, rows := bytes.Clone(sound), int64(0)
			damaged[bytes.LastIndex(sound, []byte(magic))+at] ^= 0x40
			r, err := OpenStream(bytes.NewReader(damaged), 0, tight(t, memory.DefaultAllocator, 100))
			err = lend(r, err, func(record arrow.RecordBatch) { rows += record.NumRows() })
			if !errors.Is(err, ErrCorrupt) && rows != 2 {
				t.Errorf("%s, byte %d: %d rows, and %v", codec, at, rows, err)
			}
		}
	}
}

func TestAFailureOfTheMachineIsNoDamage(t *testing.T) {
	ignore, none := func(arrow.RecordBatch) {}, faulty.Allocator
	for name, container := range containers {
		content := sectionOf(encode(container.start, "none", stringsOf(5000, 5000, 5000)))
		read := func(bad int64, allocator memory.Allocator) (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("panic: %w", cause.(error))
				}
			}()
			r, err := container.open(io.NewSectionReader(faulty.Disk{ReaderAt: content, Bad: bad}, 0, content.Size()), allocator)
			return lend(r, err, ignore)
		}
		for _, allocator := range []memory.Allocator{memory.DefaultAllocator, tight(t, memory.DefaultAllocator, 100)} {
			for _, bad := range []int64{200, 8000, content.Size() - 1} {
				if err := read(bad, allocator); !errors.Is(err, syscall.EIO) || errors.Is(err, ErrCorrupt) {
					t.Errorf("%s, byte %d: %v", name, bad, err)
				}
			}
		}
		for _, allocator := range []memory.Allocator{none, tight(t, none, 100)} {
			if err := read(-1, allocator); !errors.Is(err, syscall.ENOMEM) || !strings.HasPrefix(err.Error(), "panic") {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
