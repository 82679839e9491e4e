package conformance

import (
	"context"
	"flag"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/scheme"
)

var scratchScale = flag.Int("scratch.scale", 1, "multiplies the size of the shapes whose scratch is measured")

// A meter returns the most memory that a call has held at once.
type meter func(call func(context.Context)) (peak int)

// onHeap counts all that is allocated, as if the collector never ran.
func onHeap(call func(context.Context)) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	call(context.Background())
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func onDevice(device driver.Device) meter {
	return func(call func(context.Context)) int {
		counter := &peakCounter{device: device}
		call(cleave.OnStream(context.Background(), 0, counter))
		return counter.peak
	}
}

type peakCounter struct {
	device     driver.Device
	live, peak int
}

func (c *peakCounter) Allocate(size int, _ cuda.Stream) (cuda.DevicePtr, error) {
	c.live += size
	c.peak = max(c.peak, c.live)
	return c.device.Alloc(size)
}

func (c *peakCounter) Free(address cuda.DevicePtr, size int, _ cuda.Stream) {
	c.live -= size
	if err := c.device.Do(func() error { return c.device.Free(address) }); err != nil {
		panic(err)
	}
}

// A gauge holds the calls on one batch to the bound of docs/library.md.
type gauge struct {
	*testing.T
	meter    meter
	constant int

	input   *batch.Batch
	times   int // its size
	figures []string
}

// scratchPerRow is for the ids, the row numbers before and after the move, and the bytes as which bitmaps move.
const scratchPerRow = 16

type releaser interface{ Release() }

// measure returns the result of a call, which lasts until the test ends.
func (g *gauge) measure(name string, call func(context.Context) (releaser, error)) (result releaser) {
	g.Helper()
	scratch, input, output := g.meter(func(ctx context.Context) { result = must(call(ctx))(g) }), reshape.Size(g.input.Columns...), 0
	switch result := result.(type) {
	case *batch.Parts:
		output = sizeBeyond(result.Batch, g.input)
	case *batch.PackedParts:
		output = result.Bodies.Len()
	case *batch.Batch:
		output = reshape.Size(result.Columns...)
	}
	if result != nil {
		g.Cleanup(result.Release)
	}
	scratch -= output
	if most := g.times*max(input, output) + scratchPerRow*g.input.Rows + g.constant; scratch > most {
		g.Errorf("%s takes %d bytes of scratch for %d of input; the most is %d", name, scratch, input, most)
	}
	g.figures = append(g.figures, fmt.Sprintf("%s %.2f", name, float64(scratch)/float64(input)))
	return result
}

func (g *gauge) everyCall(e *cleave.Engine, b *batch.Batch) {
	const partitions = 4
	g.input, g.times = b, 2
	p, err := e.New(hashInto(partitions), b.Schema)
	if err != nil { // the first column cannot be a key
		p = must(e.New(scheme.RoundRobin{Partitions: partitions}, b.Schema))(g)
	}
	type ctx = context.Context
	parts := g.measure("Partition", func(c ctx) (releaser, error) { return p.PartitionBatch(c, b) }).(*batch.Parts)
	packed := g.measure("PackParts", func(c ctx) (releaser, error) { return e.PackParts(c, parts) }).(*batch.PackedParts)
	pieces, sliced := sequence(partitions, packed.Packed), sequence(partitions, parts.Slice)
	for i := range partitions {
		defer pieces[i].Release()
		defer sliced[i].Release()
	}
	g.measure("Concat", func(c ctx) (releaser, error) { return e.Concat(c, sliced...) })
	g.measure("UnpackAll", func(c ctx) (releaser, error) { return e.UnpackAll(c, pieces...) })
	if b.Device == nil {
		g.measure("WriteIPC", func(c ctx) (releaser, error) { return nil, e.WriteIPC(c, io.Discard, b) })
	}
	if slices.ContainsFunc(b.Columns, isRebuilt) {
		g.times = 5 // the moved batch, and the scratch of both steps
	}
	g.measure("PartitionPacked", func(c ctx) (releaser, error) { return p.PartitionPacked(c, b) })
	g.Logf("%d KiB; scratch over input: %s", reshape.Size(b.Columns...)>>10, strings.Join(g.figures, ", "))
}

// isRebuilt reports whether packing a column takes more than copying stretches of it.
func isRebuilt(c batch.Column) bool {
	rebuilt := []layout.Shape{layout.Viewed, layout.Indexed, layout.Runs, layout.ListView, layout.DenseUnion}
	return slices.Contains(rebuilt, c.Shape) ||
		slices.ContainsFunc(c.Children, func(child batch.Child) bool { return isRebuilt(child.Column) })
}

// sizeBeyond returns the bytes of the buffers that a result does not share with its input.
func sizeBeyond(result, input *batch.Batch) (size int) {
	shared := map[batch.Buffer]bool{}
	for k := range input.Columns {
		input.Columns[k].EachBuffer(func(slot *batch.Buffer) { shared[*slot] = true })
		result.Columns[k].EachBuffer(func(slot *batch.Buffer) {
			if !shared[*slot] {
				size += (*slot).Len()
			}
		})
	}
	return size
}

func eachShape(t *testing.T, size int, test func(t *testing.T, record arrow.RecordBatch)) {
	for i, s := range shapes {
		t.Run(s.name, func(t *testing.T) { test(t, s.draw(arrowgen.New(uint64(i)), size)) })
	}
}

func TestScratchOnTheHost(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector and sanitizers allocate too")
	}
	eachShape(t, *scratchScale<<18, func(t *testing.T, record arrow.RecordBatch) {
		e := must(cleave.Open(cleave.Options{Backend: cleave.CPU, Threads: 2}))(t)
		g := gauge{T: t, meter: onHeap, constant: 128<<10 + 2<<10*len(record.Columns())}
		g.everyCall(e, must(batch.FromRecord(record))(t))
	})
}

func TestScratchOnTheDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("too many launches")
	}
	e, device := openCounted(t), simctl.OpenSimulated(t)
	eachShape(t, *scratchScale<<14, func(t *testing.T, record arrow.RecordBatch) {
		b := must(e.Upload(t.Context(), record))(t)
		defer b.Release()
		g := gauge{T: t, meter: onDevice(device), constant: 12<<10 + 2<<10*len(b.Columns)}
		g.everyCall(e, b)
	})
}

func TestShapesKeepTheirRows(t *testing.T) {
	const partitions = 3
	forEachMachine(t, func(s *subject) {
		for i, shape := range shapes {
			if i%5 != 0 && testing.Short() {
				continue
			}
			g := arrowgen.New(uint64(i))
			record := shape.draw(g, scaled(1<<10))
			ids := sequence(int(record.NumRows()), func(int) uint32 { return g.Uint32N(partitions) })
			parts := must(s.tryMove(record, ids, partitions))(s)
			moved := must(parts.Batch.Record())(s)
			s.check(reference.CheckMove(record, ids, moved, parts.Offsets))

			// Packed in parts and joined again, they are the same rows.
			b := must(s.batchOf(moved))(s)
			packed := must(s.engine.PackParts(s.Context(), &batch.Parts{Batch: b, Offsets: parts.Offsets}))(s)
			pieces := sequence(partitions, packed.Packed)
			joined := must(s.engine.UnpackAll(s.Context(), pieces...))(s)
			got := must(s.engine.Download(s.Context(), joined))(s)
			s.check(sameRows(moved, got))
			for _, held := range []releaser{parts, moved, b, packed, pieces[0], pieces[1], pieces[2], joined, got} {
				held.Release()
			}
		}
	})
}
