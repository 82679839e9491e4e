package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cleave-go/cleave/dataset"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/internal/splitjob"
	"github.com/cleave-go/cleave/scheme"
)

type verifyCommand struct {
	Dir  string   `arg:"" help:"The folder of a split."`
	JSON bool     `help:"Print the result as JSON."`
	By   []string `sep:"none" placeholder:"TERMS" help:"Also check that these terms are those that it was split by."`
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
	if c.By != nil {
		if err := c.checkTerms(); err != nil {
			return err
		}
	}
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

func (c *verifyCommand) checkTerms() error {
	wanted, err := scheme.ParseTerms(strings.Join(c.By, ", "))
	if err != nil {
		return err
	}
	m, err := dataset.ReadManifest(c.Dir)
	if err != nil {
		return err
	}
	used, err := scheme.Parse(m.Scheme)
	if err != nil {
		return err
	}
	if !slices.Equal(placingTerms(wanted), placingTerms(used)) {
		return fmt.Errorf("%s was not split by %s, but by %s", c.Dir, strings.Join(c.By, ", "), strings.Join(placingTerms(used), ", "))
	}
	return nil
}

// placingTerms returns the JSON of each term of a valid scheme, without their names and the void ones, which place no row.
func placingTerms(s scheme.Scheme) (terms []string) {
	switch s := s.(type) {
	case scheme.Named:
		return placingTerms(s.Term)
	case scheme.Composed:
		for _, term := range s {
			terms = append(terms, placingTerms(term)...)
		}
		return terms
	}
	if text, _ := json.Marshal(s); !bytes.Contains(text, []byte(`"kind":"void"`)) {
		terms = []string{string(text)}
	}
	return terms
}
