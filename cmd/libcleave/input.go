package main

// #include "bridge.h"
import "C"

import (
	"context"
	"fmt"
	"syscall"
	"unsafe"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/arrowc"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
)

func goSchema(s *C.struct_ArrowSchema) *arrowc.Schema { return (*arrowc.Schema)(unsafe.Pointer(s)) }
func goArray(a *C.struct_ArrowArray) *arrowc.Array    { return (*arrowc.Array)(unsafe.Pointer(a)) }
func goDeviceArray(a *C.struct_ArrowDeviceArray) *arrowc.DeviceArray {
	return (*arrowc.DeviceArray)(unsafe.Pointer(a))
}

// callOn is [call] for a function that has an input. It releases whatever of that the body has not moved.
func callOn(input *C.cleave_input, report *C.cleave_error, body func() error) C.cleave_code {
	return call(report, func() error {
		defer C.stream_release(need(input, "the input").stream)
		if input.array != nil {
			defer goArray(input.array).Release()
		}
		if input.device_array != nil {
			defer goDeviceArray(input.device_array).Array.Release()
		}
		return body()
	})
}

// sourceOf returns the rows of an input, with an engine that has the options and is on their device. If a loop over
// its chunks breaks off, the next loop goes on from there.
func sourceOf(input *C.cleave_input, options cleave.Options) (source chunked.Source, err error) {
	array, deviceArray := goArray(input.array), goDeviceArray(input.device_array)
	if deviceArray != nil && (deviceArray.DeviceType == C.ARROW_DEVICE_CUDA || deviceArray.DeviceType == C.ARROW_DEVICE_CUDA_MANAGED) {
		options.Device = int(deviceArray.DeviceID)
	}
	if source.Engine, err = engineFor(options); err != nil {
		return source, err
	}
	source.FirstRow = uint64(input.first_row)

	switch {
	case input.stream != nil && array == nil && deviceArray == nil:
		err = readStream(&source, input.stream)
	case input.stream == nil && (array == nil) != (deviceArray == nil):
		source.Schema, err = arrowc.ImportSchema(goSchema(need(input.schema, "the input's schema")))
		source.Chunks = func(yield func(*batch.Batch, error) bool) {
			onHost, onDevice := array, deviceArray
			array, deviceArray = nil, nil // it is given only once
			if onHost != nil {
				yield(arrowc.Import(source.Schema, onHost))
			} else if onDevice != nil {
				yield(arrowc.ImportDevice(context.Background(), source.Engine, source.Schema, onDevice))
			}
		}
	default:
		err = fmt.Errorf("%w: the input must have exactly one of an array, a device array and a stream", errArgument)
	}
	return source, err
}

func readStream(source *chunked.Source, stream *C.struct_ArrowArrayStream) (err error) {
	if stream.release == nil {
		return fmt.Errorf("%w: the stream has been released or read already", errArgument)
	}
	failure := func(code C.int) error {
		if message := C.stream_error(stream); message != nil {
			return fmt.Errorf("%w: %s", errStream, C.GoString(message))
		}
		return fmt.Errorf("%w: %w", errStream, syscall.Errno(code))
	}

	schema := new(C.struct_ArrowSchema)
	if code := C.stream_schema(stream, schema); code != 0 {
		return failure(code)
	}
	defer goSchema(schema).Release()
	source.Schema, err = arrowc.ImportSchema(goSchema(schema))
	source.Chunks = func(yield func(*batch.Batch, error) bool) {
		for {
			array := new(C.struct_ArrowArray)
			if code := C.stream_next(stream, array); code != 0 {
				yield(nil, failure(code))
				return
			}
			if array.release == nil || !yield(arrowc.Import(source.Schema, goArray(array))) {
				return
			}
		}
	}
	return err
}
