package cleave_test

import (
	"errors"
	"testing"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/simdriver/rig"
	"github.com/cleave-go/cleave/internal/simdriver/simctl"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
)

// An emptyAllocator has no memory, and notes the stream for which it was asked.
type emptyAllocator struct{ stream cuda.Stream }

func (a *emptyAllocator) Allocate(_ int, stream cuda.Stream) (cuda.DevicePtr, error) {
	a.stream = stream
	return 0, errors.New("empty")
}

func (*emptyAllocator) Free(cuda.DevicePtr, int, cuda.Stream) {}

func TestTheCallersContextStreamAndAllocator(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		context, err := cuda.CurrentContext()
		r.Check(err)
		engine, err := cleave.Open(cleave.Options{Backend: cleave.GPU, Context: context, Device: 99})
		r.Check(err)
		defer engine.Close()
		record := workload.SmallBatches.Batch(0)
		p, err := engine.New(scheme.Hash{Keys: []string{workload.Key}, Partitions: 4}, record.Schema())
		r.Check(err)

		allocator := new(emptyAllocator)
		_, err = p.Partition(cleave.OnStream(t.Context(), r.Stream, allocator), record)
		r.Expect(err, gpu.ErrOutOfMemory)
		if allocator.stream != r.Stream {
			t.Errorf("the allocator was given stream %v, want %v", allocator.stream, r.Stream)
		}
		parts, err := p.Partition(cleave.OnStream(t.Context(), r.Stream, nil), record)
		r.Check(err)
		parts.Release()
	})
}

func TestACPUEngineHasNoGPU(t *testing.T) {
	r := rig.Rig{TB: t}
	engine, err := cleave.Open(cleave.Options{Backend: cleave.CPU})
	r.Check(err)
	_, err = engine.GPU()
	r.Expect(err, cleave.ErrNoGPU)
	r.Check(engine.Close())
	_, err = engine.GPU()
	r.Expect(err, cleave.ErrClosed)
}
