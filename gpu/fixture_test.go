package gpu_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/scheme"
)

const tile = launch.TileRows

var heap = memory.NewGoAllocator()

// A fixture is an open backend, the CPU to hold it to, and seeded data. The test fails if anything leaks.
type fixture struct {
	*testing.T
	*rand.Rand
	ctx    context.Context
	gpu    backend.Device
	cpu    backend.Host
	device driver.Device
}

func open(t *testing.T) fixture { return openWith(t, simctl.OpenDevice(t)) }

// openPooled is for tests that count or steer driver calls, whatever the environment says of the pool.
func openPooled(t *testing.T) fixture {
	t.Setenv("CLEAVE_GPU_POOL", "keep")
	return openWith(t, simctl.OpenSimulated(t))
}

func openWith(t *testing.T, device driver.Device) fixture {
	simctl.CheckLeaks(t)
	f := fixture{T: t, Rand: rand.New(rand.NewPCG(1, 2)), ctx: context.Background(), device: device}
	f.cpu, f.gpu = must(cpu.Open(0, "", nil)), must(gpu.Open(0, 0))
	t.Cleanup(func() { f.check(f.gpu.Close()) })
	return f
}

func (f fixture) run(name any, test func(f fixture)) {
	f.Run(fmt.Sprint(name), func(t *testing.T) {
		f.T = t
		test(f)
	})
}

// must is for the steps that set a test up.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f fixture) check(err error) {
	f.Helper()
	f.expect(err, nil)
}

func (f fixture) expect(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

// pick returns a few of the cases under -short.
func pick[T any](few []T, more ...T) []T {
	if testing.Short() {
		return few
	}
	return append(few, more...)
}

func (f fixture) bytes(size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(f.Uint32())
	}
	return data
}

// column makes an array of the given buffers, in which about half of the rows are null.
func (f fixture) column(dataType arrow.DataType, rows int, data ...[]byte) arrow.Array {
	buffers := []*memory.Buffer{memory.NewBufferBytes(f.bytes(rows/8 + 1))}
	for _, d := range data {
		buffers = append(buffers, memory.NewBufferBytes(d))
	}
	return array.MakeFromData(array.NewData(dataType, rows, buffers, nil, array.UnknownNullCount, 0))
}

func (f fixture) fixed(dataType arrow.DataType, rows int) arrow.Array {
	return f.column(dataType, rows, f.bytes(rows*dataType.(arrow.FixedWidthDataType).Bytes()))
}

func (f fixture) strings(dataType arrow.DataType, rows int, size func(row int) int) arrow.Array {
	narrow, wide := make([]int32, rows+1), make([]int64, rows+1)
	for row := range rows {
		narrow[row+1] = narrow[row] + int32(size(row))
		wide[row+1] = int64(narrow[row+1])
	}
	offsets := mem.View[byte](narrow)
	if dataType.ID() == arrow.LARGE_BINARY {
		offsets = mem.View[byte](wide)
	}
	return f.column(dataType, rows, offsets, f.bytes(int(narrow[rows])))
}

func (f fixture) upTo(most int) func(int) int { return func(int) int { return f.IntN(most + 1) } }

// batchOf names its columns c0, c1 and so on.
func batchOf(columns ...arrow.Array) *batch.Batch {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: column.DataType(), Nullable: true}
	}
	return must(batch.FromRecord(array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, -1)))
}

// mixed has a column for each way of moving one.
func (f fixture) mixed(rows int) *batch.Batch {
	return batchOf(
		f.fixed(arrow.PrimitiveTypes.Int64, rows),
		f.strings(arrow.BinaryTypes.Binary, rows, f.upTo(12)),
		f.fixed(arrow.FixedWidthTypes.Boolean, rows),
		f.fixed(&arrow.FixedSizeBinaryType{ByteWidth: 16}, rows),
	)
}

func hashOf(b *batch.Batch, partitions int, keys ...string) *routing.Plan {
	return routing.Of(must(scheme.Hash{Keys: keys, Partitions: partitions}.Bind(b.Schema)))
}

// upload returns a batch that is released when the test ends.
func (f fixture) upload(host *batch.Batch) *batch.Batch {
	resident := must(f.gpu.Upload(f.ctx, host))
	f.Cleanup(resident.Release)
	return resident
}

// lend copies every buffer of a batch, whole and unpadded, to memory that the backend knows nothing of. Each starts
// skew(its column, it) bytes into its allocation, and ends with it.
func (f fixture) lend(host *batch.Batch, skew func(*batch.Column, *batch.Buffer) int) *batch.Batch {
	lent := host.Slice(0, host.Rows)
	lent.Device = f.gpu
	for i := range lent.Columns {
		for _, slot := range reshape.Buffers(&lent.Columns[i]) {
			if *slot != nil {
				*slot = f.foreign(batch.Bytes(*slot), skew(&lent.Columns[i], slot))
			}
		}
	}
	f.Cleanup(lent.Release)
	return lent
}

