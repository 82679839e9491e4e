package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"

	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/internal/splitjob"
	"github.com/cleave-go/cleave/scheme"
)

type splitCommand struct {
	inputs
	Out         string         `required:"" short:"o" placeholder:"DIR" help:"The folder to write. It must be new or empty."`
	Overwrite   bool           `help:"Replace an earlier split in that folder, once the new one is complete."`
	Format      dataset.Format `enum:",parquet,arrow" default:"" placeholder:"FORMAT" help:"parquet or arrow (default: that of the input)."`
	Compression string         `enum:",snappy,zstd,gzip,brotli,lz4,none" default:"" placeholder:"CODEC" help:"Parquet: snappy (default), zstd, gzip, brotli, lz4 or none. Arrow: none (default), lz4 or zstd."`
	Columns     []string       `placeholder:"COL" help:"Keep only these columns, in this order, and read no others but the keys."`
	MaxFileSize byteCount      `placeholder:"SIZE" help:"Start another file for a partition rather than pass this size, such as 128MiB."`
	Layout      dataset.Layout `enum:",folders,flat" default:"" placeholder:"LAYOUT" help:"folders, named for each term's value (the default with --by), or flat."`
	MaxFolders  *int           `placeholder:"N" help:"Refuse to write more folders than this (default: 100000)."`
	Memory      memorySize     `default:"1GiB" placeholder:"SIZE" help:"The most memory to use; the rest waits on disk (default: ${default})."`
	JSON        bool           `help:"Print the summary as JSON."`
	cli.SchemeFlags
	cli.EngineFlags
}

func (*splitCommand) Help() string {
	return `The folder appears whole or not at all. Examples:

	cleave split events/ --hash user_id -n 64 --out by-user
	cleave split events/ --by 'day(created), bucket(16, user_id), country' --out lake
	cleave split orders.parquet --hash id -n 200 --like spark --out buckets
	cleave split clicks/ --scheme by-user/_cleave.json --out clicks-by-user
	producer | cleave split - --range time -n 16 --format parquet --out ranges`
}

// A byteCount is a flag such as 256MiB or 2GB.
type byteCount int

func (b *byteCount) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || n == 0 || n > math.MaxInt {
		return fmt.Errorf("%q is not a size, such as 512MiB or 4GB", text)
	}
	*b = byteCount(n)
	return nil
}

// A memorySize is a byteCount that is enough for a split.
type memorySize byteCount

func (m *memorySize) UnmarshalText(text []byte) error {
	if err := (*byteCount)(m).UnmarshalText(text); err != nil || dataset.Memory(*m) < dataset.MinMemory {
		return fmt.Errorf("%q is not a size of at least %dMiB, such as 512MiB or 4GB", text, dataset.MinMemory>>20)
	}
	return nil
}

// maxFolders returns 0 for the default.
func (c *splitCommand) maxFolders() (int, error) {
	isFlat := c.Layout != dataset.Folders && (c.Hash != nil || c.Range != nil || c.RoundRobin)
	switch {
	case c.MaxFolders == nil:
		return 0, nil
	case *c.MaxFolders < 1:
		return 0, fmt.Errorf("--max-folders is %d; it must be at least 1", *c.MaxFolders)
	case isFlat:
		return 0, errors.New("this split has no folders; leave out --max-folders")
	default:
		return *c.MaxFolders, nil
	}
}

func (c *splitCommand) Run(ctx context.Context) error {
	if c.Out == "-" {
		return errors.New("a split is a folder, and cannot go to standard output; name one, or use cleave route")
	}
	maxFolders, err := c.maxFolders()
	if err != nil {
		return err
	}
	if c.Columns != nil && len(c.Columns) == 0 {
		return errors.New("--columns names no column; leave it out to keep them all")
	}
	if c.Layout == "" && c.By != nil { // even with a term that is not Iceberg's
		c.Layout = dataset.Folders
	}
	result, err := splitjob.Job{
		Paths: c.Paths, Out: c.Out, Threads: c.Threads, Open: c.Open, Splitting: showSplitting,
		SplitOptions: dataset.SplitOptions{
			Format: c.Format, Compression: c.Compression, Memory: dataset.Memory(c.Memory), Overwrite: c.Overwrite,
			MaxFileSize: int64(c.MaxFileSize), Layout: c.Layout, MaxFolders: maxFolders,
		},
		Choose: func(schema *arrow.Schema) []string { return cli.ColumnNames(c.Columns, schema) },
		Scheme: func(in *dataset.Input, sampleBytes int) (scheme.Scheme, error) {
			c.SampleBytes = sampleBytes
			c.Sampling = func() func() { return showSampling(cmdinput.Of(in)) }
			return c.Resolve(ctx, in)
		},
	}.Run(ctx)
	if err != nil {
		return err
	}
	for _, note := range result.Conversions {
		fmt.Fprintln(os.Stderr, "note:", cli.Printable(note))
	}
	if c.JSON {
		return printJSON(result)
	}
	(*summary)(result).print(cli.Stdout)
	return nil
}
