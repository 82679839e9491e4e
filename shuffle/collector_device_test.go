package shuffle_test

import (
	"context"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/shuffle"
)

func deviceJob(t *testing.T, v venue) job {
	j := job{scheme: hashInto(3), options: shuffle.Options{Engine: openEngine(t, v.backend), Ranks: 1, Target: 2048}}
	for sender := range 3 {
		j.inputs = append(j.inputs, []arrow.RecordBatch{v.table(2500, func(i int) int64 { return scrambled(sender<<20 + i) })})
	}
	return j
}

// sendResident sends every sender's rows from the device, the last sender's first.
func (j job) sendResident(t *testing.T, send func(context.Context, *shuffle.Frame) error) {
	for sender, records := range slices.Backward(j.inputs) {
		resident := trial{options: j.options, records: records, upload: func(int) bool { return true }}
		_, err := j.stage(t, sender).SendFrames(t.Context(), resident.stream(t), send)
		check(t, err)
	}
}

func TestDeviceFramesSpillToTheHostAndOnToDisk(t *testing.T) {
	inVenues(t, deviceVenues, func(t *testing.T, v venue) {
		for name, c := range map[string]struct {
			options             shuffle.CollectorOptions
			downloaded, spilled bool
		}{
			"room on the device": {shuffle.CollectorOptions{OnDevice: true}, false, false},
			"room on the host":   {shuffle.CollectorOptions{OnDevice: true, DeviceBudget: 80 << 10}, true, false},
			"little room":        {shuffle.CollectorOptions{OnDevice: true, Budget: shuffle.MinBudget, DeviceBudget: 80 << 10}, true, true},
			"read on the host":   {shuffle.CollectorOptions{}, true, false},
		} {
			j := deviceJob(t, v)
			collector := j.collector(t, 0, c.options)
			var sent int64
			j.sendResident(t, func(ctx context.Context, f *shuffle.Frame) error {
				if f.Device != nil {
					sent += int64(f.Body.Len())
				}
				return collector.Add(ctx, f)
			})
			stats := collector.Stats()
			j.sendResident(t, collector.Add) // as a retry
			j.verify(t, collector)
			if (stats.Downloaded > 0) != c.downloaded || (stats.Spilled > 0) != c.spilled || (stats.Downloaded < sent) != c.options.OnDevice {
				t.Errorf("%s: of %d bytes on the device, %+v", name, sent, stats)
			}
			whole := must(collector.Batch(t.Context(), 0))
			if (whole.Device != nil) != c.options.OnDevice {
				t.Errorf("%s: a partition is on %v", name, whole.Device)
			}
			whole.Release()
			collector.Close()
		}
	})
}

func TestAFrameGoesToTheHostAndBack(t *testing.T) {
	inVenues(t, deviceVenues, func(t *testing.T, v venue) {
		j := deviceJob(t, v)
		engine, c := j.options.Engine, j.collector(t, 0, shuffle.CollectorOptions{OnDevice: true})
		j.sendResident(t, func(ctx context.Context, f *shuffle.Frame) error {
			if f.Device == nil { // an end
				return c.Add(ctx, f)
			}
			_, err := f.WriteTo(io.Discard)
			wantError(t, err, batch.ErrDevice)

			before := simctl.ReadCounters()
			host := must(f.Download(ctx, engine))
			defer host.Release()
			back := must(host.Upload(ctx, engine))
			defer back.Release()
			after := simctl.ReadCounters()
			if simctl.Simulated() && (after.Downloads-before.Downloads != 1 || after.Uploads-before.Uploads != 1) {
				t.Errorf("it took %d downloads and %d uploads", after.Downloads-before.Downloads, after.Uploads-before.Uploads)
			}

			damaged := slices.Clone(batch.Bytes(host.Body))
			damaged[0]++
			_, err = (&shuffle.Frame{Header: host.Header, Body: memory.NewBufferBytes(damaged)}).Upload(ctx, engine)
			wantError(t, err, shuffle.ErrFrame, "damaged")
			return c.Add(ctx, back)
		})
		j.verify(t, c)
		if stats := c.Stats(); stats.Downloaded > 0 {
			t.Errorf("the frames did not stay on the device: %+v", stats)
		}
	})
}

func TestTheWaitsOfAReadDoNotGrowWithThePieces(t *testing.T) {
	simctl.OpenSimulated(t)
	waits := func(target int) int64 {
		j := narrowJob(t, 1, 4000)
		j.options.Target = target
		stream := j.send(t, 0)[0]
		j.options.Engine = openEngine(t, cleave.GPU)
		c := j.collector(t, 0, shuffle.CollectorOptions{OnDevice: true})
		check(t, receive(t, c, stream))
		before := simctl.ReadCounters().HostWaits
		must(c.Batch(t.Context(), 0)).Release()
		return simctl.ReadCounters().HostWaits - before
	}
	if few, many := waits(8000), waits(100); many > few {
		t.Errorf("%d waits for many pieces, and %d for few", many, few)
	}
}

func TestWithoutAGPUBatchesStayOnTheHost(t *testing.T) {
	j := narrowJob(t, 2, 1000)
	c := j.collector(t, 0, shuffle.CollectorOptions{OnDevice: true})
	check(t, receive(t, c, j.send(t, 0)[0], j.send(t, 1)[0]))
	j.verify(t, c)
}
