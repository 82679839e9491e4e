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
		config := cuda.LaunchConfig{Grid: cuda.Dim{X: 2, Y: 3, Z: 4}, Block: cuda.Dim{X: 5, Y: 6, Z: 7}}
		args := wordArgs{r.Alloc(4 * threads), 1000}
		r.Check(kernel.Launch(r.Stream, config, &args))
		args.number = 0 // too late to matter
		expectWords(r, r.Download(args.words, threads), rig.Count(1000, threads))

		r.Expect(kernel.Launch(r.Stream, rig.Linear(1, 1025), &args), cuda.ErrInvalidValue)
		r.Expect(kernel.Launch(r.Stream, rig.Linear(-1, 1), &args), cuda.ErrInvalidValue)
		r.Expect(kernel.Launch(r.Stream, rig.Linear(1, math.MinInt+1), &args), cuda.ErrInvalidValue)
	})
}

func TestLargeDynamicShared(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		kernel := rig.Kernel[wordArgs](r, bindingPTX, "reverse_words")
		config := rig.Linear(1, 256)
		config.DynamicShared = r.Device.SharedPerBlockOptIn
		words := rig.Count(0, config.DynamicShared/4)
		args := wordArgs{r.Upload(words), uint32(len(words))}

		r.Expect(kernel.Launch(r.Stream, config, &args), cuda.ErrInvalidValue)
		r.Check(kernel.AllowDynamicShared(config.DynamicShared))
		r.Check(kernel.Launch(r.Stream, config, &args))
		slices.Reverse(words)
		expectWords(r, r.Download(args.words, len(words)), words)
	})
}

func TestBadPTXComesWithTheLog(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		_, err := cuda.LoadModule(".version 8.4\n.target sm_75\n.address_size 64\n.visible .entry broken( {\n")
		r.Expect(err, cuda.ErrInvalidPTX)
		if !strings.Contains(err.Error(), "syntax error") {
			t.Errorf("no log in %q", err)
		}
	})
}

func lookupError[Args any](module cuda.Module, name string) error {
	_, err := cuda.Lookup[Args](module, name)
	return err
}

func TestLookup(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		module := r.Load(bindingPTX)
		r.Check(lookupError[struct{ nested [1]wordArgs }](module, "number_threads"))
		r.Expect(lookupError[wordArgs](module, "absent"), cuda.ErrNotFound)
		r.Expect(lookupError[struct{ nested [2]struct{ p *byte } }](module, "number_threads"), cuda.ErrInvalidValue)
		r.Expect(lookupError[struct{ p cuda.Pinned }](module, "number_threads"), cuda.ErrInvalidValue)
		r.Expect(lookupError[[2]uint64](module, "number_threads"), cuda.ErrInvalidValue)
	})
}

func TestManyGoroutines(t *testing.T) {
	const blocks, threads = 4, 256
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		kernel := rig.Kernel[wordArgs](r, bindingPTX, "number_threads")
		var workers sync.WaitGroup
		for worker := range uint32(8) {
			stream, staged := r.NewStream(), r.Pin(4*blocks*threads)
			round := func(first uint32) error {
				memory, err := cuda.Alloc(staged.Len())
				if err != nil {
					return err
				}
				return errors.Join(
					kernel.Launch(stream, rig.Linear(blocks, threads), &wordArgs{memory, first}),
					stream.CopyToHost(staged, memory),
					stream.Synchronize(),
					memory.Free())
			}
			workers.Go(func() {
				for first := worker << 16; first < worker<<16+50; first++ {
					err := r.Device.Do(func() error { return round(first) })
					if err != nil || !slices.Equal(rig.Words(staged), rig.Count(first, blocks*threads)) {
						t.Errorf("counting from %d: a wrong answer or an error: %v", first, err)
					}
				}
			})
		}
		workers.Wait()
	})
}
