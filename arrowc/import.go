//go:build cgo

package arrowc

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// Import returns a checked host batch that shares the buffers of from. It takes the array over, even if it fails: from
// is marked as released, and the producer's release callback runs when the last of those buffers is released.
func Import(schema *arrow.Schema, from *Array) (*batch.Batch, error) {
	im := newImporter(from)
	defer im.owner.release()
	return im.batch(context.Background(), schema)
}

// ImportDevice is [Import] for an array that may be on the engine's GPU. It returns once the array's event is done, so
// the batch is ready for any stream. It opens no device for an array on the CPU.
func ImportDevice(
	ctx context.Context, engine *cleave.Engine, schema *arrow.Schema, from *DeviceArray,
) (*batch.Batch, error) {
	if from == nil {
		return Import(schema, nil)
	}
	im := newImporter(&from.Array)
	defer im.owner.release()
	if im.root.release != 0 && from.DeviceType != onCPU {
		if err := im.reach(ctx, engine, from); err != nil {
			return nil, err
		}
	}
	return im.batch(ctx, schema)
}

// An importer turns one array into a batch.
type importer struct {
	root   *Array
	owner  *owner
	device backend.Device // nil on the host
	event  uintptr        // a CUevent, or 0

	strings []unsized
}

// unsized is the bytes of a string column, whose size is its last offset.
type unsized struct {
	column     *batch.Column
	bytes      uintptr
	lastOffset uintptr
}

func newImporter(from *Array) *importer {
	moved := new(Array)
	if from != nil {
		*moved = *from
		from.release = 0
	}
	return &importer{root: moved, owner: newOwner(moved.Release)}
}

// reach gets ready to read an array that is not simply on the CPU.
func (im *importer) reach(ctx context.Context, engine *cleave.Engine, from *DeviceArray) (err error) {
	if from.DeviceType != onCUDA && from.DeviceType != onCUDAManaged && from.DeviceType != onCUDAHost {
		return fmt.Errorf("%w: Arrow device type %d is neither the CPU nor CUDA", batch.ErrDevice, from.DeviceType)
	}
	if from.SyncEvent != nil {
		im.event = *from.SyncEvent
	}
	if from.DeviceType == onCUDAHost && im.event == 0 {
		return nil
	}
	opened, err := engine.GPU()
	if err != nil {
		return err
	}
	device := opened.(backend.Device)
	switch {
	case from.DeviceType == onCUDAHost:
		return device.Await(ctx, im.event)
	case from.DeviceID != int64(device.Ordinal()):
		return fmt.Errorf("%w: it is on GPU %d, the engine on GPU %d", batch.ErrDevice, from.DeviceID, device.Ordinal())
	}
	im.device = device
	return nil
}

func (im *importer) batch(ctx context.Context, schema *arrow.Schema) (*batch.Batch, error) {
	rows := batch.Column{Layout: layout.Layout{Shape: layout.Struct}}
	defer reshape.Release(&rows)
	for _, field := range schema.Fields() {
		column, err := batch.NewColumn(field)
		if err != nil {
			return nil, err
		}
		rows.Children = append(rows.Children, batch.Child{Column: column})
	}
	length, err := im.column(&rows, im.root)
	if err == nil {
		err = im.sizeStrings(ctx)
	}
	if err == nil {
		err = im.refuseNullRows(ctx, &rows, length)
	}
	if err != nil {
		return nil, err
	}

	b := &batch.Batch{Schema: schema, Rows: length, Device: im.device}
	for k := range rows.Children {
		column := &rows.Children[k].Column
		if rows.Children[k].Len < rows.Offset+length {
			return nil, malformed(column, "it is shorter than its batch")
		}
		if rows.Children[k].Len > length {
			column = reshape.Aligned(&rows, k)
		}
		b.Columns = append(b.Columns, *column)
	}
	if err := b.Check(); err != nil {
		return nil, err
	}
	rows.Children = nil // they are b's
	return b, nil
}

func (im *importer) refuseNullRows(ctx context.Context, rows *batch.Column, length int) error {
	nulls := rows.Nulls
	if nulls == array.UnknownNullCount {
		if err := onMachine(ctx, im.device, func(m reshape.Machine) { nulls = countNulls(m, rows, length) }); err != nil {
			return err
		}
	}
	if nulls > 0 {
		return fmt.Errorf("%w: %d of its rows are null as a whole", batch.ErrMalformed, nulls)
	}
	return nil
}

// maxSize is more than any memory, and keeps the sums of sizes from overflowing.
const maxSize int64 = 1 << 47

func malformed(c *batch.Column, format string, args ...any) error {
	err := fmt.Errorf("%w: %s", batch.ErrMalformed, fmt.Sprintf(format, args...))
	if c.Name == "" {
		return err
	}
	return &batch.ColumnError{Column: c.Name, Row: batch.NoRow, Err: err}
}

