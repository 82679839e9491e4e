//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/mem"
)

// A child's peak starts at that of its parent, and this process holds whole tables. So a fresh copy of it, which finds
// this variable set, runs the command in its arguments and prints the peak after the output.
const peakVariable = "CLEAVE_TEST_PEAK"

func init() {
	if os.Getenv(peakVariable) == "" {
		return
	}
	command := exec.Command(os.Args[1], os.Args[2:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	_ = command.Run() // the status tells
	fmt.Print(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10)
	os.Exit(command.ProcessState.ExitCode())
}

// A drawing makes arrays of random bytes.
type drawing struct {
	*rand.Rand
	source *rand.ChaCha8
}

// about returns a number within an eighth of n.
func (d drawing) about(n int) int { return n - n/8 + d.IntN(n/4+1) }

func arrayOf(t arrow.DataType, n int, children []arrow.ArrayData, contents ...[]byte) *array.Data {
	buffers := []*memory.Buffer{nil}
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	return array.NewData(t, n, buffers, children, 0, 0)
}

func (d drawing) bytes(n int) []byte {
	b := make([]byte, n)
	_, _ = d.source.Read(b)
	return b
}

func (d drawing) fixed(t arrow.DataType, n int) *array.Data {
	return arrayOf(t, n, nil, d.bytes((n*t.(arrow.FixedWidthDataType).BitWidth()+7)/8))
}

func offsetsOf(n int, length func(i int) int) (_ []byte, total int) {
	offsets := make([]int32, n+1)
	for i := range n {
		offsets[i+1] = offsets[i] + int32(length(i))
	}
	return mem.View[byte](offsets), int(offsets[n])
}

func (d drawing) blobs(n int, length func(i int) int) *array.Data {
	offsets, total := offsetsOf(n, length)
	return arrayOf(arrow.BinaryTypes.Binary, n, nil, offsets, d.bytes(total))
}

func (d drawing) lists(n, length int, items func(n int) *array.Data) *array.Data {
	offsets, total := offsetsOf(n, func(int) int { return d.about(length) })
	child := items(total)
	return arrayOf(arrow.ListOf(child.DataType()), n, []arrow.ArrayData{child}, offsets)
}

func (d drawing) categories(n, entries int, ordered bool) *array.Data {
	indices := make([]int32, n)
	for i := range indices {
		indices[i] = d.Int32N(int32(entries))
	}
	t := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.Binary}
	t.Ordered = ordered
	data := arrayOf(t, n, nil, mem.View[byte](indices))
	data.SetDictionary(d.blobs(entries, func(int) int { return 20 }))
	return data
}

// A shape is a table that is awkward to split. Its first column is the key.
type shape struct {
	name          string
	rows, columns int
	partitions    int
	column        func(d drawing, rows, k int) *array.Data
}

var shapes = []shape{
	{"wide", 12_000, 1000, 40, func(d drawing, rows, _ int) *array.Data {
		return d.fixed(arrow.PrimitiveTypes.Int64, rows)
	}},
	{"wide strings", 300, 200, 8, func(d drawing, rows, _ int) *array.Data {
		return d.blobs(rows, func(int) int { return d.about(2000) })
	}},
	{"long values", 100, 1, 4, func(d drawing, rows, _ int) *array.Data {
		return d.blobs(rows, func(int) int { return d.about(1 << 20) })
	}},
	{"skewed values", 5000, 50, 8, func(d drawing, rows, k int) *array.Data {
		return d.blobs(rows, func(i int) int { return 20_000 >> (12 * min(max(i/100-k, k-i/100), 1)) })
	}},
	{"masks", 1000, 1, 4, func(d drawing, rows, _ int) *array.Data {
		return d.lists(rows, 50_000, func(n int) *array.Data { return d.fixed(arrow.FixedWidthTypes.Boolean, n) })
	}},
	{"lists of zeros", 400, 1, 4, func(d drawing, rows, _ int) *array.Data {
		return d.lists(rows, 50_000, func(n int) *array.Data {
			return arrayOf(arrow.PrimitiveTypes.Int64, n, nil, make([]byte, 8*n))
		})
	}},
	{"lists of words", 5000, 1, 16, func(d drawing, rows, _ int) *array.Data {
		return d.lists(rows, 1000, func(n int) *array.Data { return d.blobs(n, func(int) int { return 6 }) })
	}},
	{"dictionaries", 500_000, 2, 8, func(d drawing, rows, k int) *array.Data {
		return d.categories(rows, 100_000, k == 0)
	}},
	{"ordered dictionary", 600_000, 1, 3, func(d drawing, rows, _ int) *array.Data {
		return d.categories(rows, 500_000, true)
	}},
}

// draw writes a table of about a shape as one compressed record batch, and returns its rows.
func (s shape) draw(path string, seed byte) int {
	source := rand.NewChaCha8([32]byte{seed})
	d := drawing{rand.New(source), source}
	rows := d.about(s.rows)
	fields := []arrow.Field{{Name: "k", Type: arrow.PrimitiveTypes.Int64}}
	arrays := []arrow.Array{array.MakeFromData(d.fixed(fields[0].Type, rows))}
	for k := range d.about(s.columns) {
		column := array.MakeFromData(s.column(d, rows, k))
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", k), Type: column.DataType()})
		arrays = append(arrays, column)
	}
	schema, file := arrow.NewSchema(fields, nil), must(os.Create(path))
	out := bufio.NewWriter(file)
	w := must(ipc.NewFileWriter(out, ipc.WithSchema(schema), ipc.WithLZ4()))
	check(errors.Join(w.Write(array.NewRecordBatch(schema, arrays, int64(rows))), w.Close(), out.Flush(), file.Close()))
	return rows
}

func TestASplitOfAnyShapeStaysWithinItsMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it is large")
	}
	const limit = 128 // MiB
	self := must(os.Executable())
	for seed, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			rows := s.draw("arrow", byte(seed))
			run(t, "cleave split arrow --round-robin -n 1 --format parquet --memory 8GiB --out parquet") // in large row groups
			for from, to := range map[string]string{"arrow": "parquet", "parquet": "arrow"} {
				output := run(t, "%s=1 '%s' cleave split %s --hash k -n %d --format %s --memory %dMiB --out %[3]s.out --json",
					peakVariable, self, from, s.partitions, to, limit)
				wantText(t, output, fmt.Sprintf(`"rows": %d,`, rows))
				peak := must(strconv.Atoi(output[strings.LastIndex(output, "\n")+1:]))
				if t.Logf("from %s to %s, the peak is %d MiB", from, to, peak); peak > limit {
					t.Fail()
				}
			}
		})
	}
}
