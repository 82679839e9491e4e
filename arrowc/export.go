//go:build cgo

package arrowc

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// Export fills out with a host batch, whose buffers it holds until the consumer releases it. The struct has no offset:
// a slice's is on the columns. Every null count is exact. After an error it leaves out alone.
//
// C may not keep the address of Go memory, so the rows of a buffer on the Go heap are copied. If the engine's
// allocator is a [batch.Pool], only the validity of a sliced struct that has nested fields is.
func Export(b *batch.Batch, out *Array) error {
	if b.Device != nil {
		return fmt.Errorf("%w: the batch is on %s; export it as a device array", batch.ErrDevice, b.Device.Name())
	}
	var exported DeviceArray
	if err := ExportDevice(context.Background(), b, &exported); err != nil {
		return err
	}
	overwrite(out, exported.Array)
	return nil
}

// ExportDevice is [Export] for a batch that may be on the GPU. Its event is then recorded on the stream of ctx. The
// array may outlive the engine. The consumer may release it while work of its own is still queued on the buffers.
func ExportDevice(ctx context.Context, b *batch.Batch, out *DeviceArray) error {
	device, known := b.Device.(backend.Device)
	if b.Device != nil && !known {
		return fmt.Errorf("%w: %s is not a GPU", batch.ErrDevice, b.Device.Name())
	}
	if err := b.Check(); err != nil {
		return err
	}
	ex := exporter{owner: newOwner(), onHost: device == nil}
	defer ex.release()
	exported := DeviceArray{DeviceType: onCPU, DeviceID: -1}
	err := onMachine(ctx, device, func(m reshape.Machine) {
		ex.machine = m
		exported.Array = ex.batch(b)
		if device != nil {
			ex.cleanups = append(ex.cleanups, device.Lend(ex.resident))
		}
	})
	if err != nil {
		return err
	}
	if device != nil {
		event, destroy, err := device.Signal(ctx)
		if err != nil {
			return err
		}
		ex.cleanups = append(ex.cleanups, destroy)
		exported.DeviceType, exported.DeviceID = onCUDA, int64(device.Ordinal())
		exported.SyncEvent = copyToC(ex.owner, event)
	}
	ex.sealArray(&exported.Array)
	overwrite(out, exported)
	return nil
}

// onMachine gives work the vector operations of a device, or for nil of the host.
func onMachine(ctx context.Context, device backend.Device, work func(reshape.Machine)) error {
	if device == nil {
		host := reshape.NewHost(ctx, memory.DefaultAllocator, 1)
		defer host.Release()
		work(host)
		return host.Err()
	}
	return device.Reshape(ctx, func(m reshape.Machine) backend.Releaser {
		work(m)
		return nil
	})
}

func countNulls(m reshape.Machine, c *batch.Column, rows int) int {
	switch {
	case c.Shape == layout.Empty:
		return rows
	case c.Validity == nil || rows == 0:
		return 0
	case c.Nulls != array.UnknownNullCount:
		return c.Nulls
	default:
		return rows - m.CountBits(reshape.Validity(c).Slice(0, rows))[0]
	}
}

// An exporter turns one batch into an array.
type exporter struct {
	*owner
	machine reshape.Machine
	onHost  bool

	resident []batch.Buffer // the device buffers to which the array points
}

func (ex *exporter) batch(b *batch.Batch) Array {
	rows := batch.Column{Layout: layout.Layout{Shape: layout.Struct}}
	for _, column := range b.Columns {
		if ex.onHost && isOnHeap(&column) {
			column = reshape.Trim(ex.machine, &column, b.Rows)
		}
		rows.Children = append(rows.Children, batch.Child{Column: column, Len: b.Rows})
	}
	if ex.machine.Err() != nil {
		return Array{}
	}
	return *ex.column(&rows, b.Rows)
}

func isOnHeap(c *batch.Column) (found bool) {
	c.EachBuffer(func(field *batch.Buffer) { found = found || (*field).Len() > 0 && !mem.OffHeap(*field) })
	return found
}

// withoutOffset returns a host struct whose offset has gone to its fields. It copies only its own validity, and borrows
// c's references. DuckDB does not apply a struct's offset to the fields of a struct within it, and so reads other rows.
func withoutOffset(c *batch.Column, rows int) *batch.Column {
	moved := *c
	moved.Offset, moved.Children = 0, nil
	for k := range c.Children {
		moved.Children = append(moved.Children, batch.Child{Column: *reshape.Aligned(c, k), Len: rows})
	}
	if c.Validity != nil {
		bits := make([]byte, (rows+7)/8)
		bitutil.CopyBitmap(batch.Bytes(c.Validity), c.Offset, rows, bits, 0)
		moved.Validity = memory.NewBufferBytes(bits)
	}
	return &moved
}

func isNested(child batch.Child) bool {
	return len(child.Children) > 0 && child.Shape != layout.Indexed
}

func (ex *exporter) column(c *batch.Column, rows int) *Array {
	if ex.onHost && c.Shape == layout.Struct && c.Offset > 0 && rows > 0 && slices.ContainsFunc(c.Children, isNested) {
		c = withoutOffset(c, rows)
	}
	var to Array
	children := make([]*Array, len(c.Children))
	ex.machine.Each(len(children)+1, func(k int) { // so that one wait brings every null count
		if k == len(children) {
			to = ex.withoutChildren(c, rows)
		} else {
			children[k] = ex.column(&c.Children[k].Column, c.Children[k].Len)
		}
	})
	if c.Shape == layout.Indexed {
		to.dictionary = children[0]
	} else {
		to.children, to.childCount = copyToC(ex.owner, children...), int64(len(children))
	}
	return copyToC(ex.owner, to)
}

func (ex *exporter) withoutChildren(c *batch.Column, rows int) Array {
	to := Array{length: int64(rows), nulls: int64(countNulls(ex.machine, c, rows))}
	if rows > 0 {
		to.offset = int64(c.Offset)
	}
	var addresses []uintptr
	for _, field := range buffersOf(c) {
		switch {
		case field == &c.Validity && to.nulls == 0:
			addresses = append(addresses, 0)
		case field == &c.Offsets && rows == 0:
			addresses = append(addresses, ex.address(ex.machine.Upload(make([]byte, 8))))
		default:
			addresses = append(addresses, ex.address(*field))
		}
	}
	if c.Shape == layout.Viewed {
		sizes := make([]int64, len(c.Data))
		for i, data := range c.Data {
			addresses = append(addresses, ex.address(data))
			sizes[i] = int64(mem.Len(data))
		}
		addresses = append(addresses, uintptr(unsafe.Pointer(copyToC(ex.owner, sizes...))))
	}
	to.buffers, to.bufferCount = copyToC(ex.owner, addresses...), int64(len(addresses))
	return to
}

// address returns where the consumer finds a buffer. On the host that is never null, which some cannot take.
func (ex *exporter) address(b batch.Buffer) uintptr {
	if ex.onHost && (mem.Len(b) == 0 || !mem.OffHeap(b)) {
		return uintptr(unsafe.Pointer(copyToC(ex.owner, batch.Bytes(b)...)))
	}
	if b == nil {
		return 0
	}
	if !ex.onHost {
		ex.resident = append(ex.resident, b)
		return uintptr(batch.Address(b))
	}
	b.Retain()
	ex.cleanups = append(ex.cleanups, b.Release)
	return uintptr(unsafe.Pointer(&batch.Bytes(b)[0]))
}
