package main

import (
	"context"
	"fmt"
	"iter"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

const (
	narrowRowBytes   = 16
	memoryPartitions = 10_000
)

// measureStream measures memory first, and the shorter streams first, because a process's peak never falls.
func (b *bench) measureStream(ctx context.Context, gigabytes []float64) error {
	for _, size := range slices.Sorted(slices.Values(gigabytes)) {
		rows := int(size * 1e9 / narrowRowBytes)
		if math.IsNaN(size) || size > 1e6 || rows < 1 {
			return fmt.Errorf("--stream-gb is %v; it must be from one row to a million", size)
		}
		if b.simulated {
			rows = min(rows, simulatedRows)
		}
		if err := b.measureMemory(ctx, rows, b.mostThreads()); err != nil {
			return err
		}
	}
	return b.measureTable(ctx, table{title: stageTitle, sections: []section{{workload.Narrow, throughStage(hash(256).onAllCores())}}})
}

var narrowSchema = arrow.NewSchema([]arrow.Field{
	{Name: workload.Key, Type: arrow.PrimitiveTypes.Int64}, {Name: "value", Type: arrow.PrimitiveTypes.Int64},
}, nil)

func hashOfKey(partitions int) scheme.Hash {
	return scheme.Hash{Keys: []string{workload.Key}, Partitions: partitions}
}

func (b *bench) measureMemory(ctx context.Context, rows, threads int) error {
	// A pool of its own keeps what one stream left idle out of the next one's figure.
	pool := batch.NewPool()
	defer debug.FreeOSMemory()
	defer pool.Close()
	engine, err := cleave.Open(b.options(threads, pool))
	if err != nil {
		return err
	}
	defer engine.Close()
	stage, err := shuffle.New(hashOfKey(memoryPartitions), narrowSchema, shuffle.Options{Engine: engine})
	if err != nil {
		return err
	}
	defer stage.Close()
	check, err := newRowCheck(rows, pool)
	if err != nil {
		return err
	}
	start := time.Now()
	stats, err := stage.Run(ctx, shuffle.FromRecords(numberedRows(rows, pool)), check.sink)
	if err != nil {
		return err
	}
	if check.arrived != rows || stats.Rows != int64(rows) {
		return fmt.Errorf("the result is wrong: of %d rows, %d arrived and %d were counted", rows, check.arrived, stats.Rows)
	}
	choice := engine.Choose(nil)
	r := result{
		Work: fmt.Sprint("stream, hash, ", memoryPartitions), Backend: choice.Backend, Device: choice.Name, Data: onHost,
		Threads: threads, Partitions: memoryPartitions, Rows: rows, Bytes: int(stats.Bytes), Balance: stats.Skew,
		Stage: true, Budget: stageBudget, Pieces: stats.Pieces,
	}
	if !b.simulated {
		r.Seconds = time.Since(start).Seconds()
	}
	if r.PeakResident, err = peakResident(); err != nil {
		return err
	}
	return b.report.add(r)
}

// keyOf scatters row numbers evenly over all keys.
func keyOf(row uint64) uint64 { return (row ^ row>>17) * 0x9E3779B97F4A7C15 }

// numberedRows generates narrow rows whose value is their number.
func numberedRows(rows int, pool *batch.Pool) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for first := 0; first < rows; first += workload.BatchRows {
			n := min(workload.BatchRows, rows-first)
			keyColumn, keys := newInt64s(pool, n)
			numberColumn, numbers := newInt64s(pool, n)
			for i := range n {
				keys[i], numbers[i] = keyOf(uint64(first+i)), uint64(first+i)
			}
			record := array.NewRecordBatch(narrowSchema, []arrow.Array{keyColumn, numberColumn}, int64(n))
			keyColumn.Release()
			numberColumn.Release()
			more := yield(record, nil)
			record.Release()
			if !more {
				return
			}
		}
	}
}

// newInt64s returns a column, and its values for the caller to fill in.
func newInt64s(pool *batch.Pool, n int) (arrow.Array, []uint64) {
	buffer := batch.NewBuffer(pool, 8*n)
	defer buffer.Release()
	data := array.NewData(arrow.PrimitiveTypes.Int64, n, []*memory.Buffer{nil, buffer}, nil, 0, 0)
	defer data.Release()
	return array.MakeFromData(data), mem.View[uint64](buffer.Bytes())
}

// A rowCheck sees that each numbered row is whole, is in its key's partition, and comes after that partition's last.
// So none comes twice, and if as many arrive as were sent, each has come once.
type rowCheck struct {
	router  *cleave.Partitioner
	rows    uint64
	arrived int
	next    [memoryPartitions]uint64
}

func newRowCheck(rows int, pool *batch.Pool) (*rowCheck, error) {
	engine, err := cleave.Open(cleave.Options{Backend: cleave.CPU, Threads: 1, Allocator: pool})
	if err != nil {
		return nil, err
	}
	router, err := engine.New(hashOfKey(memoryPartitions), narrowSchema)
	return &rowCheck{router: router, rows: uint64(rows)}, err
}

func (c *rowCheck) sink(ctx context.Context, p shuffle.Piece) error {
	ids, err := c.router.RouteBatch(ctx, p.Batch)
	if err != nil {
		return err
	}
	defer ids.Release()
	words := func(c *batch.Column) []uint64 { return mem.View[uint64](batch.Bytes(c.Values))[c.Offset:] }
	keys, numbers := words(&p.Batch.Columns[0]), words(&p.Batch.Columns[1])
	next := c.next[p.Label]
	for i, id := range ids.Values() {
		if row := numbers[i]; scheme.Label(id) != p.Label || keys[i] != keyOf(row) || row < next || row >= c.rows {
			return fmt.Errorf("the result is wrong: row %d is altered, repeated or out of place in partition %v", row, p.Label)
		}
		next = numbers[i] + 1
	}
	c.next[p.Label] = next
	c.arrived += p.Batch.Rows
	return nil
}

// peakResident returns the most memory that the process has had. Unlike getrusage, it leaves out the parent's.
func peakResident() (int, error) {
	status, err := os.ReadFile("/proc/self/status")
	kilobytes := 0
	if err == nil {
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(peak, &kilobytes)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the peak resident size: %w", err)
	}
	return kilobytes << 10, nil
}
