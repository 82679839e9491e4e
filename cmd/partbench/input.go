package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/cpuid/v2"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/reshape"
)

const (
	// mostBytes is how much of an input is loaded.
	mostBytes = 2 << 30
	// mostBatches bounds the copies that are made of a tiny input.
	mostBatches = 1 << 14
)

func (b *bench) measureInput(ctx context.Context, paths []string, flags *cli.SchemeFlags) error {
	in, err := dataset.Open(ctx, paths, dataset.Options{})
	if err != nil {
		return err
	}
	defer in.Close()
	rule, err := flags.Resolve(ctx, in)
	if err == nil {
		_, err = rule.Bind(in.Schema())
	}
	if err != nil {
		return err
	}
	records, distinct, err := b.load(ctx, in)
	if err != nil {
		return err
	}
	w, threads := work{name: cli.Printable(filepath.Base(paths[0]))}, cmp.Or(b.flags.Threads, runtime.GOMAXPROCS(0))
	b.report.begin("Partitioning")
	if err := b.measure(ctx, w, rule, records, threads); err != nil {
		return err
	}
	b.report.begin(stageTitle)
	w.staged, w.distinctRecords = true, distinct
	return b.measure(ctx, w, rule, records, threads)
}

// load reads the input's batches, and copies them until they are twice the size of the last-level cache.
func (b *bench) load(ctx context.Context, in *dataset.Input) (records []arrow.RecordBatch, distinct int, err error) {
	size := 0
	add := func(record arrow.RecordBatch) error {
		compact, bytes, err := compacted(ctx, record)
		records, size = append(records, compact), size+bytes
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
	const assumedCache = 32 << 20
	enough := 2 * max(cpuid.CPU.Cache.L3, assumedCache)
	for once := records; size < enough && len(records) < mostBatches && !b.simulated; {
		for _, record := range once {
			if err := add(record); err != nil {
				return nil, 0, err
			}
		}
	}
	return records, distinct, nil
}

// compacted copies a record into buffers of its own, so that the yardstick copies no byte that the rows lack.
func compacted(ctx context.Context, record arrow.RecordBatch) (compact arrow.RecordBatch, size int, err error) {
	shared, err := batch.FromRecord(record)
	if err != nil {
		return nil, 0, err
	}
	defer shared.Release()
	own, err := cleave.Default().Compact(ctx, shared)
	if err != nil {
		return nil, 0, err
	}
	compact, err = own.Record()
	return compact, reshape.Size(own.Columns...), err
}
