package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/cmdinput"
)

type schemeCommand struct {
	Paths []string `arg:"" name:"in" optional:"" help:"The table to sample, or to check the scheme against."`
	cli.SchemeFlags
	cli.EngineFlags
}

func (*schemeCommand) Help() string {
	return `Give the result to --scheme. To join two tables, split one and give its folder to --scheme for the other,
which also brings their keys to one type. Examples:

	cleave scheme --hash user_id -n 256 > users.json
	cleave scheme events/ --range day,score:desc -n 16 > ranges.json`
}

func (c *schemeCommand) Run(ctx context.Context) (err error) {
	var in *dataset.Input
	if len(c.Paths) > 0 {
		if in, err = dataset.Open(ctx, c.Paths, dataset.Options{Threads: c.Threads}); err != nil {
			return err
		}
		defer in.Close()
	}
	s, err := c.Resolve(ctx, in)
	if err == nil && in != nil {
		err = cmdinput.Of(in).CheckScheme(ctx, s)
	}
	if err != nil {
		return err
	}
	return printJSON(s)
}

func printJSON(v any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
