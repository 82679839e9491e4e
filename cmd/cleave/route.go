package main

import (
	"context"
	"fmt"
	"os"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cli"
)

type routeCommand struct {
	inputs
	Out string `required:"" short:"o" placeholder:"FILE.arrow" help:"The Arrow IPC file to write, or - for a stream on standard output."`
	cli.SchemeFlags
	cli.EngineFlags
}

func (*routeCommand) Help() string {
	return `The added column is an int64 named "partition". Examples:

	cleave route events.parquet --hash user_id -n 64 --out routed.arrow
	producer | cleave route - --scheme ranges.json --out - | consumer`
}

func (c *routeCommand) Run(ctx context.Context) error {
	for _, read := range []string{c.SchemeFile, c.Boundaries, c.Iceberg} {
		if isSameFile(read, c.Out) {
			return fmt.Errorf("%s is an input; choose another output", c.Out)
		}
	}
	pool := batch.NewPool()
	defer pool.Close()
	engine, err := c.Open(pool)
	if err != nil {
		return err
	}
	defer engine.Close()
	in, err := dataset.Open(ctx, c.Paths, dataset.Options{Allocator: pool, Threads: c.Threads})
	if err != nil {
		return err
	}
	defer in.Close()
	s, err := c.Resolve(ctx, in)
	if err != nil {
		return err
	}
	if c.Out == "-" {
		return dataset.RouteStream(ctx, in, s, os.Stdout, engine)
	}
	return dataset.Route(ctx, in, s, c.Out, engine)
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second) // which is false if either is missing
}
