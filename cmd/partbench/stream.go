package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

const (
	narrowRowBytes   = 16
	memoryPartitions = 10_000
	ratePartitions   = 256
	// rateLaps makes a timed stream four times the budget, so that most of it is steady state.
	rateLaps = 4
)

// A streamResult is one measurement of the shuffle stage: of its memory, or of its rate beside the bare call's.
type streamResult struct {
	result
	Budget       int     `json:"budget"`
	Pieces       int64   `json:"pieces"`
	PeakResident int     `json:"peak_resident_bytes,omitzero"` // of the process so far
	BareSeconds  float64 `json:"bare_seconds,omitzero"`
}

// measureStream measures memory first, and the shorter streams first, because a process's peak never falls.
func (b *bench) measureStream(ctx context.Context, gigabytes []float64) error {
	threads := slices.Compact([]int{cmp.Or(b.flags.Threads, 1), cmp.Or(b.flags.Threads, runtime.GOMAXPROCS(0))})
	for _, size := range slices.Sorted(slices.Values(gigabytes)) {
		rows := int(size * 1e9 / narrowRowBytes)
		if !(size <= 1e6) || rows < 1 {
			return fmt.Errorf("--stream-gb is %v; it must be from one row to a million", size)
		}
		if b.simulated {
			rows = min(rows, simulatedRows)
		}
		if err := b.measureMemory(ctx, rows, threads[len(threads)-1]); err != nil {
			return err
		}
	}
	w := workload.Narrow
	if b.simulated {
		w.Batches, w.Rows = 1, simulatedRows
	}
	records := slices.Repeat(slices.Collect(w.All()), rateLaps)
	for _, n := range threads {
		if err := b.measureRate(ctx, records, n); err != nil {
			return err
		}
	}
	return nil
}

// A streamTrial has a stage, and the bare partitioner of the same scheme.
type streamTrial struct {
	stage       *shuffle.Stage
	partitioner *cleave.Partitioner
	result      streamResult
}

var narrowSchema = arrow.NewSchema([]arrow.Field{
	{Name: workload.Key, Type: arrow.PrimitiveTypes.Int64}, {Name: "value", Type: arrow.PrimitiveTypes.Int64},
}, nil)

func hashOfKey(partitions int) scheme.Hash {
	return scheme.Hash{Keys: []string{workload.Key}, Partitions: partitions}
}

// newStreamTrial returns a trial that needs no closing: a hash keeps nothing on the device.
func (b *bench) newStreamTrial(partitions, threads int) (*streamTrial, error) {
	engine, err := b.engine(threads, false)
	if err != nil {
		return nil, err
	}
	t, rule, choice := new(streamTrial), hashOfKey(partitions), engine.Choose(nil)
	t.result.result = result{
		Work: fmt.Sprint("stream, hash, ", partitions), Backend: choice.Backend, Device: choice.Name, Data: onHost,
		Threads: threads, Partitions: partitions,
	}
	t.result.Budget = shuffle.DefaultBudget
	if t.partitioner, err = engine.New(rule, narrowSchema); err == nil {
		t.stage, err = shuffle.New(rule, narrowSchema, shuffle.Options{Engine: engine, Budget: t.result.Budget})
	}
	return t, err
}

// run fails unless the sink has had as many rows as the stream has.
func (t *streamTrial) run(ctx context.Context, in shuffle.Stream, rows int, sink shuffle.Sink) error {
	sunk := 0
	stats, err := t.stage.Run(ctx, in, func(ctx context.Context, p shuffle.Piece) error {
		sunk += p.Batch.Rows
		return sink(ctx, p)
	})
	if err == nil && (sunk != rows || stats.Rows != int64(rows)) {
		return fmt.Errorf("the result is wrong: of %d rows, %d arrived and %d were counted", rows, sunk, stats.Rows)
	}
	t.result.Rows, t.result.Bytes, t.result.Pieces, t.result.Balance = rows, int(stats.Bytes), stats.Pieces, stats.Skew
	return err
}

func (b *bench) measureMemory(ctx context.Context, rows, threads int) error {
	// A bench of its own keeps what one stream left idle in the pool out of the next one's figure.
	own := *b
	own.pool, own.engines = batch.NewPool(), map[cleave.Options]*cleave.Engine{}
	b = &own
	defer debug.FreeOSMemory()
	defer b.close()

	t, err := b.newStreamTrial(memoryPartitions, threads)
	if err != nil {
		return err
	}
	check, err := newRowCheck(rows, b.pool)
	if err != nil {
		return err
	}
	start := time.Now()
	if err := t.run(ctx, shuffle.FromRecords(numberedRows(rows, b.pool)), rows, check.sink); err != nil {
		return err
	}
	if !b.simulated {
		t.result.Seconds = time.Since(start).Seconds()
	}
	if t.result.PeakResident, err = peakResident(); err != nil {
		return err
	}
	return b.report.addStream(t.result)
}

