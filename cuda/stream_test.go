package cuda_test

import (
	"slices"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func expectWords(r rig.Rig, got, want []uint32) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("got  %#x\nwant %#x", got, want)
	}
}

func TestAlloc(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		_, err := cuda.Alloc(1 << 46)
		r.Expect(err, cuda.ErrOutOfMemory)
		for _, size := range []int{0, -1} {
			_, err = cuda.Alloc(size)
			r.Expect(err, cuda.ErrInvalidValue)
			_, err = cuda.AllocPinned(size)
			r.Expect(err, cuda.ErrInvalidValue)
		}
		for _, size := range []int{1, 255, 4097} {
			if memory := r.Alloc(size); memory%256 != 0 {
				t.Errorf("%d bytes at %#x", size, memory)
			}
		}
	})
}

func TestCopiesAndMemset(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		source, memory, staged := r.Upload(rig.Count(1, 4)), r.Alloc(16), r.Pin(20)
		clear(staged.Bytes())
		r.Check(r.Stream.Memset(memory, 0xab, 16))
		r.Check(r.Stream.Copy(memory.Add(4), source.Add(8), 8))
		r.Check(r.Stream.CopyToHost(staged.Slice(4, 20), memory))
		r.Check(r.Stream.CopyToHost(cuda.Pinned{}, 0))
		r.Expect(r.Stream.Memset(memory, 0, -1), cuda.ErrInvalidValue)
		r.Check(r.Stream.Synchronize())
		expectWords(r, rig.Words(staged), []uint32{0, 0xabababab, 3, 4, 0xabababab})
	})
}

func TestDefaultStream(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		r.Stream = 0
		expectWords(r, r.Download(r.Upload(rig.Count(1, 4)), 4), rig.Count(1, 4))
	})
}

func TestEventOrdersStreams(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		words := rig.Count(1, 1<<16)
		memory := r.Upload(words)
		uploaded, err := cuda.NewEvent()
		r.Check(err)
		r.Check(r.Stream.Record(uploaded))

		r.Stream = r.NewStream()
		r.Check(r.Stream.Wait(uploaded))
		r.Check(uploaded.Destroy())
		expectWords(r, r.Download(memory, len(words)), words)
	})
}

func TestEventPollingAndTiming(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		const size = 1 << 20
		start, end, memory := r.NewEvent(), r.NewEvent(), r.Alloc(size)
		_, err := end.Since(start)
		r.Expect(err, cuda.ErrInvalidHandle)

		r.Check(r.Stream.Record(start))
		r.Check(r.Stream.Memset(memory, 0, size))
		r.Check(r.Stream.Record(end))
		for done := false; !done; {
			done, err = end.Done()
			r.Check(err)
		}
		if elapsed, err := end.Since(start); elapsed <= 0 || err != nil {
			t.Errorf("the memset took %v (%v)", elapsed, err)
		}
	})
}
