package gpu_test

import (
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func TestACallFollowsTheWorkOnTheCallersStream(t *testing.T) {
	f := open(t)
	host := batchOf(f.fixed(arrow.PrimitiveTypes.Uint32, 1000))
	resident := f.upload(host)
	f.check(f.device.Do(func() error {
		r := rig.Rig{TB: t, Device: f.device}
		r.Stream = r.NewStream()
		column := &resident.Columns[0]
		column.Values.Release()
		column.Values = gpu.Wrap(r.Upload(mem.View[uint32](batch.Bytes(host.Columns[0].Values))), 4000, nil)
		f.ctx = gpu.OnStream(f.ctx, r.Stream, nil)
		f.expectPartition(hashOf(host, 16, "c0"), resident, host)
		return nil
	}))
}

// A ledger is a caller's allocator that checks how it is used.
type ledger struct {
	fixture
	stream cuda.Stream
	lent   map[cuda.DevicePtr]int
	made   int64
	limit  int64
	skew   int
}

var errLimit = errors.New("over the limit")

func (l *ledger) Allocate(size int, stream cuda.Stream) (cuda.DevicePtr, error) {
	if l.made == l.limit {
		return 0, errLimit
	}
	if stream != l.stream {
		l.Errorf("allocating on stream %v, want %v", stream, l.stream)
	}
	address := must(l.device.Alloc(l.skew + size)).Add(l.skew)
	l.lent[address] = size
	l.made++
	return address, nil
}

func (l *ledger) Free(address cuda.DevicePtr, size int, stream cuda.Stream) {
	if l.lent[address] != size || stream != l.stream {
		l.Errorf("freeing %d bytes on stream %v, want %d on %v", size, stream, l.lent[address], l.stream)
	}
	delete(l.lent, address)
	l.check(l.device.Do(func() error { return l.device.Free(address.Add(-l.skew)) }))
}

func TestTheCallersAllocator(t *testing.T) {
	f := open(t)
	host := f.mixed(200)
	plan := hashOf(host, 2000, "c1")
	l := &ledger{fixture: f, lent: map[cuda.DevicePtr]int{}, limit: -1}
	f.check(f.device.Do(func() error {
		l.stream = rig.Rig{TB: t, Device: f.device}.NewStream()
		return nil
	}))
	ctx := gpu.OnStream(f.ctx, l.stream, l)

	if !simctl.Simulated() {
		f.check(f.roundTrip(ctx, plan, host, heap))
	} else {
		before := simctl.ReadCounters().DeviceAllocations
		f.check(f.roundTrip(ctx, plan, host, heap))
		if all := simctl.ReadCounters().DeviceAllocations - before; all != l.made {
			t.Errorf("the caller's allocator made %d of %d allocations", l.made, all)
		}
	}

	for limit := range l.made {
		l.made, l.limit = 0, limit
		err := f.roundTrip(ctx, plan, host, heap)
		f.expect(err, gpu.ErrOutOfMemory)
		f.expect(err, errLimit)
	}
	l.limit, l.skew = -1, 8
	f.expect(f.roundTrip(ctx, plan, host, heap), driver.ErrInvalidValue)

	// The boundaries outlive the call, so they are not the allocator's.
	l.skew = 0
	defer must(f.gpu.Hold(ctx, routing.Of(must(rangeOf(host, 5, false, "c0").Bind(host.Schema))).Tables()...))()
	if len(l.lent) > 0 {
		t.Errorf("%d allocations were not freed", len(l.lent))
	}
}
