// Package rig keeps the tests of the binding and of the test driver short. What it creates is
// released when the test ends, and any error fails the test.
package rig

import (
	"errors"
	"slices"
	"testing"
	"unsafe"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

// A Rig is a device and a stream, inside [driver.Device.Do].
type Rig struct {
	testing.TB
	Device driver.Device
	Stream cuda.Stream
}

// Run calls test with the device's context current, and checks that it leaks nothing.
func Run(t testing.TB, device driver.Device, test func(r Rig)) {
	t.Helper()
	simctl.CheckLeaks(t)
	r := Rig{TB: t, Device: device}
	r.Check(device.Do(func() error {
		r.Stream = r.NewStream()
		test(r)
		return nil
	}))
}

// Check ends the test if err is not nil.
func (r Rig) Check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Expect ends the test unless err is want.
func (r Rig) Expect(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got error %v, want %v", err, want)
	}
}

// own returns a function that takes a new resource, and releases it when the test ends.
func own[T any](r Rig, release func(T) error) func(T, error) T {
	return func(resource T, err error) T {
		r.Helper()
		r.Check(err)
		r.Cleanup(func() { r.Check(r.Device.Do(func() error { return release(resource) })) })
		return resource
	}
}

// NewStream creates another stream.
func (r Rig) NewStream() cuda.Stream { return own(r, r.Device.DestroyStream)(r.Device.NewStream()) }

// NewEvent creates an event.
func (r Rig) NewEvent() driver.Event { return own(r, r.Device.DestroyEvent)(r.Device.NewEvent()) }

// Alloc allocates device memory.
func (r Rig) Alloc(size int) cuda.DevicePtr { return own(r, r.Device.Free)(r.Device.Alloc(size)) }

// Pin allocates pinned memory.
func (r Rig) Pin(size int) driver.Pinned {
	return own(r, r.Device.FreePinned)(r.Device.AllocPinned(size))
}

// Load loads a module.
func (r Rig) Load(ptx string) driver.Module {
	return own(r, r.Device.UnloadModule)(r.Device.LoadModule(ptx))
}

// Upload returns new device memory, and queues a copy of words to it on the rig's stream.
func (r Rig) Upload(words []uint32) cuda.DevicePtr {
	pinned, memory := r.Pin(4*len(words)), r.Alloc(4*len(words))
	copy(Words(pinned), words)
	r.Check(r.Device.CopyToDevice(r.Stream, memory, pinned))
	return memory
}

// Download waits for the rig's stream, and returns count words of device memory.
func (r Rig) Download(memory cuda.DevicePtr, count int) []uint32 {
	r.Helper()
	pinned := r.Pin(4 * count)
	r.Check(r.Device.CopyToHost(r.Stream, pinned, memory))
	r.Check(r.Device.SynchronizeStream(r.Stream))
	return slices.Clone(Words(pinned))
}

// A TypedKernel is a kernel whose parameter is laid out as Args.
type TypedKernel[Args any] struct {
	driver.Kernel
	device driver.Device
}

// Launch queues the kernel on s.
func (k TypedKernel[Args]) Launch(s cuda.Stream, config driver.LaunchConfig, args *Args) error {
	return k.device.Launch(s, k.Kernel, config, mem.View[byte](unsafe.Slice(args, 1)))
}

// Lookup finds a kernel of a module.
func Lookup[Args any](r Rig, module driver.Module, name string) (TypedKernel[Args], error) {
	kernel, err := r.Device.Kernel(module, name)
	return TypedKernel[Args]{kernel, r.Device}, err
}

// Kernel loads ptx and looks up one of its kernels.
func Kernel[Args any](r Rig, ptx, name string) TypedKernel[Args] {
	r.Helper()
	kernel, err := Lookup[Args](r, r.Load(ptx), name)
	r.Check(err)
	return kernel
}

// Linear is the shape of a one-dimensional launch.
func Linear(blocks, threads int) driver.LaunchConfig {
	return driver.LaunchConfig{Grid: driver.Dim{X: blocks}, Block: driver.Dim{X: threads}}
}

// Words views pinned memory as words.
func Words(memory driver.Pinned) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(memory.Bytes))), len(memory.Bytes)/4)
}

// Count returns count words, from first upwards.
func Count(first uint32, count int) []uint32 {
	words := make([]uint32, count)
	for i := range words {
		words[i] = first + uint32(i)
	}
	return words
}
