package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/workload"
)

// Batches of these sizes are several times as large as any GPU's cache, and dwarf the cost of a launch.
const (
	narrowRows   = 1 << 24
	textRows     = 1 << 23
	lineitemRows = 1 << 21
)

func (b *bench) tile() {
	b.row("tile", "workload", "partitions", "rows", "ms", "over copy", "packed, over copy", "UnpackAll, over copy")
	for _, l := range []load{
		b.newLoad(workload.Narrow, narrowRows, 16),
		b.newLoad(workload.Narrow, narrowRows, partitions),
		b.newLoad(workload.Narrow, narrowRows, launch.MaxRadix),
		b.newLoad(workload.Narrow, narrowRows, 65_536),
		b.newLoad(workload.Text, textRows, partitions),
		b.newLoad(workload.Lineitem, lineitemRows, partitions),
	} {
		t := b.resident(l)
		b.row(tileShape, l.name, l.onGPU.Plan().Partitions, l.host.Rows,
			1e3*t.partition, t.partition/t.plainCopy, t.packed/t.plainCopy, t.unpackAll/t.plainCopy)
	}
}

// notInstalled is the exit status of a baseline that cannot run on this machine.
const notInstalled = 77

// baselines times other ways to partition the same batches. Each command is given the partition count and a folder
// with these files, checks its own result against them, and prints its median time in seconds.
//
//	ids                    the partition of each row, as a uint32. Column 0 is the int64 key
//	N.values, N.offsets    the buffers of column N, which has no nulls. Only strings have offsets, of 32 bits
//	N.values.want, ...     the same, partitioned
func (b *bench) baselines(commands []string) {
	b.row("workload", "rows", "method", "ms", "over copy", "over cleave")
	for _, l := range []load{
		b.newLoad(workload.Narrow, narrowRows, partitions),
		b.newLoad(workload.Lineitem, lineitemRows, partitions),
	} {
		t := b.resident(l)
		row := func(method string, time float64) {
			b.row(l.name, l.host.Rows, method, 1e3*time, time/t.plainCopy, time/t.partition)
		}
		row("copy", t.plainCopy)
		row("cleave", t.partition)
		row("cleave, packed", t.packed)

		folder := must(os.MkdirTemp("", "gpubench"))
		err := l.write(folder)
		for _, command := range commands {
			time, failure := runBaseline(command, folder)
			if exit, ok := errors.AsType[*exec.ExitError](failure); ok && exit.ExitCode() == notInstalled {
				b.row(l.name, l.host.Rows, filepath.Base(command), "not run", "", "")
			} else if err = errors.Join(err, failure); failure == nil {
				row(filepath.Base(command), time)
			}
		}
		if err = errors.Join(err, os.RemoveAll(folder)); err != nil {
			log.Fatal(errors.Join(err, b.table.Flush()))
		}
	}
}

func runBaseline(command, folder string) (seconds float64, err error) {
	cmd := exec.Command(command, strconv.Itoa(partitions), folder)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("%s: %w", command, err)
	}
	return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
}

func (l load) write(folder string) (err error) {
	write := func(name string, buffer batch.Buffer) {
		if buffer != nil {
			err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), batch.Bytes(buffer), 0o600))
		}
	}
	ids, want := must(l.onCPU.RouteBatch(ctx, l.host)), must(l.onCPU.PartitionBatch(ctx, l.host))
	defer ids.Release()
	defer want.Release()
	write("ids", ids.Buffer)
	for suffix, b := range map[string]*batch.Batch{"": l.host, ".want": want.Batch} {
		for i, column := range b.Columns {
			write(fmt.Sprint(i, ".values", suffix), column.Values)
			write(fmt.Sprint(i, ".offsets", suffix), column.Offsets)
		}
	}
	return err
}
