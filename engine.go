package cleave

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/reshape"
)

// Backend says where an engine works.
type Backend string

// The backends.
const (
	// Auto works where the data is. It opens no device until [Engine.Upload] is called, and if there is none to be
	// had, leaves the data on the host. [Engine.Choose] says which happened, and a GPU that fails is logged.
	Auto Backend = "auto"
	// CPU never opens a device.
	CPU Backend = "cpu"
	// GPU does all its work on the device, host data too, or fails.
	GPU Backend = "gpu"
)

// Options configure an engine. The zero value is the default.
type Options struct {
	// Backend is Auto by default.
	Backend Backend
	// Device is the number of the GPU, from 0.
	Device int
	// Context, unless it is zero, is another library's CUDA context, to be used instead of Device's primary one. It must
	// outlive the engine and its results on the device.
	Context cuda.Context
	// Threads is the most that one call uses on the CPU. The default is GOMAXPROCS.
	Threads int
	// Path forces the CPU's instruction set. The default is the widest that it has.
	Path cpu.Path
	// Allocator provides results on the host. The default is garbage-collected memory that is never reused, so that
	// a string read from a result may outlive it. A [batch.Pool] is faster, but gives that up.
	Allocator memory.Allocator
}

type handle = backend.Handle

// An Engine owns what outlives a call: the device, its memory and the boundary tables on it. It is safe for
// concurrent use.
type Engine struct {
	handle
	options   Options
	cpu       backend.Host
	isDefault bool
	closed    atomic.Bool

	opening sync.Mutex              // held for an attempt to open the device
	opened  atomic.Pointer[attempt] // the latest
}

// Open returns an engine. For the GPU backend it opens the device, and checks it against the CPU.
func Open(options Options) (*Engine, error) {
	host, err := cpu.Open(options.Threads, options.Path, options.Allocator)
	if err != nil {
		return nil, err
	}
	return open(options, host)
}

func open(options Options, host backend.Host) (*Engine, error) {
	options.Backend = cmp.Or(options.Backend, Auto)
	options.Path = cmp.Or(options.Path, cpu.Paths()[0])
	e := &Engine{options: options, cpu: host}
	e.opened.Store(new(attempt))
	e.handle = backend.NewHandle(host, e.err)
	switch options.Backend {
	case Auto, CPU:
		return e, nil
	case GPU:
		if _, err := e.GPU(); err != nil {
			return nil, err
		}
		return e, nil
	default:
		return nil, fmt.Errorf("cleave: unknown backend %q; it must be %q, %q or %q", options.Backend, Auto, CPU, GPU)
	}
}

// Close frees the device once the calls on it have returned. Results on the host stay valid; those on the device can
// only be released.
func (e *Engine) Close() error {
	if e.isDefault || e.closed.Swap(true) {
		return nil
	}
	e.opening.Lock()
	defer e.opening.Unlock()
	if device := e.openDevice(); device != nil {
		return device.Close()
	}
	return nil
}

func (e *Engine) err() error {
	if e.closed.Load() {
		return ErrClosed
	}
	return nil
}

// A Choice is where an engine would work on a batch, and why.
type Choice struct {
	Backend Backend // CPU or GPU
	Name    string  // the CPU's instruction set, or the GPU's model
	Reason  string
}

func (c Choice) String() string { return fmt.Sprintf("%s (%s): %s", c.Backend, c.Name, c.Reason) }

// Choose says where the engine would work on b. Nil stands for any data on the host.
func (e *Engine) Choose(b *batch.Batch) Choice {
	onCPU := func(reason string) Choice { return Choice{CPU, string(e.options.Path), reason} }
	last := e.opened.Load()
	switch {
	case e.options.Backend == CPU:
		return onCPU("it was asked for")
	case e.options.Backend == GPU:
		return Choice{GPU, last.gpu.Name(), "it was asked for"}
	case b != nil && b.Device != nil:
		return Choice{GPU, b.Device.Name(), "the data is on it"}
	case last.err != nil:
		return onCPU(last.err.Error())
	default:
		return onCPU("the data is on the host")
	}
}

// dispatch acts on what Choose says. Work gets the backend and b, or its copy on the device. The result lives where b does.
// Refusal is the outcome of the checks that should not wait for an upload.
func dispatch[Result backend.Releaser](
	ctx context.Context, e *Engine, b *batch.Batch, refusal error,
	download func(*Engine, context.Context, Result) (Result, error), work func(backend.Backend, *batch.Batch) (Result, error),
) (none Result, _ error) {
	on, err := e.backendOf(b.Device)
	err = cmp.Or(err, refusal)
	if err != nil {
		return none, err
	}
	if b.Device != nil || e.options.Backend != GPU {
		return work(on, b)
	}
	resident, err := e.openDevice().Upload(ctx, b)
	if err != nil {
		return none, err
	}
	result, err := work(e.openDevice(), resident)
	resident.Release() // before the download, during which other calls may want the memory
	if err != nil {
		return none, err
	}
	defer result.Release()
	return download(e, ctx, result)
}

// backendOf returns the backend that has the data of a device, or for nil of the host.
func (e *Engine) backendOf(place batch.Device) (backend.Backend, error) {
	if place == nil {
		return e.cpu, e.err()
	}
	return e.owner(place)
}

// Move partitions a record by ids from [Partitioner.Route] or [batch.NewIDs]. An id out of range is an error.
func (e *Engine) Move(ctx context.Context, record arrow.RecordBatch, ids *batch.IDs) (*batch.Parts, error) {
	b, err := batch.FromRecord(record)
	if err != nil {
		return nil, err
	}
	defer b.Release()
	return e.MoveBatch(ctx, b, ids)
}

// MoveBatch is [Engine.Move] for a batch that may be on the device. The parts live where b does. The ids may be there
// too, or on the host.
func (e *Engine) MoveBatch(ctx context.Context, b *batch.Batch, ids *batch.IDs) (*batch.Parts, error) {
	var refusal error
	if b.Device == nil {
		refusal = reshape.CheckIDs(ids, b)
	}
	return dispatch(ctx, e, b, refusal, (*Engine).DownloadParts, func(on backend.Backend, resident *batch.Batch) (*batch.Parts, error) {
		return on.Move(ctx, resident, ids)
	})
}
