// Package driver says what the GPU backend needs of NVIDIA's driver. Package cuda implements it.
//
// Memory, streams, events and modules are plain handles, whose values are the driver's own. They may be copied and used
// from any goroutine, and their owner releases each exactly once: there are no finalizers.
//
// A failed call wraps the driver's [Result]. A fault in a kernel is reported by a later call, usually one that waits,
// and from then on by every call in that context.
package driver

// A Device is a GPU and a context on it. It is safe for concurrent use.
//
// The driver keeps a current context for each OS thread. The methods after Close act on that, and so belong inside Do.
type Device interface {
	Properties() Properties
	// MemoryInfo returns the device's free and total memory in bytes.
	MemoryInfo() (free, total int64, err error)
	// Do runs work on a locked OS thread with the device's context current, and then restores the thread's previous
	// context, even if work panics. Calls may nest. A goroutine that work starts needs a Do of its own.
	Do(work func() error) error
	// Close lets go of the context. When its last user in the process does so, the driver destroys everything that was
	// created in it. Close must not overlap Do; closing again does nothing.
	Close() error

	// CurrentContext returns that of the calling thread, or 0 for none.
	CurrentContext() (Context, error)
	// Synchronize waits for the work of every stream in the context.
	Synchronize() error

	// Memory is uninitialised, and its size must be positive. Freeing may not wait for the queued work that uses it.
	Alloc(size int) (DevicePtr, error) // aligned to 256
	Free(DevicePtr) error
	AllocPinned(size int) (Pinned, error)
	FreePinned(Pinned) error

	NewStream() (Stream, error) // which does not synchronise with the default stream
	DestroyStream(Stream) error // without waiting; its queued work still runs
	SynchronizeStream(Stream) error

	// These queue work, whose memory must be left alone until it is done. With zero bytes they do nothing.
	CopyToDevice(s Stream, dst DevicePtr, src Pinned) error
	CopyToHost(s Stream, dst Pinned, src DevicePtr) error
	Copy(s Stream, dst, src DevicePtr, size int) error // the ranges must not overlap
	Memset(s Stream, dst DevicePtr, value byte, size int) error

	NewEvent() (Event, error)
	DestroyEvent(Event) error   // streams that already wait for it are not affected
	Record(Stream, Event) error // makes the event stand for the work queued so far
	Follow(Stream, Event) error // holds back later work until the event is done; the host does not wait
	SynchronizeEvent(Event) error
	IsDone(Event) (bool, error)

	LoadModule(ptx string) (Module, error) // an error includes the compiler's log
	UnloadModule(Module) error             // none of its kernels may still be queued
	Kernel(m Module, name string) (Kernel, error)
	// AllowDynamicShared sets the most dynamic shared memory that a launch may ask for. A block needs this before its
	// static and dynamic shared memory together exceed [Properties.SharedPerBlock].
	AllowDynamicShared(k Kernel, size int) error
	// Launch queues a kernel whose only parameter is a struct. The driver copies its bytes before Launch returns.
	Launch(s Stream, k Kernel, config LaunchConfig, args []byte) error
}

// Properties describe a device. Sizes are in bytes.
type Properties struct {
	Ordinal                    int
	Name                       string
	ComputeMajor, ComputeMinor int
	Multiprocessors            int
	SharedPerBlock             int // the shared memory that any block may use
	SharedPerBlockOptIn        int // the same after AllowDynamicShared
}

// A Context is a CUcontext.
type Context uintptr

// A Stream is a CUstream: a queue of work that runs in order, some time later. Zero is the default stream.
type Stream uintptr

// An Event is a CUevent: a point in a stream. Until it is first recorded it counts as done.
type Event uintptr

// A Module is a CUmodule: PTX that the driver has compiled for the device.
type Module uintptr

// A Kernel is an entry point of a module.
type Kernel struct {
	Function uint64 // a CUfunction
	Name     string
}

// A DevicePtr is an address in device memory. The host cannot read through it.
type DevicePtr uint64

// Add returns the address offset bytes past p.
func (p DevicePtr) Add(offset int) DevicePtr { return p + DevicePtr(offset) }

// Pinned is page-locked host memory outside the Go heap, the only kind that an asynchronous copy may touch.
type Pinned struct{ Bytes []byte }

// Slice returns bytes [from, to) of p.
func (p Pinned) Slice(from, to int) Pinned { return Pinned{p.Bytes[from:to:to]} }

// A LaunchConfig is the shape of a launch.
type LaunchConfig struct {
	Grid          Dim // in blocks
	Block         Dim // in threads
	DynamicShared int // in bytes, for each block
}

// A Dim is an extent in up to three dimensions. A Y or Z of zero means one.
type Dim struct{ X, Y, Z int }
