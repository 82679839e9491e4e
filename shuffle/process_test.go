package shuffle_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/shuffle"
)

// A remote is a sender that runs as a process of its own, and writes rank 0's frames to its standard output. Its rows
// are narrow, and their values count up through all the senders.
type remote struct{ Rank, Senders, Rows, Partitions, Target int }

const remoteVariable = "CLEAVE_TEST_SENDER"

func TestMain(m *testing.M) {
	var r remote
	if json.Unmarshal([]byte(os.Getenv(remoteVariable)), &r) != nil {
		os.Exit(m.Run())
	}
	const batchRows = 1 << 16
	source := shuffle.FromRecords(func(yield func(arrow.RecordBatch, error) bool) {
		for done := 0; done < r.Rows; done += batchRows {
			first, rows := r.Rank*r.Rows+done, min(batchRows, r.Rows-done)
			keys := ints(rows, func(i int) int64 { return scrambled(first + i) })
			if !yield(recordOf(keys, ints(rows, func(i int) int64 { return int64(first + i) })), nil) {
				return
			}
		}
	})
	must(r.stage().Send(context.Background(), source, []io.Writer{os.Stdout}))
}

func (r remote) stage() *shuffle.Stage {
	options := shuffle.Options{Rank: r.Rank, Ranks: 1, Senders: r.Senders, Target: r.Target}
	return must(shuffle.New(hashInto(r.Partitions), schemaOf(int64Type, int64Type), options))
}

// start starts one of the senders, and returns what it writes.
func (r remote) start(t testing.TB, rank int) (*os.Process, io.Reader) {
	r.Rank = rank
	process := exec.CommandContext(t.Context(), os.Args[0])
	process.Env, process.Stderr = append(os.Environ(), fmt.Sprintf("%s=%s", remoteVariable, must(json.Marshal(r)))), os.Stderr
	frames := must(process.StdoutPipe())
	check(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	return process.Process, frames
}

// verify checks that a collector has as many rows as were sent, each sound, and in order, so that none is there twice.
func (r remote) verify(t testing.TB, c *shuffle.Collector) {
	rows, plan := 0, r.stage().Plan()
	for _, label := range must(c.Labels()) {
		last := int64(-1)
		for b, err := range c.Batches(t.Context(), label) {
			check(t, err)
			record := must(b.Record())
			keys := record.Column(0).(*array.Int64).Int64Values()
			for i, value := range record.Column(1).(*array.Int64).Int64Values() {
				if value <= last || keys[i] != scrambled(int(value)) || i == 0 && must(plan.Locate(keys[i])) != label {
					t.Fatalf("partition %d has row %d, with key %d, after row %d", label, value, keys[i], last)
				}
				last = value
			}
			rows += b.Rows
			record.Release()
		}
	}
	if rows != r.Senders*r.Rows {
		t.Errorf("%d rows came, of %d", rows, r.Senders*r.Rows)
	}
}

func TestASenderIsKilledAndRestarted(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a program, which an emulator cannot")
	}
	r := remote{Senders: 2, Rows: 300_000, Partitions: 8, Target: 20_000}
	c := must(r.stage().NewCollector(shuffle.CollectorOptions{Budget: 1 << 20}))
	defer c.Close()
	_, healthy := r.start(t, 0)
	check(t, c.Receive(t.Context(), healthy))

	process, doomed := r.start(t, 1)
	kill := watchedReader{doomed, func() { _ = process.Kill() }}
	if err := c.Receive(t.Context(), io.MultiReader(io.LimitReader(doomed, 2<<20), kill)); err != nil {
		wantError(t, err, io.ErrUnexpectedEOF)
	}
	wantNoRows(t, c, shuffle.ErrIncomplete, "sender 1 has not ended")

	r.Target = 30_000 // so that its pieces are not those of the first attempt
	_, restarted := r.start(t, 1)
	check(t, c.Receive(t.Context(), restarted))
	check(t, c.Wait(t.Context()))
	r.verify(t, c)
}
