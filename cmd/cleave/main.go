// Command cleave partitions Parquet and Arrow IPC files.
package main

import (
	"github.com/alecthomas/kong"

	"github.com/cleave-go/cleave/internal/cli"
)

type grammar struct {
	Split      splitCommand      `cmd:"" help:"Write the files of each partition."`
	Verify     verifyCommand     `cmd:"" help:"Check a split against its manifest, the partition of every row included."`
	Route      routeCommand      `cmd:"" help:"Write the rows in order, with their partition as one more column."`
	Scheme     schemeCommand     `cmd:"" help:"Print the scheme that the flags describe, as JSON."`
	Completion completionCommand `cmd:"" help:"Print a script that completes commands and flags in a shell."`

	Version kong.VersionFlag `help:"Print the version."`
}

const description = `Partition Parquet and Arrow IPC files, by value, by time, by hash, by range or in turn.

Examples:

	cleave split events/ --hash user_id -n 64 --out by-user
	cleave split events/ --by 'day(created), country' --out lake
	cleave verify by-user
	cleave route events.parquet --hash user_id -n 64 --out routed.arrow
	cleave scheme events/ --range day,score:desc -n 16 > ranges.json`

func main() {
	cli.Main("cleave", new(grammar), kong.Description(description))
}

// inputs are the arguments of a command that must have some.
type inputs struct {
	Paths []string `arg:"" name:"in" help:"Parquet or Arrow IPC files, folders of them, or - for standard input."`
}
