package cuda_test

import (
	"slices"
	"testing"

	"github.com/cleave-go/cleave/internal/driver"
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
		_, err := r.Device.Alloc(1 << 46)
		r.Expect(err, driver.ErrOutOfMemory)
		for _, size := range []int{0, -1} {
			_, err = r.Device.Alloc(size)
			r.Expect(err, driver.ErrInvalidValue)
			_, err = r.Device.AllocPinned(size)
			r.Expect(err, driver.ErrInvalidValue)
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
		source, memory, pinned := r.Upload(rig.Count(1, 4)), r.Alloc(16), r.Pin(20)
		clear(pinned.Bytes)
		r.Check(r.Device.Memset(r.Stream, memory, 0xab, 16))
		r.Check(r.Device.Copy(r.Stream, memory.Add(4), source.Add(8), 8))
		r.Check(r.Device.CopyToHost(r.Stream, pinned.Slice(4, 20), memory))
		r.Check(r.Device.CopyToHost(r.Stream, driver.Pinned{}, 0))
		r.Expect(r.Device.Memset(r.Stream, memory, 0, -1), driver.ErrInvalidValue)
		r.Check(r.Device.SynchronizeStream(r.Stream))
		expectWords(r, rig.Words(pinned), []uint32{0, 0xabababab, 3, 4, 0xabababab})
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
		uploaded, err := r.Device.NewEvent()
		r.Check(err)
		r.Check(r.Device.Record(r.Stream, uploaded))

		r.Stream = r.NewStream()
		r.Check(r.Device.Follow(r.Stream, uploaded))
		r.Check(r.Device.DestroyEvent(uploaded))
		expectWords(r, r.Download(memory, len(words)), words)
	})
}

func TestEventPolling(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		const size = 1 << 20
		end, memory := r.NewEvent(), r.Alloc(size)
		r.Check(r.Device.Memset(r.Stream, memory, 0, size))
		r.Check(r.Device.Record(r.Stream, end))
		for done := false; !done; {
			var err error
			done, err = r.Device.IsDone(end)
			r.Check(err)
		}
	})
}
