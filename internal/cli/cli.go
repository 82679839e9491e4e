// Package cli holds what the commands have in common: the flags that describe a scheme and an engine, and how they end.
package cli

import (
	"cmp"
	"context"
	"errors"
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
	"golang.org/x/term"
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
	fail := func(status int, message string) {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, Printable(strings.TrimPrefix(message, name+": ")))
		os.Exit(status)
	}
	exit := func(status int) {
		if err := Stdout.close(); err != nil {
			fail(exitFailure, err.Error())
		}
		os.Exit(status)
	}
	parser := kong.Must(grammar, append([]kong.Option{
		kong.Name(name),
		kong.Exit(exit),
		kong.PostBuild(foldWords),
		kong.Vars{"version": name + " " + version(), "systems": systemNames()},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	}, options...)...)
	if !term.IsTerminal(int(os.Stdout.Fd())) { // kong needs a terminal's own file to find its width
		parser.Stdout = Stdout
	}
	command, err := parser.Parse(os.Args[1:])
	if err != nil && Stdout.err == nil {
		fail(exitUsage, fmt.Sprintf("%v; see %s --help", err, name))
	}
	if err == nil {
		err = command.Run()
	}
	if err != nil {
		fail(describe(ctx, err))
	}
	exit(0)
}

// describe returns the status and the message for a command's error, which may have come with an interrupt by chance.
func describe(ctx context.Context, err error) (status int, message string) {
	if ctx.Err() == nil {
		return exitFailure, err.Error()
	}
	if isInterrupt(ctx, err) {
		return exitInterrupted, "interrupted"
	}
	return exitInterrupted, "interrupted; also: " + err.Error()
}

// isInterrupt reports whether an error has no cause but the end of ctx.
func isInterrupt(ctx context.Context, err error) bool {
	switch wrapper := err.(type) { //nolint:errorlint // every branch of the tree counts
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(wrapper.Unwrap(), func(err error) bool { return !isInterrupt(ctx, err) })
	case interface{ Unwrap() error }:
		return isInterrupt(ctx, wrapper.Unwrap())
	default:
		return errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))
	}
}

// Stdout is standard output. If a write to it has failed, so does the command.
var Stdout = new(output)

type output struct{ err error }

func (o *output) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	o.err = cmp.Or(o.err, err)
	return n, err
}

// close returns the first failure. Some file systems report one only now.
func (o *output) close() error { return cmp.Or(o.err, os.Stdout.Close()) }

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
