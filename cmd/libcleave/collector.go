package main

// #include "bridge.h"
import "C"

import (
	"context"
	"io"
	"unsafe"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/pump"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

type collector struct {
	*shuffle.Collector
	stage    *chunked.Stage
	bound    *chunked.Bound
	onDevice bool
}

func (c *collector) Release() {
	c.Close()
	c.stage.Release()
}

func collectorOf(handle *C.cleave_collector) *collector {
	return held[*collector](need(handle, "the collector").private_data)
}

//export cleaveCollectorOpen
func cleaveCollectorOpen(from *C.cleave_stage, given *C.cleave_collector_options, out *C.cleave_collector, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		s := stageOf(from)
		bound, err := s.Bound()
		if err != nil {
			return err
		}
		var options shuffle.CollectorOptions
		if given != nil {
			options = shuffle.CollectorOptions{
				Budget: int(given.budget), TempDir: C.GoString(given.temp_dir),
				OnDevice: bool(given.on_device), DeviceBudget: int(given.device_budget),
			}
		}
		if options.OnDevice { // which would otherwise mean the host, where there is no GPU
			if _, err := bound.Engine.GPU(); err != nil {
				return err
			}
		}
		c, err := bound.NewCollector(options)
		if err != nil {
			return otherwise(errArgument, err)
		}
		out.private_data = hold(&collector{c, s.Retain(), bound, options.OnDevice})
		return nil
	})
}

//export cleaveCollectorAdd
func cleaveCollectorAdd(handle *C.cleave_collector, given *C.cleave_packed, until *C.cleave_until, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		defer C.cleave_packed_release(need(given, "the frame"))
		c, use := collectorOf(handle), briefly
		if c.onDevice && bool(given.on_device) {
			use = forGood
		}
		frame, err := takePacked(c.bound.Engine, given, use)
		if err != nil {
			return err
		}
		defer frame.Release()
		return patiently(until, func(ctx context.Context) error { return c.Add(ctx, frameOf(frame)) })
	})
}

//export cleaveCollectorReceive
func cleaveCollectorReceive(handle *C.cleave_collector, read C.cleave_read, state C.uintptr_t, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need((*byte)(unsafe.Pointer(read)), "the function that reads")
		return collectorOf(handle).Receive(context.Background(), reader{read, state})
	})
}

// A reader is the caller's source of bytes.
type reader struct {
	read  C.cleave_read
	state C.uintptr_t
}

func (r reader) Read(to []byte) (int, error) {
	if len(to) == 0 {
		return 0, nil
	}
	switch n := int(C.call_read(r.read, r.state, unsafe.Pointer(&to[0]), C.size_t(len(to)))); {
	case n == 0:
		return 0, io.EOF
	case n < 0 || n > len(to):
		return 0, errStream
	default:
		return n, nil
	}
}

//export cleaveCollectorWait
func cleaveCollectorWait(handle *C.cleave_collector, until *C.cleave_until, report *C.cleave_error) C.cleave_code {
	return call(report, func() error { return patiently(until, collectorOf(handle).Wait) })
}

//export cleaveCollectorLabels
func cleaveCollectorLabels(handle *C.cleave_collector, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		labels, err := collectorOf(handle).Labels()
		return give(out, func() ([]byte, error) { return mem.View[byte](labels), err })
	})
}

//export cleaveCollectorStats
func cleaveCollectorStats(handle *C.cleave_collector, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error { return giveJSON(out, collectorOf(handle).Stats()) })
}

//export cleaveCollectorRead
func cleaveCollectorRead(
	handle *C.cleave_collector, label C.int64_t, out *C.cleave_result, until *C.cleave_until, report *C.cleave_error,
) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		c := collectorOf(handle)
		return patiently(until, func(ctx context.Context) error {
			r, err := c.read(ctx, scheme.Label(label))
			if err != nil {
				return otherwise(errArgument, err)
			}
			return giveResult(r, out)
		})
	})
}

func (c *collector) read(ctx context.Context, label scheme.Label) (*chunked.Result, error) {
	if !c.onDevice {
		return c.bound.Collect(ctx, c.Collector, label)
	}
	b, err := c.Batch(ctx, label)
	if err != nil {
		return nil, err
	}
	return c.bound.ResultOf(b), nil
}

//export cleaveCollectorAbort
func cleaveCollectorAbort(handle C.uintptr_t) {
	call(nil, func() error {
		held[*collector](handle).Close()
		return nil
	})
}

// A cursor goes through the batches of one partition, and reads one ahead.
type cursor struct{ *pump.Pump[collected] }

type collected struct{ *chunked.Result }

func (collected) Size() int { return 1 }

func (c cursor) Release() { <-c.Stop(cleave.ErrClosed) }

//export cleaveCursorOpen
func cleaveCursorOpen(handle *C.cleave_collector, label C.int64_t, out *C.cleave_cursor, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		c, batches := collectorOf(handle), cursor{pump.Start[collected](0)}
		read := func(ctx context.Context) error {
			for b, err := range c.Batches(ctx, scheme.Label(label)) {
				if err == nil {
					err = batches.Put(collected{c.bound.ResultOf(b.Slice(0, b.Rows))})
				}
				if err != nil {
					return otherwise(errArgument, err)
				}
			}
			return nil
		}
		out.private_data = hold(batches)
		return batches.Add(pump.Task{Run: func(ctx context.Context) error { return recovered(func() error { return read(ctx) }) }})
	})
}

//export cleaveCursorNext
func cleaveCursorNext(handle *C.cleave_cursor, out *C.cleave_result, until *C.cleave_until, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		batches := held[cursor](need(handle, "the cursor").private_data)
		if err := awaitItem(batches.Pump, until); err != nil {
			return err
		}
		next, ok, err := batches.Take()
		if ok {
			return giveResult(next.Result, out)
		}
		if err == nil {
			C.clear_result(out)
		}
		return err
	})
}
