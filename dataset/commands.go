package dataset

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/dataset/internal/output"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

type handle = cmdinput.Handle

// forCommands implements [cmdinput.Input].
type forCommands struct {
	*input.Input
	report cmdinput.Report
}

func (c *forCommands) Report() *cmdinput.Report { return &c.report }

func (c *forCommands) AllocateFrom(allocator memory.Allocator) {
	c.Options.Allocator.(*stash.Budget).Allocator = allocator
}

func (c *forCommands) CheckOutput(dir string, overwrite bool) error {
	return output.CheckFolder(c.Input, dir, overwrite)
}

func (c *forCommands) CheckScheme(ctx context.Context, s scheme.Scheme) error {
	_, err := keys.Bind(ctx, c.Input, s, c.Format())
	return err
}

func (c *forCommands) Sample(ctx context.Context, options shuffle.SamplerOptions) (*shuffle.Sampler, error) {
	if _, err := sample.OrderOf(options.Keys, c.Schema); err != nil { // its message lists all the columns
		return nil, err
	}
	var names []string
	for _, key := range options.Keys {
		names = append(names, key.Column)
	}
	in := c.Select(names...)
	sampler, err := shuffle.NewSampler(in.Schema, options)
	if err != nil {
		return nil, err
	}
	return sampler, in.Preview(ctx, sampler.Add)
}
