package main

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/workload"
)

// hostToHost returns the time for each batch, with the given number of calls in flight.
func (b *bench) hostToHost(p *cleave.Partitioner, l load, inFlight int) float64 {
	const callsEach = 3
	return b.seconds(func() {
		var callers sync.WaitGroup
		for range inFlight {
			callers.Go(func() {
				for range callsEach {
					must(p.PartitionBatch(ctx, l.host)).Release()
				}
			})
		}
		callers.Wait()
	}) / float64(inFlight*callsEach)
}

func (b *bench) link() {
	up, down, both := b.linkRates()
	b.row("work", "calls in flight", "GB/s", "of the link both ways")
	b.row("link, up", "", up/1e9, "")
	b.row("link, down", "", down/1e9, "")
	b.row("link, each way at once", "", both/1e9, "")
	for _, w := range []workload.Workload{workload.Narrow, workload.Lineitem} {
		l := b.newLoad(w, workload.BatchRows, partitions)
		for _, inFlight := range []int{1, 3, 8} {
			rate := float64(reshape.Size(l.host.Columns...)) / b.hostToHost(l.onGPU, l, inFlight)
			b.row(l.name, inFlight, rate/1e9, rate/both)
		}
	}
}

// linkRates returns the bytes a second of plain copies of pinned memory.
func (b *bench) linkRates() (up, down, both float64) {
	size := 256 << 20
	if b.simulated {
		size = 1 << 20
	}
	check(b.card.Do(func() error {
		host, resident := must(b.card.AllocPinned(2*size)), must(b.card.Alloc(2*size))
		upward, downward := must(b.card.NewStream()), must(b.card.NewStream())
		rate := func(upBytes, downBytes int) float64 {
			return float64(size) / b.seconds(func() {
				check(b.card.CopyToDevice(upward, resident, host.Slice(0, upBytes)))
				check(b.card.CopyToHost(downward, host.Slice(size, size+downBytes), resident.Add(size)))
				check(errors.Join(b.card.SynchronizeStream(upward), b.card.SynchronizeStream(downward)))
			})
		}
		up, down, both = rate(size, 0), rate(0, size), rate(size, size)
		return errors.Join(b.card.DestroyStream(upward), b.card.DestroyStream(downward), b.card.FreePinned(host), b.card.Free(resident))
	}))
	return up, down, both
}

// crossover finds the batch size from which host data is partitioned faster on the GPU than on all the CPU's cores.
func (b *bench) crossover() {
	var findings []string
	b.row("workload", "rows", "CPU ms", "GPU ms", "GPU ms, 3 in flight")
	for _, c := range []struct {
		workload.Workload
		mostRows int
	}{{workload.Narrow, narrowRows}, {workload.Text, textRows}, {workload.Lineitem, lineitemRows}} {
		finding := ""
		for rows := c.mostRows >> 12; rows <= c.mostRows; rows *= 4 {
			l := b.newLoad(c.Workload, rows, partitions)
			onCPU, onGPU := b.hostToHost(l.onCPU, l, 1), b.hostToHost(l.onGPU, l, 1)
			b.row(l.name, l.host.Rows, 1e3*onCPU, 1e3*onGPU, 1e3*b.hostToHost(l.onGPU, l, 3))
			if onGPU >= onCPU {
				finding = ""
			} else if finding == "" {
				finding = fmt.Sprintf("the GPU from %d rows (%d bytes) on", rows, reshape.Size(l.host.Columns...))
			}
			if b.simulated {
				break
			}
		}
		if finding == "" {
			finding = "the CPU at every size"
		}
		findings = append(findings, fmt.Sprintf("%s: auto should take %s", c.Name, b.unlessSimulated(finding)))
	}
	for _, finding := range findings {
		fmt.Fprintln(b.table, finding)
	}
}
