//go:build cgo

package arrowc

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

// A hastyAllocator gives memory straight back to the driver, which on the test driver makes a later read of it fault.
type hastyAllocator struct{ rig.Rig }

func (a hastyAllocator) Allocate(size int, _ cuda.Stream) (cuda.DevicePtr, error) {
	return a.Device.Alloc(size)
}

func (a hastyAllocator) Free(address cuda.DevicePtr, _ int, _ cuda.Stream) {
	a.Check(a.Device.Do(func() error { return a.Device.Free(address) }))
}

// A producer makes device batches whose one column is 1, 2, 3 and 4.
type producer struct {
	rig.Rig
	engine *cleave.Engine
}

func (p producer) upload(ctx context.Context, values ...any) *batch.Batch {
	rows := make([][]any, len(values))
	for i, value := range values {
		rows[i] = []any{value}
	}
	return must(p.engine.Upload(ctx, vectors.Record(p, []string{"uint32"}, rows...)))
}

func (p producer) part(ctx context.Context) *batch.Batch {
	b := p.upload(ctx, "1", "2", "3", "4")
	defer b.Release()
	parts := must(must(p.engine.New(scheme.RoundRobin{Partitions: 1}, b.Schema)).PartitionBatch(ctx, b))
	defer parts.Release()
	return parts.Slice(0)
}

var origins = map[string]func(p producer) *batch.Batch{
	"a part": func(p producer) *batch.Batch { return p.part(p.Context()) },
	"a packed body": func(p producer) *batch.Batch {
		b := p.part(p.Context())
		defer b.Release()
		packed := must(p.engine.Pack(p.Context(), b))
		defer packed.Release()
		return must(p.engine.Unpack(p.Context(), packed))
	},
	"the caller's allocator": func(p producer) *batch.Batch {
		return p.part(cleave.OnStream(p.Context(), p.Stream, hastyAllocator{p.Rig}))
	},
	"another library's memory": func(p producer) *batch.Batch {
		b := p.part(p.Context())
		memory, values := must(p.Device.Alloc(16)), &b.Columns[0].Values
		p.Check(p.Device.Copy(p.Stream, memory, cuda.DevicePtr(batch.Address(*values)), 16))
		p.Check(p.Device.SynchronizeStream(p.Stream))
		(*values).Release()
		*values = gpu.Wrap(memory, 16, func() { p.Check(p.Device.Do(func() error { return p.Device.Free(memory) })) })
		return b
	},
}

// sequels release an array, and have its memory reused or freed.
var sequels = map[string]func(p producer, release func()){
	"more calls": func(p producer, release func()) {
		release()
		for range 50 { // enough to take every block of that size
			defer p.upload(p.Context(), "9", "9", "9", "9").Release()
		}
	},
	"trimming":       func(p producer, release func()) { release(); p.Check(p.engine.Trim()) },
	"idling":         func(_ producer, release func()) { release(); time.Sleep(time.Minute) },
	"closing":        func(p producer, release func()) { release(); p.Check(p.engine.Close()) },
	"closing before": func(p producer, release func()) { p.Check(p.engine.Close()); release() },
}

// The test driver runs the read only when something waits for it.
func TestAConsumerMayReleaseWithItsReadStillQueued(t *testing.T) {
	device := simctl.OpenDevice(t)
	for after, sequel := range sequels {
		t.Run(after, func(t *testing.T) {
			for of, origin := range origins {
				t.Run(of, func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						onDevice(t, device, func(r rig.Rig, engine *cleave.Engine) {
							p := producer{r, engine}
							b, out := origin(p), new(DeviceArray)
							r.Check(ExportDevice(t.Context(), b, out))
							b.Release()

							consumer, read := r.NewStream(), r.Pin(16)
							r.Check(r.Device.Follow(consumer, driver.Event(*out.SyncEvent)))
							r.Check(r.Device.CopyToHost(consumer, read, cuda.DevicePtr(buffers(child(&out.Array, 0))[1])))
							sequel(p, out.Array.Release)
							r.Check(r.Device.SynchronizeStream(consumer))
							if got := rig.Words(read); !slices.Equal(got, []uint32{1, 2, 3, 4}) {
								t.Errorf("the consumer read %v", got)
							}
						})
					})
				})
			}
		})
	}
}
