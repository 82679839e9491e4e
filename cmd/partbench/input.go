package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/cpuid/v2"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

const (
	mostBytes    = 2 << 30  // of an input that are loaded
	mostBatches  = 1 << 14  // bounds the copies that are made of a tiny input
	assumedCache = 32 << 20 // where the processor reports a smaller one, or none
)

func (b *bench) measureInput(ctx context.Context, paths []string, flags *cli.SchemeFlags) error {
	in, err := dataset.Open(ctx, paths, dataset.Options{})
	if err != nil {
		return err
	}
	defer in.Close()
	rule, err := flags.Resolve(ctx, in)
	if err != nil {
		return err
	}
	switch plan, err := rule.Bind(in.Schema()); {
	case err != nil:
		return err
	case routing.Of(plan).Replicates():
		return errors.New("the scheme replicates rows, but results are checked by one id a row; measure its spread or its hash")
	}
	records, distinct, err := b.load(ctx, in)
	if err != nil {
		return err
	}
	w := work{name: cli.Printable(filepath.Base(paths[0])), distinctRecords: distinct}
	b.report.begin("Partitioning")
	if err := b.measure(ctx, w, rule, records, b.mostThreads()); err != nil {
		return err
	}
	b.report.begin(stageTitle)
	w.throughStage = true
	return b.measure(ctx, w, rule, records, b.mostThreads())
}

// load reads the input's batches, and repeats them until they are twice the size of the last-level cache.
func (b *bench) load(ctx context.Context, in *dataset.Input) (records []arrow.RecordBatch, distinct int, err error) {
	size := 0
	// add copies a record into buffers of its own, so that the yardstick copies no byte that the rows lack.
	add := func(record arrow.RecordBatch) error {
		borrowed, err := batch.FromRecord(record)
		if err != nil {
			return err
		}
		defer borrowed.Release()
		own, err := cleave.Default().Compact(ctx, borrowed)
		if err != nil {
			return err
		}
		record, err = own.Record()
		records = append(records, record)
		size += reshape.Size(own.Columns...)
		return err
	}
	for record, err := range in.Records(ctx) {
		if err == nil && record.NumRows() > 0 {
			err = add(record)
		}
		if err != nil {
			return nil, 0, err
		}
		if size > mostBytes {
			fmt.Fprintf(os.Stderr, "note: measuring on the first %d MiB of the input\n", size>>20)
			break
		}
	}
	if len(records) == 0 {
		return nil, 0, errors.New("the input has no rows to measure on")
	}
	distinct = len(records)
	for size < 2*max(cpuid.CPU.Cache.L3, assumedCache) && len(records) < mostBatches && !b.simulated {
		for _, record := range records[:distinct] {
			if err := add(record); err != nil {
				return nil, 0, err
			}
		}
	}
	return records, distinct, nil
}
