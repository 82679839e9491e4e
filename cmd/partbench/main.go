// Command partbench measures how fast cleave partitions, beside a plain copy of the same data.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/cli"
)

type command struct {
	Input  []string `placeholder:"FILE" sep:"none" help:"Measure on these Parquet or Arrow IPC files or folders, with the scheme that the flags describe."`
	Tables []string `name:"table" placeholder:"NAME" enum:"main,stage,cliffs,routing" default:"main,stage,cliffs,routing" help:"The parts of the standard table to run: ${enum}."`
	Rounds int      `default:"5" help:"The timed rounds of each measurement, of which the median is reported."`
	JSON   bool     `name:"json" help:"Print one JSON object for each measurement."`

	Stream    bool      `help:"Measure the shuffle stage: its peak memory into 10,000 partitions, and its rate into 256."`
	Gigabytes []float64 `name:"stream-gb" default:"2,20" help:"The sizes of the streams whose memory --stream measures."`

	Scheme cli.SchemeFlags `embed:""`
	Engine cli.EngineFlags `embed:""`
	Path   cpu.Path        `group:"Engine" enum:",avx512,avx2,go" default:"" placeholder:"avx512|avx2|go" help:"The CPU's instruction set (default: the widest)."`

	Version kong.VersionFlag `help:"Print the version."`
}

const description = `Measure how fast cleave partitions, beside a plain copy of the same data.

Examples:

	partbench
	partbench --stream
	partbench --input events.arrow --hash user_id -n 256
	partbench --input events.parquet --range day -n 64 --threads 1 --json`

func main() { cli.Main("partbench", new(command), kong.Description(description)) }

func (c *command) Run(ctx context.Context) error {
	switch {
	case c.Rounds < 1:
		return fmt.Errorf("--rounds is %d; it must be at least 1", c.Rounds)
	case c.Stream && c.Input != nil:
		return errors.New("--stream generates its own rows; leave out --input")
	case c.Input == nil && c.Scheme.Given():
		return errors.New("the scheme flags need --input; leave them out for the standard table")
	}
	b, err := newBench(c.Engine, c.Path, c.Rounds, &report{out: os.Stdout, json: c.JSON})
	if err != nil {
		return err
	}
	defer b.pool.Close()
	if c.Stream {
		return b.measureStream(ctx, c.Gigabytes)
	}
	if c.Input != nil {
		return b.measureInput(ctx, c.Input, &c.Scheme)
	}
	for _, t := range standardTables {
		if slices.Contains(c.Tables, t.name) {
			if err := b.measureTable(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}
