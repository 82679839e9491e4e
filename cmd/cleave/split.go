package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"

	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/internal/sample"
)

type splitCommand struct {
	inputs
	Out         string         `required:"" short:"o" placeholder:"DIR" help:"The folder to write. It must be new or empty."`
	Overwrite   bool           `help:"Replace an earlier split in that folder, once the new one is complete."`
	Format      dataset.Format `enum:",parquet,arrow" default:"" placeholder:"FORMAT" help:"parquet or arrow (default: that of the input)."`
	Compression string         `enum:",snappy,zstd,gzip,brotli,lz4,none" default:"" placeholder:"CODEC" help:"Parquet: snappy (default), zstd, gzip, brotli, lz4 or none. Arrow: none (default), lz4 or zstd."`
	Memory      byteCount      `default:"1GiB" placeholder:"SIZE" help:"The most memory to use; the rest waits on disk (default: ${default})."`
	JSON        bool           `help:"Print the summary as JSON."`
	cli.SchemeFlags
	cli.EngineFlags
}

func (*splitCommand) Help() string {
	return `The folder appears whole or not at all. Examples:

	cleave split events/ --hash user_id -n 64 --out by-user
	cleave split orders.parquet --hash id -n 200 --like spark --out buckets
	cleave split clicks/ --scheme by-user/_cleave.json --out clicks-by-user
	producer | cleave split - --range time -n 16 --format parquet --out ranges`
}

// A byteCount is a flag such as 256MiB or 2GB.
type byteCount int

func (b *byteCount) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt || dataset.Memory(n) < dataset.MinMemory {
		return fmt.Errorf("%q is not a size of at least %dMiB, such as 512MiB or 4GB", text, dataset.MinMemory>>20)
	}
	*b = byteCount(n)
	return nil
}

func (c *splitCommand) Run(ctx context.Context) error {
	if c.Out == "-" {
		return errors.New("a split is a folder, and cannot go to standard output; name one, or use cleave route")
	}
	started := time.Now()
	memory := dataset.Memory(c.Memory)
	limitMemory(memory)
	// This counts as live memory, and is never touched. Without it, the small heap of a split that ends many little files
	// would be collected after every few of them.
	ballast := make([]byte, 2<<20)
	defer runtime.KeepAlive(ballast)
	engine, err := c.Open(nil)
	if err != nil {
		return err
	}
	defer engine.Close()
	reading := memory.Options(c.Out)
	reading.Threads = c.Threads
	in, err := dataset.Open(ctx, c.Paths, reading)
	if err != nil {
		return err
	}
	defer in.Close()
	extra := cmdinput.Of(in)
	if err := extra.CheckOutput(c.Out, c.Overwrite); err != nil {
		return err
	}

	c.SampleBytes = int(min(memory/4, sample.DefaultBytes))
	c.Sampling = func() func() { return showSampling(extra) }
	s, err := c.Resolve(ctx, in)
	if err != nil {
		return err
	}
	stop := showSplitting(extra)
	manifest, err := dataset.Split(ctx, in, s, c.Out, dataset.SplitOptions{
		Engine: engine, Format: c.Format, Compression: c.Compression, Memory: memory, Overwrite: c.Overwrite,
	})
	stop()
	if err != nil {
		return err
	}
	noteConversions(extra.Report().Converted, in.Schema())
	result := summarize(c.Out, manifest, extra.Report().Plan.Partitions, engine.Choose(nil), time.Since(started))
	if c.JSON {
		return printJSON(result)
	}
	result.print(cli.Stdout)
	return nil
}

// noteConversions names each key that is placed by another type than its column has.
func noteConversions(keys []arrow.Field, stored *arrow.Schema) {
	for _, key := range keys {
		if found, _ := stored.FieldsByName(key.Name); !arrow.TypeEqual(found[0].Type, key.Type) {
			fmt.Fprintln(os.Stderr, cli.Printable(fmt.Sprintf("note: key %q is stored as %s, and placed as %s",
				key.Name, found[0].Type, key.Type)))
		}
	}
}

// limitMemory keeps the whole process within a limit. Its records are garbage collected, because a pool would keep
// idle buffers of every size that it was asked for.
func limitMemory(limit dataset.Memory) {
	const programBytes = 12 << 20            // what it takes beside the memory that Go manages
	slack := limit/16 + min(limit/16, 8<<20) // for what is allocated while garbage is being collected
	debug.SetMemoryLimit(int64(limit - slack - programBytes))
	debug.SetGCPercent(40) // buffers hold no pointers, so collecting them costs less than touching new memory
}
