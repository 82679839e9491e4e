// Package driver is cleave's binding to NVIDIA's driver API. It loads libcuda.so.1 at run time, and needs no CUDA toolkit
// to build. Package cuda names the few parts of it that programs need.
//
// Memory, streams, events and modules are plain handles, whose values are the driver's own. They may be copied and used
// from any goroutine, and their owner releases each exactly once: there are no finalizers.
//
// A failed call wraps the driver's [Result]. A fault in a kernel is reported by a later call, usually one that waits,
// and from then on by every call in that context.
package driver

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
)

// minDriverVersion is CUDA 12.4, the first whose driver (r550) compiles the PTX of nvcc 12.4.
const minDriverVersion = 12040

const (
	attrSharedPerBlock      = 8
	attrMultiprocessors     = 16
	attrComputeMajor        = 75
	attrComputeMinor        = 76
	attrSharedPerBlockOptIn = 97
)

// A Context is a CUcontext.
type Context uintptr

// A Device is a GPU and a context on it. It is safe for concurrent use.
//
// The driver keeps a current context for each OS thread. Every method but MemoryInfo, Do and Close acts on that, and so
// belongs inside Do.
type Device struct {
	Properties
	context  Context
	retained bool // whether Close releases the primary context
	closed   atomic.Bool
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

// Open opens the device of another library's context, which must outlive it. For a zero context it opens the device with
// the given number, from 0, in its primary context: the one that the CUDA runtime uses, and so cuDF, CuPy and PyTorch.
func Open(ordinal int, context Context) (*Device, error) {
	if err := initDriver(); err != nil {
		return nil, err
	}
	if context != 0 {
		return borrow(context)
	}
	count, err := query[int]("cuDeviceGetCount")
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("cuda: device %d of %d: %w", ordinal, count, explain(ErrNoDevice))
	}
	id, err := query[uint64]("cuDeviceGet", uint64(ordinal))
	if err != nil {
		return nil, err
	}
	properties, err := readProperties(id)
	if err != nil {
		return nil, err
	}
	context, err = query[Context]("cuDevicePrimaryCtxRetain", id)
	if err != nil {
		return nil, err
	}
	return &Device{Properties: properties, context: context, retained: true}, nil
}

func borrow(context Context) (*Device, error) {
	d := &Device{context: context}
	err := d.Do(func() error {
		id, err := query[uint64]("cuCtxGetDevice")
		if err == nil {
			d.Properties, err = readProperties(id)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func initDriver() error {
	if err := call("cuInit", 0); err != nil {
		return err
	}
	version, err := query[int]("cuDriverGetVersion")
	if err != nil {
		return err
	}
	if version < minDriverVersion {
		return fmt.Errorf("cuda: the driver supports CUDA %d.%d, not 12.4: %w",
			version/1000, version%1000/10, explain(ErrDriverTooOld))
	}
	return nil
}

// readProperties describes the device with the given CUdevice, which is its ordinal.
func readProperties(id uint64) (Properties, error) {
	name := frame{data: make([]byte, 256)}
	err := name.call("cuDeviceGetName", uint64(len(name.data)), id)
	attribute := func(which uint64) (value int) {
		if err == nil {
			value, err = query[int]("cuDeviceGetAttribute", which, id)
		}
		return value
	}
	properties := Properties{
		Ordinal:             int(id),
		Name:                beforeNul(name.data),
		ComputeMajor:        attribute(attrComputeMajor),
		ComputeMinor:        attribute(attrComputeMinor),
		Multiprocessors:     attribute(attrMultiprocessors),
		SharedPerBlock:      attribute(attrSharedPerBlock),
		SharedPerBlockOptIn: attribute(attrSharedPerBlockOptIn),
	}
	return properties, err
}

// Do runs work on a locked OS thread with the device's context current, and then restores the thread's previous
// context, even if work panics. Calls may nest. A goroutine that work starts needs a Do of its own.
func (d *Device) Do(work func() error) (err error) {
	if d.closed.Load() {
		return fmt.Errorf("cuda: the device is closed: %w", explain(ErrInvalidContext))
	}
	runtime.LockOSThread()
	if err := call("cuCtxPushCurrent_v2", uint64(d.context)); err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer func() {
		if popErr := call("cuCtxPopCurrent_v2"); popErr != nil {
			// The thread stays locked, so that no other goroutine inherits the context.
			err = errors.Join(err, popErr)
			return
		}
		runtime.UnlockOSThread()
	}()
	return work()
}

// CurrentContext returns that of the calling thread, or 0 for none.
func (*Device) CurrentContext() (Context, error) { return query[Context]("cuCtxGetCurrent") }

// Synchronize waits for the work of every stream in the context.
func (*Device) Synchronize() error { return call("cuCtxSynchronize") }

// MemoryInfo returns the device's free and total memory in bytes.
func (d *Device) MemoryInfo() (free, total int64, err error) {
	var f frame
	err = d.Do(func() error { return f.call("cuMemGetInfo_v2") })
	return int64(f.out[0]), int64(f.out[1]), err
}

// Close lets go of the context. When its last user in the process does so, the driver destroys everything that was
// created in it. Close must not overlap Do; closing again does nothing.
func (d *Device) Close() error {
	if d.closed.Swap(true) || !d.retained {
		return nil
	}
	return call("cuDevicePrimaryCtxRelease_v2", uint64(d.Ordinal))
}