// column fills a new column, and returns its length.
func (im *importer) column(c *batch.Column, from *Array) (int, error) {
	switch {
	case from == nil || from.release == 0:
		return 0, malformed(c, "its array is missing or has been released")
	case from.length < 0 || from.offset < 0 || max(from.length, from.offset) > maxSize/int64(max(c.Width, 4)):
		return 0, malformed(c, "its offset is %d and its length %d", from.offset, from.length)
	case from.childCount < 0 || from.childCount > 0 && from.children == nil,
		from.bufferCount < 0 || from.bufferCount > 0 && from.buffers == nil:
		return 0, malformed(c, "its list of children or of buffers is missing")
	}
	children := withDictionary(from.children, from.childCount, from.dictionary)
	if len(children) != len(c.Children) || (from.dictionary != nil) != (c.Shape == layout.Indexed) {
		return 0, malformed(c, "its array has %d children or dictionaries, and its type %d", len(children), len(c.Children))
	}
	for k, child := range children {
		var err error
		if c.Children[k].Len, err = im.column(&c.Children[k].Column, child); err != nil {
			return 0, err
		}
	}
	switch {
	case c.Shape == layout.Empty: // some producers give it a buffer
		c.Nulls = int(from.length)
	case from.length > 0:
		return int(from.length), im.buffers(c, from)
	}
	return int(from.length), nil
}

func (im *importer) buffers(c *batch.Column, from *Array) error {
	addresses, fields := unsafe.Slice(from.buffers, from.bufferCount), buffersOf(c)
	if c.Shape == layout.Viewed && len(addresses) > len(fields) {
		if err := im.viewData(c, addresses[len(fields):]); err != nil {
			return err
		}
	} else if len(addresses) != len(fields) {
		return malformed(c, "its array has %d buffers, and its type %d", len(addresses), len(fields))
	}

	c.Offset = int(from.offset)
	if c.Shape.Nullable() && (from.nulls > 0 || from.nulls < 0 && addresses[0] != 0) {
		c.Nulls = int(max(from.nulls, array.UnknownNullCount))
	}
	if from.nulls > from.length {
		return malformed(c, "it has %d nulls in %d rows", from.nulls, from.length)
	}
	end := c.Offset + int(from.length)
	for i, field := range fields {
		switch {
		case field == &c.Validity && c.Nulls == 0:
		case field == &c.Values && c.Shape == layout.Variable:
			if c.Offsets != nil {
				im.strings = append(im.strings, unsized{c, addresses[i], addresses[i-1] + uintptr(end*c.Width)})
			}
		default:
			*field = im.wrap(addresses[i], sizeOf(c, field, end))
		}
	}
	return nil
}

// buffersOf returns the fields that hold a column's buffers, in the order of the interface, without the data of views.
func buffersOf(c *batch.Column) []*batch.Buffer {
	if !c.Shape.Nullable() {
		return layout.InArrowOrder(c.Shape, &c.Offsets, &c.Values)
	}
	return append([]*batch.Buffer{&c.Validity}, layout.InArrowOrder(c.Shape, &c.Offsets, &c.Values)...)
}

// sizeOf returns the size of a buffer that has an element for each of the rows up to end.
func sizeOf(c *batch.Column, field *batch.Buffer, end int) int {
	switch {
	case field == &c.Validity || c.Shape == layout.Bits:
		return (end + 7) / 8
	case field == &c.Offsets && c.Shape == layout.DenseUnion:
		return end * 4
	case field == &c.Offsets && c.Shape != layout.ListView:
		return (end + 1) * c.Width
	default:
		return end * c.Width
	}
}

// viewData takes the data buffers of a column of views. The last address is that of their sizes.
func (im *importer) viewData(c *batch.Column, addresses []uintptr) error {
	count := len(addresses) - 1
	if count > 0 && addresses[count] == 0 {
		return malformed(c, "the sizes of its data buffers are missing")
	}
	for i, size := range mem.View[int64](hostBytes(addresses[count], 8*count)) {
		if size < 0 || size > maxSize {
			return malformed(c, "data buffer %d has %d bytes", i, size)
		}
		c.Data = append(c.Data, im.wrap(addresses[i], int(size)))
	}
	return nil
}

// sizeStrings reads the last offset of every string column, after the array's event.
func (im *importer) sizeStrings(ctx context.Context) error {
	reads := make([]backend.Read, len(im.strings))
	for i, s := range im.strings {
		reads[i] = backend.Read{To: make([]byte, s.column.Width), From: s.lastOffset}
		if im.device == nil {
			copy(reads[i].To, hostBytes(s.lastOffset, s.column.Width))
		}
	}
	if im.device != nil {
		if err := im.device.Await(ctx, im.event, reads...); err != nil {
			return err
		}
	}
	for i, s := range im.strings {
		size := layout.OffsetAt(reads[i].To, s.column.Width, 0)
		if size < 0 || size > maxSize || size > 0 && s.bytes == 0 {
			return malformed(s.column, "its last offset, %d, is not the size of its data", size)
		}
		s.column.Values = im.wrap(s.bytes, int(size))
	}
	return nil
}

func (im *importer) wrap(address uintptr, size int) batch.Buffer {
	switch {
	case address == 0 || size == 0:
		return nil
	case im.device != nil:
		return gpu.Wrap(cuda.DevicePtr(address), size, im.owner.retain().release)
	default:
		return mem.WrapHost(hostBytes(address, size), im.owner.retain().release)
	}
}
