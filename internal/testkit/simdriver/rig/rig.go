// Package rig keeps the tests of the binding and of the test driver short. What it creates is
// released when the test ends, and any error fails the test.
package rig

import (
	"errors"
	"slices"
	"testing"
	"unsafe"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

// A Rig is a device and a stream, inside [cuda.Device.Do].
type Rig struct {
	testing.TB
	Device *cuda.Device
	Stream cuda.Stream
}

// Run calls test with the device's context current, and checks that it leaks nothing.
func Run(t testing.TB, device *cuda.Device, test func(r Rig)) {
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

func (r Rig) own(err error, release func() error) {
	r.Helper()
	r.Check(err)
	r.Cleanup(func() { r.Check(r.Device.Do(release)) })
}

// NewStream creates another stream.
func (r Rig) NewStream() cuda.Stream {
	stream, err := cuda.NewStream()
	r.own(err, stream.Destroy)
	return stream
}

// NewEvent creates a timing event.
func (r Rig) NewEvent() cuda.Event {
	event, err := cuda.NewTimingEvent()
	r.own(err, event.Destroy)
	return event
}

// Alloc allocates device memory.
func (r Rig) Alloc(size int) cuda.DevicePtr {
	memory, err := cuda.Alloc(size)
	r.own(err, memory.Free)
	return memory
}

// Pin allocates pinned memory.
func (r Rig) Pin(size int) cuda.Pinned {
	memory, err := cuda.AllocPinned(size)
	r.own(err, memory.Free)
	return memory
}

// Load loads a module.
func (r Rig) Load(ptx string) cuda.Module {
	module, err := cuda.LoadModule(ptx)
	r.own(err, module.Unload)
	return module
}

// Upload returns new device memory, and queues a copy of words to it on the rig's stream.
func (r Rig) Upload(words []uint32) cuda.DevicePtr {
	staged, memory := r.Pin(4*len(words)), r.Alloc(4*len(words))
	copy(Words(staged), words)
	r.Check(r.Stream.CopyToDevice(memory, staged))
	return memory
}

// Download waits for the rig's stream, and returns count words of device memory.
func (r Rig) Download(memory cuda.DevicePtr, count int) []uint32 {
	r.Helper()
	staged := r.Pin(4 * count)
	r.Check(r.Stream.CopyToHost(staged, memory))
	r.Check(r.Stream.Synchronize())
	return slices.Clone(Words(staged))
}

// Kernel loads ptx and looks up one of its kernels.
func Kernel[Args any](r Rig, ptx, name string) cuda.Kernel[Args] {
	r.Helper()
	kernel, err := cuda.Lookup[Args](r.Load(ptx), name)
	r.Check(err)
	return kernel
}

// Linear is the shape of a one-dimensional launch.
func Linear(blocks, threads int) cuda.LaunchConfig {
	return cuda.LaunchConfig{Grid: cuda.Dim{X: blocks}, Block: cuda.Dim{X: threads}}
}

// Words views pinned memory as words.
func Words(memory cuda.Pinned) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(memory.Bytes()))), memory.Len()/4)
}

// Count returns count words, from first upwards.
func Count(first uint32, count int) []uint32 {
	words := make([]uint32, count)
	for i := range words {
		words[i] = first + uint32(i)
	}
	return words
}
