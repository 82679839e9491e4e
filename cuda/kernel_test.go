package cuda_test

import (
	_ "embed"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

//go:embed testdata/binding.ptx
var bindingPTX string

// wordArgs is the layout of both kernels' parameters.
type wordArgs struct {
	words  cuda.DevicePtr
	number uint32
}

func TestLaunch(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		const threads = 2 * 3 * 4 * 5 * 6 * 7
		kernel := rig.Kernel[wordArgs](r, bindingPTX, "number_threads")
		config := driver.LaunchConfig{Grid: driver.Dim{X: 2, Y: 3, Z: 4}, Block: driver.Dim{X: 5, Y: 6, Z: 7}}
		args := wordArgs{r.Alloc(4 * threads), 1000}
		r.Check(kernel.Launch(r.Stream, config, &args))
		args.number = 0 // too late to matter
		expectWords(r, r.Download(args.words, threads), rig.Count(1000, threads))

		r.Expect(kernel.Launch(r.Stream, rig.Linear(1, 1025), &args), driver.ErrInvalidValue)
		r.Expect(kernel.Launch(r.Stream, rig.Linear(-1, 1), &args), driver.ErrInvalidValue)
		r.Expect(kernel.Launch(r.Stream, rig.Linear(1, math.MinInt+1), &args), driver.ErrInvalidValue)
	})
}

func TestLargeDynamicShared(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		kernel := rig.Kernel[wordArgs](r, bindingPTX, "reverse_words")
		config := rig.Linear(1, 256)
		config.DynamicShared = r.Device.Properties().SharedPerBlockOptIn
		words := rig.Count(0, config.DynamicShared/4)
		args := wordArgs{r.Upload(words), uint32(len(words))}

		r.Expect(kernel.Launch(r.Stream, config, &args), driver.ErrInvalidValue)
		r.Check(r.Device.AllowDynamicShared(kernel.Kernel, config.DynamicShared))
		r.Check(kernel.Launch(r.Stream, config, &args))
		slices.Reverse(words)
		expectWords(r, r.Download(args.words, len(words)), words)
	})
}

func TestBadPTXComesWithTheLog(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		_, err := r.Device.LoadModule(".version 8.4\n.target sm_75\n.address_size 64\n.visible .entry broken( {\n")
		r.Expect(err, driver.ErrInvalidPTX)
		if !strings.Contains(err.Error(), "syntax error") {
			t.Errorf("no log in %q", err)
		}
	})
}

func TestAnAbsentKernel(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		_, err := r.Device.Kernel(r.Load(bindingPTX), "absent")
		r.Expect(err, driver.ErrNotFound)
	})
}

func TestManyGoroutines(t *testing.T) {
	const blocks, threads = 4, 256
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		kernel := rig.Kernel[wordArgs](r, bindingPTX, "number_threads")
		var workers sync.WaitGroup
		for worker := range uint32(8) {
			stream, pinned := r.NewStream(), r.Pin(4*blocks*threads)
			round := func(first uint32) error {
				memory, err := r.Device.Alloc(len(pinned.Bytes))
				if err != nil {
					return err
				}
				return errors.Join(
					kernel.Launch(stream, rig.Linear(blocks, threads), &wordArgs{memory, first}),
					r.Device.CopyToHost(stream, pinned, memory),
					r.Device.SynchronizeStream(stream),
					r.Device.Free(memory))
			}
			workers.Go(func() {
				for first := worker << 16; first < worker<<16+50; first++ {
					err := r.Device.Do(func() error { return round(first) })
					if err != nil || !slices.Equal(rig.Words(pinned), rig.Count(first, blocks*threads)) {
						t.Errorf("counting from %d: a wrong answer or an error: %v", first, err)
					}
				}
			})
		}
		workers.Wait()
	})
}
