package shuffle_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// A job is a whole shuffle within one process.
type job struct {
	scheme  scheme.Scheme
	options shuffle.Options       // but for the rank and the senders
	inputs  [][]arrow.RecordBatch // of each sender
}

// narrowJob has one rank, and senders whose rows all differ and come in many pieces.
func narrowJob(t *testing.T, senders, rows int) job {
	j := job{scheme: hashInto(4), options: shuffle.Options{Engine: openEngine(t, cleave.CPU), Ranks: 1, Target: 1024}}
	for sender := range senders {
		j.inputs = append(j.inputs, inBatches(narrow(rows, func(i int) int64 { return scrambled(sender*rows + i) }), 100))
	}
	return j
}

func (j job) stage(t testing.TB, rank int) *shuffle.Stage {
	j.options.Rank, j.options.Senders = rank, len(j.inputs)
	return newStage(t, j.scheme, j.inputs[0][0].Schema(), j.options)
}

func (j job) collector(t testing.TB, rank int, options shuffle.CollectorOptions) *shuffle.Collector {
	c, err := j.stage(t, rank).NewCollector(options)
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

// send makes a new attempt of a sender, and returns the bytes for each rank.
func (j job) send(t testing.TB, sender int) [][]byte {
	buffers, writers := make([]bytes.Buffer, j.options.Ranks), make([]io.Writer, j.options.Ranks)
	for rank := range writers {
		writers[rank] = &buffers[rank]
	}
	_, err := j.stage(t, sender).Send(t.Context(), streamOf(j.inputs[sender]...), writers)
	check(t, err)
	var all [][]byte
	for _, buffer := range buffers {
		all = append(all, buffer.Bytes())
	}
	return all
}

// frames is send for rank 0, with each frame apart. The last is the end.
func (j job) frames(t testing.TB, sender int) (frames [][]byte) {
	_, err := j.stage(t, sender).SendFrames(t.Context(), streamOf(j.inputs[sender]...), func(_ context.Context, f *shuffle.Frame) error {
		if f.Owner == 0 {
			frames = append(frames, slices.Concat(f.Header, batch.Bytes(f.Body)))
		}
		return nil
	})
	check(t, err)
	return frames
}

func receive(t testing.TB, c *shuffle.Collector, frames ...[]byte) error {
	return c.Receive(t.Context(), bytes.NewReader(slices.Concat(frames...)))
}

// verify checks, by single-key routing, that the collectors yield every row once: by sender, and then in input order.
func (j job) verify(t *testing.T, collectors ...*shuffle.Collector) {
	t.Helper()
	plan := j.stage(t, 0).Plan()
	judge := newJudge(j.options.Engine, plan, nil)
	for _, records := range j.inputs {
		var first uint64
		for _, record := range records {
			for row := range int(record.NumRows()) {
				label := must(reference.Label(plan, first+uint64(row), record, row))
				judge.owed[label] = append(judge.owed[label], valuesOf(record, row))
			}
			first += uint64(record.NumRows())
		}
	}
	for _, c := range collectors {
		labels, err := c.Labels()
		check(t, err)
		for _, label := range labels {
			owed := judge.owed[label]
			if whole, err := c.Batch(t.Context(), label); !errors.Is(err, batch.ErrOverflow) {
				check(t, err)
				if whole.Rows != len(owed) {
					t.Fatalf("as one batch, partition %d has %d rows of %d", label, whole.Rows, len(owed))
				}
				if whole.Rows > 0 {
					check(t, judge.sink(t.Context(), shuffle.Piece{Label: label, Batch: whole}))
				}
				whole.Release()
				judge.owed[label] = owed
			}
			for b, err := range c.Batches(t.Context(), label) {
				check(t, err)
				if !b.Schema.Equal(j.inputs[0][0].Schema()) {
					t.Fatalf("a batch has %v", b.Schema)
				}
				check(t, judge.sink(t.Context(), shuffle.Piece{Label: label, Batch: b}))
			}
		}
	}
	for label, owed := range judge.owed {
		if len(owed) > 0 {
			t.Fatalf("partition %d lacks %d rows", label, len(owed))
		}
	}
}
