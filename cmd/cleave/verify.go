package main

import (
	"context"
	"fmt"

	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cli"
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
	m, problems, err := dataset.Verify(ctx, c.Dir, engine, c.Threads)
	switch {
	case err != nil:
		return err
	case c.JSON:
		problems := append([]dataset.Problem{}, problems...) // not null
		err = printJSON(map[string]any{"rows": m.Rows, "files": len(m.Files), "problems": problems})
	case len(problems) == 0:
		fmt.Fprintf(cli.Stdout, "%s is sound: %s in %s\n",
			cli.Printable(c.Dir), counted(m.Rows, "row"), counted(len(m.Files), "file"))
	default:
		for _, problem := range problems {
			fmt.Fprintln(cli.Stdout, cli.Printable(problem.File+": "+problem.Cause))
		}
	}
	if len(problems) > 0 {
		return fmt.Errorf("%s has %s, starting with %s: %s; split the input again",
			c.Dir, counted(len(problems), "problem"), problems[0].File, problems[0].Cause)
	}
	return err
}
