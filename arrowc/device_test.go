//go:build cgo

package arrowc

import (
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

func onDevice(t *testing.T, device driver.Device, test func(r rig.Rig, engine *cleave.Engine)) {
	rig.Run(t, device, func(r rig.Rig) {
		engine := must(cleave.Open(cleave.Options{Backend: cleave.GPU}))
		defer func() { r.Check(engine.Close()) }()
		test(r, engine)
	})
}

func TestEveryTypeThroughTheDevice(t *testing.T) {
	onDevice(t, simctl.OpenDevice(t), func(r rig.Rig, engine *cleave.Engine) {
		ctx := cleave.OnStream(t.Context(), r.Stream, nil)
		record := arrowgen.New(1).Record(70, allTypes...)
		resident := must(engine.Upload(ctx, record))
		defer resident.Release()
		for _, cut := range [][2]int{{0, 70}, {13, 40}, {70, 70}} {
			slice, want := resident.Slice(cut[0], cut[1]), record.NewSlice(int64(cut[0]), int64(cut[1]))
			var out DeviceArray
			r.Check(ExportDevice(ctx, slice, &out))
			slice.Release()
			expectExactNulls(t, &out.Array, want)
			if out.DeviceType != onCUDA || out.DeviceID != 0 || out.SyncEvent == nil {
				t.Fatalf("the export is %+v", out)
			}

			imported := must(ImportDevice(ctx, engine, record.Schema(), &out))
			got, original := imported.Columns[2].Values, resident.Columns[2].Values
			if imported.Rows > 0 && batch.Address(got) != batch.Address(original) {
				t.Error("the values were copied")
			}
			expectRows(t, must(engine.Download(ctx, imported)), want)
			imported.Release()
		}
	})
}

func TestNullsAreCountedInOneWait(t *testing.T) {
	t.Setenv("CLEAVE_GPU_POOL", "keep")
	onDevice(t, simctl.OpenSimulated(t), func(r rig.Rig, engine *cleave.Engine) {
		resident := must(engine.Upload(t.Context(), arrowgen.New(1).Record(70, allTypes...)))
		defer resident.Release()
		slice := resident.Slice(13, 40)
		defer slice.Release()
		var out DeviceArray
		before := simctl.ReadCounters().HostWaits
		r.Check(ExportDevice(t.Context(), slice, &out))
		defer out.Array.Release()
		if waits := simctl.ReadCounters().HostWaits - before; waits != 1 {
			t.Errorf("the export waited %d times", waits)
		}
	})
}

// producing returns the strings "ab", "", "cde" and "f", for which r's stream has yet to copy the offsets and the bytes.
func producing(r rig.Rig) (*arrow.Schema, *DeviceArray, *bool) {
	offsets, bytes := r.Upload([]uint32{0, 2, 2, 5, 6}), r.Upload(mem.View[uint32]([]byte("abcdef..")))
	event, released := r.NewEvent(), new(bool)
	r.Check(r.Device.Record(r.Stream, event))

	o := newOwner(func() { *released = true })
	defer o.release()
	column := copyToC(o, Array{length: 4, bufferCount: 3, buffers: copyToC(o, 0, uintptr(offsets), uintptr(bytes))})
	rows := Array{length: 4, bufferCount: 1, buffers: copyToC[uintptr](o, 0), childCount: 1, children: copyToC(o, column)}
	out := &DeviceArray{Array: rows, DeviceType: onCUDA, SyncEvent: copyToC(o, uintptr(event))}
	o.sealArray(&out.Array)
	return arrow.NewSchema([]arrow.Field{{Name: "text", Type: arrow.BinaryTypes.String}}, nil), out, released
}

func TestImportWaitsForTheEvent(t *testing.T) {
	onDevice(t, simctl.OpenDevice(t), func(r rig.Rig, engine *cleave.Engine) {
		schema, from, released := producing(r)
		b := must(ImportDevice(t.Context(), engine, schema, from))
		parts := must(must(engine.New(scheme.RoundRobin{Partitions: 2}, schema)).PartitionBatch(t.Context(), b))
		defer parts.Release()
		if *released {
			t.Error("the array was released before its batch")
		}
		if b.Release(); !*released {
			t.Error("the array was not released with its batch")
		}
		if got := must(engine.Download(t.Context(), parts.Batch)).Column(0).String(); got != `["ab" "cde" "" "f"]` {
			t.Errorf("got %s", got)
		}
	})
}

func TestTheExportedEventFollowsTheCallersStream(t *testing.T) {
	onDevice(t, simctl.OpenDevice(t), func(r rig.Rig, engine *cleave.Engine) {
		resident := must(engine.Upload(t.Context(), vectors.Record(t, []string{"uint32"}, []any{"1"})))
		values := cuda.DevicePtr(batch.Address(resident.Columns[0].Values))
		r.Check(r.Device.Memset(r.Stream, values, 7, 4))
		var out DeviceArray
		r.Check(ExportDevice(cleave.OnStream(t.Context(), r.Stream, nil), resident, &out))
		defer out.Array.Release()
		resident.Release()
		r.Check(engine.Close())

		r.Stream = r.NewStream()
		r.Check(r.Device.Follow(r.Stream, driver.Event(*out.SyncEvent)))
		if got := r.Download(cuda.DevicePtr(buffers(child(&out.Array, 0))[1]), 1)[0]; got != 0x07070707 {
			t.Errorf("after the event, the value is %#x", got)
		}
	})
}

func TestArraysOnOtherDevicesAreRefused(t *testing.T) {
	onDevice(t, simctl.OpenDevice(t), func(r rig.Rig, engine *cleave.Engine) {
		cpuOnly := must(cleave.Open(cleave.Options{Backend: cleave.CPU}))
		for _, c := range []struct {
			engine *cleave.Engine
			kind   int32
			id     int64
			want   error
		}{{engine, 10, 0, batch.ErrDevice}, {engine, onCUDA, 1, batch.ErrDevice}, {cpuOnly, onCUDA, 0, cleave.ErrNoGPU}} {
			schema, from, released := producing(r)
			from.DeviceType, from.DeviceID = c.kind, c.id
			_, err := ImportDevice(t.Context(), c.engine, schema, from)
			if expect(t, err, c.want); !*released {
				t.Error("the array was not released")
			}
		}
		r.Check(r.Device.SynchronizeStream(r.Stream))

		resident := must(engine.Upload(t.Context(), arrowgen.New(1).Record(3, arrow.PrimitiveTypes.Int8)))
		defer resident.Release()
		expect(t, Export(resident, new(Array)), batch.ErrDevice)
	})
}

func TestHostArraysNeedNoGPU(t *testing.T) {
	record, _ := pooled(t, 9, arrow.BinaryTypes.String)
	defer record.Release()
	host, engine := must(batch.FromRecord(record)), must(cleave.Open(cleave.Options{Backend: cleave.CPU}))
	defer host.Release()
	for _, kind := range []int32{onCPU, onCUDAHost} {
		var out DeviceArray
		check(ExportDevice(t.Context(), host, &out))
		if out.DeviceType != onCPU || out.DeviceID != -1 || out.SyncEvent != nil {
			t.Errorf("the export is %+v", out)
		}
		out.DeviceType = kind
		b := must(ImportDevice(t.Context(), engine, record.Schema(), &out))
		expectBatch(t, b, record)
		b.Release()
	}
}

func TestEveryDriverCallFailingInTurn(t *testing.T) {
	t.Setenv("CLEAVE_GPU_POOL", "keep") // so that releasing makes no calls
	simctl.OpenSimulated(t)
	simctl.CheckLeaks(t)
	engine := must(cleave.Open(cleave.Options{Backend: cleave.GPU}))
	defer engine.Close()
	record := arrowgen.New(1).Record(70, arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int8)
	resident := must(engine.Upload(t.Context(), record))
	defer resident.Release()
	slice := resident.Slice(1, 60)
	defer slice.Release()

	for n, failed := 1, true; failed && !t.Failed(); n++ {
		t.Run("", func(t *testing.T) {
			finish := simctl.FailCall(t, simctl.AnyCall, n, driver.ErrLaunchFailed)
			var out DeviceArray
			err := ExportDevice(t.Context(), slice, &out)
			if err == nil {
				var b *batch.Batch
				if b, err = ImportDevice(t.Context(), engine, record.Schema(), &out); err == nil {
					defer b.Release()
				}
			}
			if failed = finish(); failed != errors.Is(err, driver.ErrLaunchFailed) {
				t.Errorf("call %d failed: %t; got error %v", n, failed, err)
			}
		})
	}
}
