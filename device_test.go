package cleave_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
)

// An emptyAllocator has no memory, and notes the stream for which it was asked.
type emptyAllocator struct{ stream cuda.Stream }

func (a *emptyAllocator) Allocate(_ int, stream cuda.Stream) (cuda.DevicePtr, error) {
	a.stream = stream
	return 0, errors.New("empty")
}

func (*emptyAllocator) Free(cuda.DevicePtr, int, cuda.Stream) {}

func TestTheCallersContextStreamAndAllocator(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		context, err := r.Device.CurrentContext()
		r.Check(err)
		engine, err := cleave.Open(cleave.Options{Backend: cleave.GPU, Context: context, Device: 99})
		r.Check(err)
		defer engine.Close()
		record := workload.SmallBatches.Batch(0)
		p, err := engine.New(scheme.Hash{Keys: []string{workload.Key}, Partitions: 4}, record.Schema())
		r.Check(err)

		allocator := new(emptyAllocator)
		_, err = p.Partition(cleave.OnStream(t.Context(), r.Stream, allocator), record)
		r.Expect(err, gpu.ErrOutOfMemory)
		if allocator.stream != r.Stream {
			t.Errorf("the allocator was given stream %v, want %v", allocator.stream, r.Stream)
		}
		parts, err := p.Partition(cleave.OnStream(t.Context(), r.Stream, nil), record)
		r.Check(err)
		parts.Release()
	})
}

func TestACPUEngineHasNoGPU(t *testing.T) {
	r := rig.Rig{TB: t}
	engine, err := cleave.Open(cleave.Options{Backend: cleave.CPU})
	r.Check(err)
	_, err = engine.GPU()
	r.Expect(err, cleave.ErrNoGPU)
	r.Check(engine.Close())
	_, err = engine.GPU()
	r.Expect(err, cleave.ErrClosed)
}

// captureLog returns what the default logger gets until the test ends.
func captureLog(t *testing.T) *bytes.Buffer {
	logged, old := new(bytes.Buffer), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(logged, nil)))
	t.Cleanup(func() { slog.SetDefault(old) })
	return logged
}

// uploads reports whether an upload reaches the device.
func uploads(t *testing.T, engine *cleave.Engine) bool {
	b := must(engine.Upload(t.Context(), arrowgen.New(1).Record(5, int64s)))(t)
	defer b.Release()
	return b.Device != nil
}

func TestAFailedOpenIsToldAndTriedAgain(t *testing.T) {
	simctl.OpenSimulated(t)
	for _, c := range []struct {
		call   string
		result driver.Result
		told   bool
	}{
		{"cuDevicePrimaryCtxRetain", driver.ErrDeviceBusy, true},
		{"cuMemAllocHost_v2", driver.ErrOutOfMemory, true},
		{"cuModuleLoadDataEx", driver.ErrDriverTooOld, true},
		{"cuInit", 803, true},
		{"cuInit", driver.ErrNoDevice, false},
		{"cuInit", driver.ErrStubDriver, false},
	} {
		t.Run(c.call, func(t *testing.T) {
			simctl.CheckLeaks(t)
			logged, engine := captureLog(t), openEngine(t, cleave.Options{})
			simctl.FailCall(t, c.call, 1, c.result)
			if uploads(t, engine) || !strings.Contains(engine.Choose(nil).Reason, c.result.Error()) {
				t.Fatalf("after %v, it chose %s", c.result, engine.Choose(nil))
			}
			if told := strings.Contains(logged.String(), c.result.Error()); told != c.told {
				t.Errorf("after %v, the log has %q", c.result, logged)
			}
			if !uploads(t, engine) || engine.Choose(nil).Reason != "the data is on the host" {
				t.Errorf("once the device works, it chose %s", engine.Choose(nil))
			}
		})
	}
}

func TestUploadPausesBetweenAttemptsAndGPUDoesNot(t *testing.T) {
	simctl.OpenSimulated(t)
	synctest.Test(t, func(t *testing.T) {
		logged, engine := captureLog(t), openEngine(t, cleave.Options{})
		attempts := 0
		for range 6000 { // ten minutes
			finish := simctl.FailCall(t, "cuDevicePrimaryCtxRetain", 1, driver.ErrDeviceBusy)
			if uploads(t, engine) {
				t.Fatal("a busy device opened")
			}
			if finish() {
				attempts++
			}
			time.Sleep(100 * time.Millisecond)
		}
		// Two at once, six after 1 to 32 seconds, and eight after 64 each.
		if warnings := strings.Count(logged.String(), "level=WARN"); attempts != 16 || warnings != attempts {
			t.Errorf("%d attempts and %d warnings, want 16 of each", attempts, warnings)
		}
		if must(engine.GPU())(t); !uploads(t, engine) {
			t.Error("the upload stayed on the host, though the device is open")
		}
	})
}

func TestAWrongDeviceNumberIsTold(t *testing.T) {
	simctl.OpenDevice(t)
	logged := captureLog(t)
	if uploads(t, openEngine(t, cleave.Options{Device: 99})) || !strings.Contains(logged.String(), "device 99") {
		t.Errorf("the log has %q", logged)
	}
}

func TestAMoveThatCannotBeDoneIsRefusedBeforeItsUpload(t *testing.T) {
	r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
	engine, record := openEngine(t, cleave.Options{Backend: cleave.GPU}), workload.SmallBatches.Batch(0)
	b, err := batch.FromRecord(record)
	r.Check(err)
	defer b.Release()
	p, err := engine.New(scheme.RoundRobin{Partitions: layout.MaxPartitions + 1}, record.Schema())
	r.Check(err)

	ctx := cleave.OnStream(t.Context(), 0, new(emptyAllocator)) // so that any upload fails
	_, err = p.PartitionBatch(ctx, b)
	r.Expect(err, batch.ErrLimit)
	_, err = p.PartitionPacked(ctx, b)
	r.Expect(err, batch.ErrLimit)
	_, err = engine.MoveBatch(ctx, b, batch.NewIDs(make([]uint32, b.Rows-1), 4))
	r.Expect(err, batch.ErrIDs)
	_, err = p.RouteBatch(ctx, b) // which has no such limit
	r.Expect(err, gpu.ErrOutOfMemory)
}

func TestTrim(t *testing.T) {
	t.Setenv("CLEAVE_GPU_POOL", "keep")
	r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
	engine, before := openEngine(t, cleave.Options{}), simctl.ReadCounters()
	if r.Check(engine.Trim()); simctl.ReadCounters().Calls != before.Calls {
		t.Error("trimming opened the device")
	}
	if !uploads(t, engine) || simctl.ReadCounters().Live.DeviceBytes == before.Live.DeviceBytes {
		t.Fatal("the pool kept nothing")
	}
	r.Check(engine.Trim())
	if kept := simctl.ReadCounters().Live.DeviceBytes - before.Live.DeviceBytes; kept != 0 {
		t.Errorf("%d bytes are still allocated", kept)
	}
	r.Check(engine.Close())
	r.Check(engine.Trim())
}