func (b *bench) measureRate(ctx context.Context, records []arrow.RecordBatch, threads int) error {
	t, err := b.newStreamTrial(ratePartitions, threads)
	if err != nil {
		return err
	}
	bare := func() error {
		for _, record := range records {
			parts, err := t.partitioner.Partition(ctx, record)
			if err != nil {
				return err
			}
			parts.Release()
		}
		return nil
	}
	in := shuffle.FromRecords(func(yield func(arrow.RecordBatch, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	})
	staged := func() error {
		rows := len(records) * int(records[0].NumRows())
		return t.run(ctx, in, rows, func(context.Context, shuffle.Piece) error { return nil })
	}
	if err := staged(); err != nil { // this also warms the pool
		return err
	}
	if !b.simulated {
		seconds, err := medians(b.rounds, bare, staged)
		if err != nil {
			return err
		}
		t.result.BareSeconds, t.result.Seconds = seconds[0], seconds[1]
	}
	return b.report.addStream(t.result)
}

// keyOf scatters row numbers evenly over all keys.
func keyOf(row uint64) uint64 { return (row ^ row>>17) * 0x9E3779B97F4A7C15 }

// numberedRows generates narrow rows whose value is their number.
func numberedRows(rows int, pool *batch.Pool) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		turn := func(first, n int) bool {
			columns, words := make([]arrow.Array, 2), [2][]uint64{}
			for k := range columns {
				buffer := batch.NewBuffer(pool, 8*n)
				defer buffer.Release()
				data := array.NewData(arrow.PrimitiveTypes.Int64, n, []*memory.Buffer{nil, buffer}, nil, 0, 0)
				defer data.Release()
				columns[k], words[k] = array.MakeFromData(data), batch.View[uint64](buffer.Bytes())
				defer columns[k].Release()
			}
			for i := range n {
				words[0][i], words[1][i] = keyOf(uint64(first+i)), uint64(first+i)
			}
			record := array.NewRecordBatch(narrowSchema, columns, int64(n))
			defer record.Release()
			return yield(record, nil)
		}
		for first := 0; first < rows; first += workload.BatchRows {
			if !turn(first, min(workload.BatchRows, rows-first)) {
				return
			}
		}
	}
}

// A rowCheck sees that each numbered row is whole, is in its key's partition, and comes after that partition's last.
// So none comes twice, and if as many arrive as were sent, each has come once.
type rowCheck struct {
	router *cleave.Partitioner
	rows   uint64
	next   [memoryPartitions]uint64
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
	words := func(c *batch.Column) []uint64 { return batch.View[uint64](batch.Bytes(c.Values))[c.Offset:] }
	keys, numbers, next := words(&p.Batch.Columns[0]), words(&p.Batch.Columns[1]), c.next[p.Label]
	for i, id := range ids.Values() {
		if row := numbers[i]; scheme.Label(id) != p.Label || keys[i] != keyOf(row) || row < next || row >= c.rows {
			return fmt.Errorf("the result is wrong: row %d is altered, repeated or out of place in partition %v", row, p.Label)
		}
		next = numbers[i] + 1
	}
	c.next[p.Label] = next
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

func (r *report) addStream(m streamResult) error {
	if m.Seconds > 0 {
		m.RowsPerSecond = float64(m.Rows) / m.Seconds
	}
	if r.json {
		return json.NewEncoder(r.out).Encode(m)
	}
	line := fmt.Sprintf("%-20s %6.2f GB, threads %d, pieces of %d KiB: ",
		m.Work, float64(m.Bytes)/1e9, m.Threads, int64(m.Bytes)/m.Pieces>>10)
	switch {
	case m.Seconds == 0:
		line += "correct; a simulated device is not timed"
	case m.BareSeconds == 0:
		line += fmt.Sprintf("every row once, in %.1f s; peak resident %d MiB under a budget of %d",
			m.Seconds, m.PeakResident>>20, m.Budget>>20)
	default:
		line += fmt.Sprintf("%.1f M rows/s, %.0f%% of the bare call's", m.RowsPerSecond/1e6, 100*m.BareSeconds/m.Seconds)
	}
	_, err := fmt.Fprintln(r.out, line)
	return err
}
