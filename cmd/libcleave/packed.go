package main

// #include "bridge.h"
import "C"

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"unsafe"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
)

//export cleavePack
func cleavePack(input *C.cleave_input, out *C.cleave_packed, report *C.cleave_error) C.cleave_code {
	return callOn(input, report, func() error {
		source, err := sourceOf(input, cleave.Options{})
		if err != nil {
			return err
		}
		return givePacked(out, func() (*batch.Packed, error) {
			return withIndex(source, func(s chunked.Source) (*batch.Packed, error) { return chunked.Pack(context.Background(), s) })
		})
	})
}

//export cleaveExportPacked
func cleaveExportPacked(result C.uintptr_t, partition C.int64_t, out *C.cleave_packed, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		return givePacked(out, func() (*batch.Packed, error) {
			return held[*chunked.Result](result).Pack(context.Background(), int(partition))
		})
	})
}

//export cleaveCopyPacked
func cleaveCopyPacked(given *C.cleave_packed, to C.int32_t, out *C.cleave_packed, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		return copyPacked(given, int(to), (*cleave.Engine).UploadPacked, (*cleave.Engine).DownloadPacked, out)
	})
}

type transfer func(*cleave.Engine, context.Context, *batch.Packed) (*batch.Packed, error)

// copyPacked fills out with a copy on a device, or on the host.
func copyPacked(given *C.cleave_packed, to int, upload, download transfer, out *C.cleave_packed) error {
	engine, err := engineOf(need(given, "what is to be copied"))
	move, use := download, forGood
	switch {
	case err != nil:
	case to == C.CLEAVE_HOST && bool(given.on_device):
		use = briefly
	case to == C.CLEAVE_HOST:
	case bool(given.on_device):
		err = fmt.Errorf("%w: the body is on GPU %d already", errArgument, given.device)
	default:
		move, use = upload, briefly
		if engine, err = engineFor(cleave.Options{Device: to}); err == nil {
			_, err = engine.GPU() // without which an upload leaves the body on the host
		}
	}
	if err != nil {
		return err
	}
	lent := *given
	lent.release = nil
	packed, err := takePacked(engine, &lent, use)
	if err != nil {
		return err
	}
	defer packed.Release()
	return givePacked(out, func() (*batch.Packed, error) { return move(engine, context.Background(), packed) })
}

//export cleaveUnpack
func cleaveUnpack(first *C.cleave_packed, count C.size_t, out *C.cleave_result, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		if count == 0 {
			return fmt.Errorf("%w: there is nothing to unpack", errArgument)
		}
		given := unsafe.Slice(need(first, "the packed batch"), count)
		var all []*batch.Packed
		defer func() {
			mem.ReleaseAll(all)
			for i := range given {
				C.cleave_packed_release(&given[i])
			}
		}()
		need(out, "out")
		engine, err := engineOf(first)
		if err != nil {
			return err
		}
		for i := range given {
			packed, err := takePacked(engine, &given[i], forGood) // even a join shares an ordered dictionary
			if err != nil {
				return err
			}
			all = append(all, packed)
		}
		var b *batch.Batch
		if count == 1 {
			b, err = engine.Unpack(context.Background(), all[0])
		} else {
			b, err = engine.UnpackAll(context.Background(), all...)
		}
		if err != nil {
			return err
		}
		return giveResult(chunked.ResultOf(engine, b), out)
	})
}

// engineOf returns an engine that is on the device of a packed batch.
func engineOf(given *C.cleave_packed) (*cleave.Engine, error) {
	if given.on_device {
		return engineFor(cleave.Options{Device: int(given.device)})
	}
	return engineFor(cleave.Options{})
}

// bodyAlignment is what Arrow's widest values need.
const bodyAlignment = 16

// A duration says how long a body is needed.
type duration bool

const (
	briefly duration = false // until the call returns
	forGood duration = true
)

// takePacked moves a packed batch. It copies the header, and a body on the host that is not aligned or is lent for too
// short a time. After an error, release what it was given.
func takePacked(engine *cleave.Engine, given *C.cleave_packed, needed duration) (*batch.Packed, error) {
	if given.header == nil || given.body == nil && given.body_size > 0 {
		return nil, fmt.Errorf("%w: a packed batch lacks its header or its body, or has been moved", errArgument)
	}
	lasts := needed == briefly || given.release != nil
	if bool(given.on_device) && !lasts {
		return nil, fmt.Errorf("%w: a body that stays on a GPU needs a release callback", errArgument)
	}
	packed := &batch.Packed{Header: slices.Clone(bytesAt(given.header, given.header_size))}
	if given.on_device {
		device, err := reach(engine, given)
		if err != nil {
			return nil, err
		}
		packed.Device = device
	}
	moved := new(*given)
	*given = C.cleave_packed{}
	letGo := func() { C.cleave_packed_release(moved) }
	switch {
	case moved.body_size == 0:
		letGo()
	case bool(moved.on_device):
		packed.Body = gpu.Wrap(cuda.DevicePtr(uintptr(moved.body)), int(moved.body_size), letGo)
	case uintptr(moved.body)%bodyAlignment == 0 && lasts:
		packed.Body = mem.WrapHost(bytesAt(moved.body, moved.body_size), letGo)
	default:
		defer letGo()
		packed.Body = batch.NewBuffer(pool, int(moved.body_size))
		copy(batch.Bytes(packed.Body), bytesAt(moved.body, moved.body_size))
	}
	return packed, nil
}

// reach returns the device of a body, once that has been written.
func reach(engine *cleave.Engine, given *C.cleave_packed) (backend.Device, error) {
	opened, err := engine.GPU()
	if err != nil {
		return nil, err
	}
	device := opened.(backend.Device)
	if device.Ordinal() != int(given.device) {
		return nil, fmt.Errorf("%w: a body is on GPU %d, not on GPU %d", batch.ErrDevice, given.device, device.Ordinal())
	}
	if given.stream == 0 {
		return device, nil
	}
	event, destroy, err := device.Signal(gpu.OnStream(context.Background(), cuda.Stream(given.stream), nil))
	if err != nil {
		return nil, err
	}
	defer destroy()
	return device, device.Await(context.Background(), event)
}

func bytesAt(address unsafe.Pointer, size C.size_t) []byte {
	return unsafe.Slice((*byte)(address), size)
}

// givePacked fills out with what pack returns.
func givePacked(out *C.cleave_packed, pack func() (*batch.Packed, error)) error {
	need(out, "out")
	packed, err := pack()
	if err != nil {
		return err
	}
	var holder resource = packed
	address, size := uintptr(0), mem.Len(packed.Body)
	device, onDevice := packed.Device.(backend.Device)
	switch {
	case size == 0:
	case onDevice:
		address, holder = uintptr(batch.Address(packed.Body)), release(device.Lend([]batch.Buffer{packed.Body}))
		packed.Release()
	default:
		address = uintptr(unsafe.Pointer(&batch.Bytes(packed.Body)[0]))
	}
	header, handle := unsafe.Pointer(unsafe.SliceData(packed.Header)), hold(holder)
	if !C.give_packed(out, header, C.size_t(len(packed.Header)), C.uintptr_t(address), C.size_t(size), handle) {
		cleaveRelease(handle)
		return syscall.ENOMEM
	}
	if onDevice {
		out.on_device, out.device = true, C.int32_t(device.Ordinal())
	}
	return nil
}
