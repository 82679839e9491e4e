package main

import (
	"context"
	"fmt"
	"os"

	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/splitjob"
)

type verifyCommand struct {
	Dir  string `arg:"" help:"The folder of a split."`
	JSON bool   `help:"Print the result as JSON."`
	cli.EngineFlags
}

func (*verifyCommand) Help() string {
	return `It lists each file that is missing, added or altered, or that holds a row of another partition. Example:

	cleave verify by-user`
}

func (c *verifyCommand) Run(ctx context.Context) error {
	engine, err := c.Open(nil)
	if err != nil {
		return err
	}
	defer engine.Close()
	verdict, err := splitjob.Verify(ctx, c.Dir, engine, c.Threads)
	problems := verdict.Problems
	switch {
	case err != nil:
		return err
	case c.JSON:
		err = printJSON(verdict)
	case len(problems) == 0:
		fmt.Fprintf(cli.Stdout, "%s is sound: %s in %s\n",
			cli.Printable(c.Dir), counted(verdict.Rows, "row"), counted(verdict.Files, "file"))
	default:
		for _, problem := range problems {
			fmt.Fprintln(cli.Stdout, cli.Printable(problem.File+": "+problem.Cause))
		}
	}
	if verdict.OmittedKeys != nil {
		fmt.Fprintf(os.Stderr, "note: the partitions of its rows were not checked, since it was split without the keys %q\n", verdict.OmittedKeys)
	}
	if len(problems) > 0 {
		return fmt.Errorf("%s has %s, starting with %s: %s; split the input again",
			c.Dir, counted(len(problems), "problem"), problems[0].File, problems[0].Cause)
	}
	return err
}
