// Package gpu is cleave's CUDA backend, which keeps batches in device memory, and routes and moves them there. An engine
// opens it. A program needs this package only to bring memory of its own: see [Wrap] and [Allocator].
//
// Every call returns when its work on the device is done, so its result can be used on any stream. Once the pool of
// device memory is warm, partitioning a resident batch allocates nothing and waits for the device once.
//
// Concurrent calls each have a stream and pinned memory of their own, so that their uploads, kernels and downloads
// overlap. [OnStream] puts a call on the caller's stream instead. Whoever queues work of their own on a result must hold
// the result until that work is done, or export it through package arrowc.
package gpu

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
)

// ErrOutOfMemory marks a call that needed more memory than the device had, even once the pool had given up what was
// idle. The engine stays usable.
var ErrOutOfMemory = errors.New("out of GPU memory")

// A gpu is the [backend.Device].
type gpu struct {
	device     driver.Device
	properties driver.Properties
	module     driver.Module
	kernels    map[string]driver.Kernel
	memory     *pool
	queues     queues
	tables     tables

	open   sync.RWMutex // read-locked by each call
	closed bool
}

// Open loads the kernels on a GPU, counted from 0, or in another library's context unless that is zero. It is for
// cleave's own use.
func Open(ordinal int, context cuda.Context) (backend.Device, error) {
	device, err := cuda.Open(ordinal, context)
	if err != nil {
		return nil, typed(err)
	}
	g := &gpu{device: device, properties: device.Properties(), kernels: map[string]driver.Kernel{}}
	g.memory = newPool(device, os.Getenv("CLEAVE_GPU_POOL"))
	g.queues.turns = make(chan struct{}, maxQueues)
	g.tables.byDigest = map[digest]*residentTable{}
	if err := g.start(); err != nil {
		return nil, errors.Join(typed(err), g.Close())
	}
	return g, nil
}

func (g *gpu) start() error {
	if d := g.properties; d.ComputeMajor*10+d.ComputeMinor < 75 {
		return fmt.Errorf("%s has compute capability %d.%d, and 7.5 or newer is needed: %w (%w)",
			d.Name, d.ComputeMajor, d.ComputeMinor, errors.ErrUnsupported, driver.ErrNoDevice)
	}
	_, total, err := g.device.MemoryInfo()
	if err != nil {
		return err
	}
	g.memory.idleLimit = total / 4
	return g.device.Do(g.loadKernels)
}

func (g *gpu) Name() string { return g.properties.Name }

func (g *gpu) Ordinal() int { return g.properties.Ordinal }

func (g *gpu) Trim() error { return g.memory.trim() }

func (g *gpu) Close() error {
	g.open.Lock()
	defer g.open.Unlock()
	if g.closed {
		return nil
	}
	g.closed = true
	g.tables.evictAll()
	err := g.device.Do(func() error { return errors.Join(g.queues.destroy(), g.unloadKernels()) })
	return errors.Join(err, g.memory.close())
}

// typed makes the driver's want of memory match [ErrOutOfMemory].
func typed(err error) error {
	if errors.Is(err, driver.ErrOutOfMemory) && !errors.Is(err, ErrOutOfMemory) {
		return fmt.Errorf("%w: %w", ErrOutOfMemory, err)
	}
	return err
}
