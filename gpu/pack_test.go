package gpu_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// expectPacked holds the device's bodies to the host's packing of the same parts. It releases got.
func (f fixture) expectPacked(got *batch.PackedParts, parts *batch.Parts) {
	f.Helper()
	defer got.Release()
	bodies := *got
	bodies.Device, bodies.Bodies = nil, memory.NewBufferBytes(make([]byte, mem.Len(got.Bodies)))
	f.check(f.gpu.Await(f.ctx, 0, backend.Read{To: batch.Bytes(bodies.Bodies), From: uintptr(batch.Address(got.Bodies))}))
	want := reshape.PackParts(reshape.NewHost(f.ctx, heap, 1), parts)
	for i := range parts.Len() {
		a, b := bodies.Packed(i), want.Packed(i)
		if !bytes.Equal(a.Header, b.Header) || !bytes.Equal(batch.Bytes(a.Body), batch.Bytes(b.Body)) {
			f.Fatalf("partition %d differs", i)
		}
	}
}

// One partition has most of the rows, and so bitmaps of many lines. The others have a few each, and many no null.
func TestPackedUnderSkew(t *testing.T) {
	f := open(t)
	host := f.mixed(2*tile + 5)
	keys := mem.View[int64](batch.Bytes(host.Columns[0].Values))
	for row := range keys {
		keys[row] *= int64(min(row%5, 1) ^ 1)
	}
	resident := f.upload(host)
	for _, n := range pick([]int{300, launch.MaxRadix + 1}, 1, launch.MaxRadix, 70_000) {
		f.run(n, func(f fixture) {
			plan := hashOf(host, n, "c0")
			f.expectPacked(must(f.gpu.PartitionPacked(f.ctx, plan, resident)), must(f.cpu.Partition(f.ctx, plan, host)))
		})
	}
}

// Stretches are copied by the aligned word, from buffers that may start anywhere and have no padding.
func TestPackedAndJoinedAtEveryAlignment(t *testing.T) {
	f := open(t)
	const rows = 40_000 // a bitmap of more than one chunk
	host := batchOf(
		f.fixed(arrow.PrimitiveTypes.Int8, rows), f.fixed(arrow.FixedWidthTypes.Boolean, rows),
		f.strings(arrow.BinaryTypes.Binary, rows, f.upTo(2)), f.strings(arrow.BinaryTypes.LargeBinary, rows, f.upTo(1)),
	)
	offsets := []int32{0, 0, 1, 8, 71, 135, 136, 265, 4361, rows - 3, rows}
	for _, skew := range pick([]int{0, 5}, 1, 4, 7) {
		f.run(skew, func(f fixture) {
			resident := f.lend(host, func(column *batch.Column, slot *batch.Buffer) int {
				if slot == &column.Offsets {
					return skew &^ (column.Width - 1)
				}
				return skew
			})
			parts, want := &batch.Parts{Batch: resident, Offsets: offsets}, &batch.Parts{Batch: host, Offsets: offsets}
			f.expectPacked(must(backend.Reshape(f.ctx, f.gpu, reshape.PackParts, parts)), want)

			var slices, twins []*batch.Batch
			for _, i := range f.Perm(parts.Len()) {
				slices, twins = append(slices, parts.Slice(i)), append(twins, want.Slice(i))
				defer slices[len(slices)-1].Release()
			}
			joined := must(backend.Reshape(f.ctx, f.gpu, reshape.Concat, slices))
			f.expectParts(&batch.Parts{Batch: joined}, &batch.Parts{Batch: reshape.Concat(reshape.NewHost(f.ctx, heap, 1), twins)})
		})
	}
}

// Columns take turns as coroutines. A panic in one must reach the caller, and leave none of the others behind.
func TestAPanicAmongColumnsThatWait(t *testing.T) {
	f := open(t)
	resident := f.upload(f.mixed(10))
	finished := 0
	defer func() {
		if got := fmt.Sprint(recover(), " ", finished); got != "lost 2" {
			t.Errorf("got %s", got)
		}
	}()
	err := f.gpu.Reshape(f.ctx, func(m reshape.Machine) backend.Releaser {
		m.Each(3, func(i int) {
			if m.CountBits(reshape.Validity(&resident.Columns[i]).Slice(0, 10)); i == 0 {
				panic("lost")
			}
			finished++
		})
		return new(batch.Batch)
	})
	t.Errorf("the call returned %v", err)
}
