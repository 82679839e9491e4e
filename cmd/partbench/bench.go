package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/cpuid/v2"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/internal/cli"
	"github.com/cleave-go/cleave/scheme"
)

// simulatedRows is the size of a workload on the test driver, which only checks results.
const simulatedRows = 10_000

// A bench takes measurements and reports them.
type bench struct {
	flags     cli.EngineFlags
	path      cpu.Path
	rounds    int
	report    *report
	pool      *batch.Pool
	simulated bool
}

func newBench(flags cli.EngineFlags, path cpu.Path, rounds int, r *report) (*bench, error) {
	b := &bench{flags: flags, path: path, rounds: rounds, report: r, pool: batch.NewPool()}
	engine, err := cleave.Open(b.options(cmp.Or(flags.Threads, 1), b.pool))
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	choice := engine.Choose(nil)
	b.simulated = strings.Contains(choice.Name, "simulated")
	fmt.Fprintf(os.Stderr, "%s, %d cores; %s\n", strings.TrimSpace(cpuid.CPU.BrandName), runtime.GOMAXPROCS(0), choice)
	return b, nil
}

func (b *bench) onGPU() bool { return b.flags.Backend == cleave.GPU }

func (b *bench) mostThreads() int { return cmp.Or(b.flags.Threads, runtime.GOMAXPROCS(0)) }

func (b *bench) options(threads int, allocator memory.Allocator) cleave.Options {
	return cleave.Options{Backend: b.flags.Backend, Threads: threads, Path: b.path, Allocator: allocator}
}

// measure reports one work on data that is on the host. On a GPU, it first reports it on data that is resident there.
func (b *bench) measure(ctx context.Context, w work, rule scheme.Scheme, records []arrow.RecordBatch, threads int) error {
	options := b.options(threads, b.pool)
	if w.unpooled {
		options.Allocator = nil
	}
	engine, err := cleave.Open(options)
	if err != nil {
		return err
	}
	defer engine.Close()
	p, err := engine.New(rule, records[0].Schema())
	if err != nil {
		return err
	}
	defer p.Close()
	t := trial{bench: b, engine: engine, partitioner: p, rule: rule, work: w, threads: threads, records: records}
	if b.onGPU() && !w.unpooled && !w.taken {
		if err := t.run(ctx, resident); err != nil {
			return err
		}
	}
	return t.run(ctx, onHost)
}