func (f fixture) residentIDs(host *batch.IDs) *batch.IDs {
	ids := &batch.IDs{Rows: host.Rows, Partitions: host.Partitions, Device: f.gpu}
	if host.Rows > 0 {
		ids.Buffer = f.foreign(batch.Bytes(host.Buffer), 0)
	}
	return ids
}

func noSkew(*batch.Column, *batch.Buffer) int { return 0 }

func (f fixture) foreign(data []byte, skew int) batch.Buffer {
	var memory cuda.DevicePtr
	f.transfer(len(data), func(pinned driver.Pinned) error {
		memory = must(f.device.Alloc(skew + len(data)))
		copy(pinned.Bytes, data)
		return f.device.CopyToDevice(0, memory.Add(skew), pinned)
	})
	return gpu.Wrap(memory.Add(skew), len(data), func() { f.check(f.device.Do(func() error { return f.device.Free(memory) })) })
}

// transfer runs a copy on the default stream, and returns what the pinned memory then holds.
func (f fixture) transfer(size int, queue func(driver.Pinned) error) (data []byte) {
	f.check(f.device.Do(func() error {
		pinned := must(f.device.AllocPinned(size))
		err := errors.Join(queue(pinned), f.device.SynchronizeStream(0))
		data = bytes.Clone(pinned.Bytes)
		return errors.Join(err, f.device.FreePinned(pinned))
	}))
	return data
}

// expectParts holds the device's own bytes, padding included, to the CPU's. It releases got.
func (f fixture) expectParts(got, want *batch.Parts) {
	f.Helper()
	defer got.Release()
	if !slices.Equal(got.Offsets, want.Offsets) {
		f.Fatal("the partitions start at other rows")
	}
	for i := range want.Batch.Columns {
		for slot, buffer := range reshape.Buffers(&got.Batch.Columns[i]) {
			data := batch.Bytes(*reshape.Buffers(&want.Batch.Columns[i])[slot])
			if mem.Len(*buffer) != len(data) {
				f.Fatalf("column %d, buffer %d has %d bytes, want %d", i, slot, mem.Len(*buffer), len(data))
			}
			if len(data) == 0 {
				continue
			}
			padded := make([]byte, mem.Padded(len(data)))
			copy(padded, data)
			if !bytes.Equal(padded, f.transfer(len(padded), func(pinned driver.Pinned) error {
				return f.device.CopyToHost(0, pinned, cuda.DevicePtr(batch.Address(*buffer)))
			})) {
				f.Fatalf("column %d (%s), buffer %d differs", i, want.Batch.Columns[i].Type, slot)
			}
		}
	}
}

// expectPartition partitions a batch on the device, and its twin on the host.
func (f fixture) expectPartition(plan *routing.Plan, resident, host *batch.Batch) {
	f.Helper()
	got, err := f.gpu.Partition(f.ctx, plan, resident)
	f.check(err)
	f.expectParts(got, must(f.cpu.Partition(context.Background(), plan, host)))
}

// expectMove is expectPartition by the ids that idOf chooses.
func (f fixture) expectMove(resident, host *batch.Batch, partitions int, idOf func(row int) int) {
	f.Helper()
	values := make([]uint32, host.Rows)
	for row := range values {
		values[row] = uint32(idOf(row))
	}
	ids := batch.NewIDs(values, partitions)
	residentIDs := f.residentIDs(ids)
	defer residentIDs.Release()
	got, err := f.gpu.Move(f.ctx, resident, residentIDs)
	f.check(err)
	f.expectParts(got, must(f.cpu.Move(context.Background(), host, ids)))
}

// roundTrip takes a host batch through the device, and reports an error if it comes back other than from the CPU.
func (f fixture) roundTrip(ctx context.Context, plan *routing.Plan, host *batch.Batch, to memory.Allocator) error {
	resident, err := f.gpu.Upload(ctx, host)
	if err != nil {
		return err
	}
	defer resident.Release()
	parts, err := f.gpu.Partition(ctx, plan, resident)
	if err != nil {
		return err
	}
	defer parts.Release()
	got, err := f.gpu.Download(ctx, parts.Batch, to)
	if err != nil {
		return err
	}
	defer got.Release()
	want := must(f.cpu.Partition(context.Background(), plan, host))
	if !slices.Equal(parts.Offsets, want.Offsets) || !sameRows(got, want.Batch) {
		return errors.New("the result differs from the CPU's")
	}
	return nil
}

func sameRows(a, b *batch.Batch) bool {
	x, y := must(a.Record()), must(b.Record())
	defer x.Release()
	defer y.Release()
	return array.RecordEqual(x, y)
}
