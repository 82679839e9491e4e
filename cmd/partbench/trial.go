package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
)

// Where a measurement's input and results lie.
const (
	onHost   = "host"
	resident = "resident"
)

// A trial is one measurement.
type trial struct {
	*bench
	engine      *cleave.Engine
	partitioner *cleave.Partitioner
	rule        scheme.Scheme
	work        work
	threads     int
	records     []arrow.RecordBatch
}

func (t *trial) run(ctx context.Context, place string) error {
	choice := t.engine.Choose(nil)
	r := result{
		Work: t.work.name, Backend: choice.Backend, Device: choice.Name, Data: place, Threads: t.threads,
		Partitions: t.partitioner.Plan().Partitions, RouteOnly: t.work.routeOnly,
	}
	var batches []*batch.Batch
	for _, record := range t.records {
		b, err := t.batchOf(ctx, record, place)
		if err != nil {
			return err
		}
		defer b.Release()
		if t.work.routeOnly {
			b = b.Select([]int{0}) // the key comes first, and the rest is not read
			defer b.Release()
		}
		batches = append(batches, b)
		r.Rows += b.Rows
		r.Bytes += reshape.Size(b.Columns...)
	}
	measure := t.measureCall
	if t.work.throughStage {
		measure = t.measureStage
	}
	if err := measure(ctx, batches, &r); err != nil {
		return err
	}
	return t.report.add(r)
}

func (t *trial) measureCall(ctx context.Context, batches []*batch.Batch, r *result) error {
	if err := t.verify(ctx, batches[0]); err != nil {
		return fmt.Errorf("the result is wrong: %w", err)
	}
	sizes := map[scheme.Label]int{}
	if err := t.pass(ctx, batches, sizes); err != nil { // this also warms the pools
		return err
	}
	partitions := cmp.Or(r.Partitions, len(sizes)) // a sparse plan has only those that it uses
	for _, size := range sizes {
		r.Balance = max(r.Balance, float64(size)*float64(partitions)/float64(r.Rows))
	}
	seconds, err := t.medians(ctx, batches, func() error { return t.pass(ctx, batches, nil) })
	r.CopySeconds, r.Seconds = seconds[0], seconds[1]
	return err
}

func (t *trial) batchOf(ctx context.Context, record arrow.RecordBatch, place string) (*batch.Batch, error) {
	if place == resident {
		return t.engine.Upload(ctx, record)
	}
	return batch.FromRecord(record)
}

// pass takes every batch through the work and releases the result. It adds up the partitions, unless sizes is nil.
func (t *trial) pass(ctx context.Context, batches []*batch.Batch, sizes map[scheme.Label]int) error {
	first := uint64(0)
	for _, b := range batches {
		if t.work.routeOnly {
			ids, err := t.partitioner.RouteBatch(ctx, b)
			if err != nil {
				return err
			}
			ids.Release()
			continue
		}
		parts, err := t.partitioner.PartitionBatch(ctx, b, cleave.StartingAt(first))
		if err != nil {
			return err
		}
		for i := 0; sizes != nil && i < parts.Len(); i++ {
			sizes[parts.Label(i)] += parts.Rows(i)
		}
		if t.work.taken {
			err = takeAll(parts)
		}
		parts.Release()
		if err != nil {
			return err
		}
		first += uint64(b.Rows)
	}
	return nil
}

// takeAll goes through every column of every part.
func takeAll(parts *batch.Parts) error {
	missing := parts.Batch.Rows * len(parts.Batch.Columns)
	for _, part := range parts.All() {
		for _, column := range part.Columns() {
			missing -= column.Len()
		}
	}
	if missing != 0 {
		return fmt.Errorf("the result is wrong: its parts lack %d values", missing)
	}
	return nil
}

// checkedKeys is about how many rows are compared with single-key routing, which is slow.
const checkedKeys = 1 << 14

// verify compares the results for the first batch with the reference: the partitions of evenly spaced rows, and the
// place and value of every row.
func (t *trial) verify(ctx context.Context, first *batch.Batch) error {
	routed, err := t.partitioner.RouteBatch(ctx, first)
	if err != nil {
		return err
	}
	defer routed.Release()
	ids, err := t.engine.DownloadIDs(ctx, routed)
	if err != nil {
		return err
	}
	defer ids.Release()
	err = reference.CheckIDs(t.partitioner.Plan(), 0, t.records[0], ids.Values(), ids.Slots, first.Rows/checkedKeys|1)
	if err != nil || t.work.routeOnly {
		return err
	}
	parts, err := t.partitioner.PartitionBatch(ctx, first)
	if err != nil {
		return err
	}
	defer parts.Release()
	moved, err := t.engine.Download(ctx, parts.Batch)
	if err != nil {
		return err
	}
	defer moved.Release()
	return reference.CheckMove(t.records[0], ids.Values(), moved, parts.Offsets)
}

// medians returns the seconds of the yardstick, and then of each task. They take turns, so that a change in the
// machine's pace touches them alike. On a simulated device, and with an error, the seconds are 0.
func (t *trial) medians(ctx context.Context, batches []*batch.Batch, tasks ...func() error) ([]float64, error) {
	medians := make([]float64, 1+len(tasks))
	if t.simulated {
		return medians, nil
	}
	y := newYardstick(batches, t.pool, t.threads, t.work.throughStage)
	defer t.pool.Free(y.room)
	tasks = slices.Insert(tasks, 0, func() error { return y.copy(ctx) })
	times := make([][]float64, len(tasks))
	for range t.rounds {
		for i, task := range tasks {
			start := time.Now()
			if err := task(); err != nil {
				return medians, err
			}
			times[i] = append(times[i], time.Since(start).Seconds())
		}
	}
	for i := range tasks {
		slices.Sort(times[i])
		medians[i] = times[i][t.rounds/2]
	}
	return medians, nil
}
