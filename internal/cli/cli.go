// Package cli holds what the commands share: the flags that describe a scheme and an engine, and the way they end.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/alecthomas/kong"
)

// Exit statuses, apart from 0.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Main parses the command line into grammar, calls the chosen command's Run method, and exits. Run may take a
// [context.Context], which an interrupt cancels. A failure is one line on standard error.
func Main(name string, grammar any, options ...kong.Option) {
	heeded := slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored) // as under nohup
	ctx, stop := signal.NotifyContext(context.Background(), append(heeded, syscall.SIGTERM)...)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	parser := kong.Must(grammar, append([]kong.Option{
		kong.Name(name),
		kong.Vars{"version": name + " " + version(), "systems": systemNames()},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	}, options...)...)
	fail := func(status int, message string) {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, Printable(strings.TrimPrefix(message, name+": ")))
		os.Exit(status)
	}
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		fail(exitUsage, fmt.Sprintf("%v; see %s --help", err, name))
	}
	switch err := command.Run(); {
	case err != nil && ctx.Err() != nil:
		fail(exitInterrupted, "interrupted")
	case err != nil:
		fail(exitFailure, err.Error())
	}
}

// Printable escapes the characters of s that would break a line or steer a terminal.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
