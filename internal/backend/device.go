package backend

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/routing"
)

// A Device is an open GPU, and the [batch.Device] of the batches on it. A call returns when its work there is done.
type Device interface {
	Resident
	batch.Device
	// Ordinal returns the number of the GPU, counted from 0.
	Ordinal() int

	// Upload copies the rows of a host batch, and nothing else of its buffers. A column with bad offsets travels whole
	// and unchanged, for whatever follows them to report. The values of ids, too, are checked when they are used.
	Upload(context.Context, *batch.Batch) (*batch.Batch, error)
	UploadIDs(context.Context, *batch.IDs) (*batch.IDs, error)
	// Download copies the rows of a batch, which may be a slice, to the host. Each column of the result starts at
	// offset 0, and its strings at byte 0.
	Download(context.Context, *batch.Batch, memory.Allocator) (*batch.Batch, error)
	DownloadIDs(context.Context, *batch.IDs, memory.Allocator) (*batch.IDs, error)
	DownloadPacked(context.Context, *batch.PackedParts, memory.Allocator) (*batch.PackedParts, error)
	// Copy copies every buffer of a batch, whole, within the device. Benchmarks measure Partition against it.
	Copy(context.Context, *batch.Batch) (*batch.Batch, error)

	// Hold keeps tables on the device until release is called, which may be more than once, and after Close. Tables with
	// one digest share one copy. A call whose table nobody holds uploads it for its own duration.
	Hold(context.Context, ...*routing.Table) (release func(), err error)

	// Await waits until another library's CUevent is done, unless that is zero, and then makes the reads. It is how data
	// that is still being written becomes a batch, which any stream may use. The host waits once.
	Await(ctx context.Context, event uintptr, reads ...Read) error
	// Signal returns a CUevent that follows all the work so far on the stream of ctx, without waiting. Destroy must be
	// called once, and may follow Close.
	Signal(ctx context.Context) (event uintptr, destroy func(), err error)
	// Lend holds buffers for another library, which may call release, once, while work of its own on them is still
	// queued on any stream of the device's context. Their memory is neither reused nor freed before that work is done.
	Lend([]batch.Buffer) (release func())

	// Trim gives the memory that is kept for reuse back to the driver.
	Trim() error
	// Close waits for the calls in flight, and frees what the device owns. Later calls fail with [ErrClosed]. A buffer
	// that is still held keeps its memory until it is released. Closing again does nothing.
	Close() error
}

// A Read is a copy that fills host memory from an address on the device.
type Read struct {
	To   []byte
	From uintptr
}
