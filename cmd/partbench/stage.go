package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// stageBudget is the default of [shuffle.Options.Budget].
const stageBudget = 256 << 20

// measureStage takes the batches through the shuffle stage, and times that beside the bare call.
func (t *trial) measureStage(ctx context.Context, batches []*batch.Batch, r *result) error {
	stage, err := shuffle.New(t.rule, t.records[0].Schema(), shuffle.Options{Engine: t.engine})
	if err != nil {
		return err
	}
	defer stage.Close()
	if err := t.verifyStage(ctx, stage, batches); err != nil {
		return fmt.Errorf("the result is wrong: %w", err)
	}
	pass := func() error {
		stats, err := stage.Run(ctx, streamOf(batches), discard)
		if err == nil && stats.Rows != int64(r.Rows) {
			return fmt.Errorf("the result is wrong: of %d rows, %d arrived", r.Rows, stats.Rows)
		}
		r.Pieces, r.Balance = stats.Pieces, stats.Skew
		return err
	}
	r.Stage, r.Budget = true, stageBudget
	if err := pass(); err != nil { // this warms the pools
		return err
	}
	seconds, err := t.medians(ctx, batches, pass, func() error { return t.pass(ctx, batches, nil) })
	r.CopySeconds, r.Seconds, r.BareSeconds = seconds[0], seconds[1], seconds[2]
	return err
}

func discard(context.Context, shuffle.Piece) error { return nil }

func streamOf(batches []*batch.Batch) shuffle.Stream {
	return shuffle.Stream{Batches: func(yield func(*batch.Batch, error) bool) {
		for _, b := range batches {
			if !yield(b, nil) {
				return
			}
		}
	}}
}

// checkedValues is how much of a standard workload is checked, since the reference is slow. All of a user's input is.
const checkedValues = 1 << 20

// verifyStage sends every piece of the checked rows as a socket would get it, and receives it again. Each partition
// must get exactly the rows that single-key routing gives it, in order and bit for bit.
func (t *trial) verifyStage(ctx context.Context, stage *shuffle.Stage, batches []*batch.Batch) error {
	left := checkedValues / len(batches[0].Columns)
	if t.work.distinctRecords > 0 {
		batches, left = batches[:t.work.distinctRecords], math.MaxInt
	}
	var checked []*batch.Batch
	var records []arrow.RecordBatch
	for i := 0; i < len(batches) && left > 0; i++ {
		rows := min(batches[i].Rows, left)
		checked = append(checked, batches[i].Slice(0, rows))
		defer checked[i].Release()
		records = append(records, t.records[i].NewSlice(0, int64(rows)))
		defer records[i].Release()
		left -= rows
	}
	check, err := newPieceCheck(stage.Plan(), records)
	if err != nil {
		return err
	}
	var wire bytes.Buffer
	receiver := bufio.NewReader(&wire)
	_, err = stage.Run(ctx, streamOf(checked), func(ctx context.Context, p shuffle.Piece) error {
		if _, err := p.WriteTo(&wire); err != nil {
			return err
		}
		record, err := receive(ctx, receiver)
		if err != nil {
			return err
		}
		return check.take(p.Label, record)
	})
	if err == nil && check.missing > 0 {
		return fmt.Errorf("%d rows never arrived", check.missing)
	}
	return err
}

// receive returns the next piece, in garbage-collected memory.
func receive(ctx context.Context, r *bufio.Reader) (arrow.RecordBatch, error) {
	packed, err := batch.ReadPacked(r, memory.DefaultAllocator, math.MaxInt)
	if err != nil {
		return nil, err
	}
	b, err := cleave.Default().Unpack(ctx, packed)
	if err != nil {
		return nil, err
	}
	return b.Record()
}

// A pieceCheck knows the rows that each partition is still owed.
type pieceCheck struct {
	records []arrow.RecordBatch
	owed    map[scheme.Label][]origin
	missing int
}

type origin struct{ record, row int32 }

func newPieceCheck(plan *scheme.Plan, records []arrow.RecordBatch) (*pieceCheck, error) {
	c := &pieceCheck{records: records, owed: map[scheme.Label][]origin{}}
	for i, record := range records {
		for row := range int(record.NumRows()) {
			label, err := reference.Label(plan, uint64(c.missing), record, row)
			if err != nil {
				return nil, fmt.Errorf("row %d: %w", c.missing, err)
			}
			c.owed[label] = append(c.owed[label], origin{int32(i), int32(row)})
			c.missing++
		}
	}
	return c, nil
}

func (c *pieceCheck) take(label scheme.Label, piece arrow.RecordBatch) error {
	owed, rows := c.owed[label], int(piece.NumRows())
	if rows > len(owed) {
		return fmt.Errorf("partition %v gets %d rows, but is owed %d", label, rows, len(owed))
	}
	var got, want []byte
	for k, column := range piece.Columns() {
		for row, from := range owed[:rows] {
			want = reference.AppendValue(want[:0], c.records[from.record].Column(k).Data(), int(from.row))
			got = reference.AppendValue(got[:0], column.Data(), row)
			if !bytes.Equal(got, want) {
				return fmt.Errorf("column %q of partition %v has %q in place of %q", piece.ColumnName(k), label, got, want)
			}
		}
	}
	c.owed[label] = owed[rows:]
	c.missing -= rows
	return nil
}
