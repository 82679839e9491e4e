// Package backend says what cleave's other packages need of the CPU and of the GPU. Packages cpu and gpu implement it,
// and so export little more than the function that opens one.
package backend

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// ErrClosed marks a call on an engine, a partitioner or a device that has been closed.
var ErrClosed = errors.New("cleave: closed")

// A Backend partitions batches, and leaves its results where they are. It is safe for concurrent
// use. A result that comes from a plan has no Plan yet, since only the caller knows the public one.
type Backend interface {
	// Route returns the partition of each row, or a mark: see [routing.Hot].
	Route(context.Context, *routing.Plan, *batch.Batch) (*batch.IDs, error)
	// Move orders the rows by their ids, stably. A device also takes ids from the host.
	Move(context.Context, *batch.Batch, *batch.IDs) (*batch.Parts, error)
	// Partition is Route and Move in one, which is faster.
	Partition(context.Context, *routing.Plan, *batch.Batch) (*batch.Parts, error)
	// PartitionPacked is Partition with each partition packed.
	PartitionPacked(context.Context, *routing.Plan, *batch.Batch) (*batch.PackedParts, error)
}

// A Releaser holds memory until it is released.
type Releaser interface{ Release() }

// Reshape returns what work makes of in, with the machine of a [Host] or a [Device]. It first checks the batches, which
// are those that in holds and that nobody has checked yet. Work returns nil if the machine has failed.
//
// Work need be no closure, which would cost an allocation, and this is no method for the same reason.
func Reshape[In any, Result Releaser](
	ctx context.Context, on Backend, work func(reshape.Machine, In) Result, in In, batches ...*batch.Batch,
) (none Result, _ error) {
	device, _ := on.(Device)
	for _, b := range batches {
		if err := Check(b, device); err != nil {
			return none, err
		}
	}
	if device == nil {
		m := reshape.NewHost(ctx, on.(Host).Allocator(), on.(Host).Threads())
		defer m.Release()
		result := work(m, in)
		return result, m.Err()
	}
	var result Result
	err := device.Reshape(ctx, func(m reshape.Machine) Releaser {
		result = work(m, in)
		return result
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// PartitionThenPack is [Backend.PartitionPacked] in two steps.
func PartitionThenPack(ctx context.Context, on Backend, plan *routing.Plan, b *batch.Batch) (*batch.PackedParts, error) {
	parts, err := on.Partition(ctx, plan, b)
	if err != nil {
		return nil, err
	}
	defer parts.Release()
	return Reshape(ctx, on, reshape.PackParts, parts)
}

// Check reports an error unless b is a sound batch on the given device, or for nil on the host.
func Check(b *batch.Batch, want batch.Device) error {
	switch {
	case b.Device == want:
		return b.Check()
	case want == nil:
		return fmt.Errorf("%w: the batch is on %s, not on the host", batch.ErrDevice, b.Device.Name())
	case b.Device == nil:
		return fmt.Errorf("%w: the batch is on the host, not on %s", batch.ErrDevice, want.Name())
	default:
		return fmt.Errorf("%w: the batch is on %s, in the memory of another backend", batch.ErrDevice, b.Device.Name())
	}
}

// CheckMovable reports an error if rows cannot be moved into a plan's partitions. Those of a sparse plan are not known yet.
func CheckMovable(plan *routing.Plan) error {
	if plan.Sparse() {
		return nil
	}
	return reshape.CheckPartitions(plan.Partitions)
}

// A Host is the CPU. It needs no closing.
type Host interface {
	Backend
	// Threads returns the most that one call uses.
	Threads() int
	// Allocator returns the one that provides results.
	Allocator() memory.Allocator
	// WithAllocator returns a host that differs only in that, and shares this one's scratch memory. It is cheap.
	WithAllocator(memory.Allocator) Host
	// NewStream returns a stream of batches like the given one, which the plan accepts. It returns nil unless their
	// columns are flat, dictionaries of flat values, or structs of those.
	NewStream(ctx context.Context, plan *routing.Plan, like *batch.Batch, options StreamOptions) Stream
}

// StreamOptions say what a [Stream] makes, and where that goes.
type StreamOptions struct {
	// Budget is the most bytes that the stream holds, and Target the size of a piece, at most an eighth of that.
	Budget, Target int
	// Send borrows a piece. Its columns start at offset 0, have exact null counts, and share memory with no other rows.
	Send func(scheme.Label, *batch.Batch) error
	// Meet is told the [batch.IDs.Slots] and [batch.IDs.Tuples] of a sparse plan's rows, before any of those is sent.
	Meet func(labels []int64, tuples []string) error
	// Hold is told the bytes of the open pieces whenever they grow.
	Hold func(bytes int)
}

// A Stream moves each row straight into its partition's open piece. After an error or a panic it can only be discarded.
type Stream interface {
	// MostRows returns the most rows that Add takes at once.
	MostRows() int
	// Add takes a checked batch that has rows, of which the first is row first of the stream. It sends the pieces that
	// they complete.
	Add(in *batch.Batch, first uint64) error
	// AddRouted is Add for rows whose ids are known, which it may overwrite. The plan is not sparse.
	AddRouted(in *batch.Batch, ids []uint32) error
	// Flush sends every row that is held.
	Flush() error
	// Empty is Flush, after which the stream holds no dictionary either.
	Empty() error
	// Discard frees all that is held.
	Discard()
}

// A Device is an open GPU, and the [batch.Device] of the batches on it. A call returns when its work there is done.
type Device interface {
	Backend
	batch.Device
	// Ordinal returns the number of the GPU, counted from 0.
	Ordinal() int
	// Reshape gives work the device's machine. If the call fails afterwards, it releases what work returned, unless that is nil.
	Reshape(ctx context.Context, work func(reshape.Machine) Releaser) error

	// Upload copies the rows of a host batch, and nothing else of its buffers. A column with bad offsets travels whole
	// and unchanged, for whatever follows them to report.
	Upload(context.Context, *batch.Batch) (*batch.Batch, error)
	// Download copies the rows of a batch, which may be a slice, to the host. Each column of the result starts at
	// offset 0, and its strings at byte 0.
	Download(context.Context, *batch.Batch, memory.Allocator) (*batch.Batch, error)
	DownloadIDs(context.Context, *batch.IDs, memory.Allocator) (*batch.IDs, error)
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
