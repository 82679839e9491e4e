package main

// #include "bridge.h"
import "C"

import (
	"context"
	"fmt"
	"syscall"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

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
		defer releaseInput(need(input, "the input"))
		return body()
	})
}

// releaseInput releases whatever of an input, which may be nil, has not been moved.
func releaseInput(input *C.cleave_input) {
	if input == nil {
		return
	}
	C.stream_release(input.stream)
	if input.array != nil {
		goArray(input.array).Release()
	}
	if input.device_array != nil {
		goDeviceArray(input.device_array).Array.Release()
	}
}

// moveInput returns an input that has the arrays and the stream of another, and borrows its schema.
func moveInput(from *C.cleave_input) *C.cleave_input {
	to := &C.cleave_input{schema: from.schema}
	if from.array != nil {
		to.array, from.array.release = new(*from.array), nil
	}
	if from.device_array != nil {
		to.device_array, from.device_array.array.release = new(*from.device_array), nil
	}
	if from.stream != nil {
		to.stream, from.stream.release = new(*from.stream), nil
	}
	return to
}

// A form says what the schema and the arrays of an input are.
type form bool

const (
	asTable  form = false // a struct of columns
	asColumn form = true  // one plain column, which is read as a table of it alone
)

func (f form) importSchema(schema *C.struct_ArrowSchema) (*arrow.Schema, error) {
	if f == asColumn {
		if schema = C.wrap_schema(schema); schema == nil {
			return nil, syscall.ENOMEM
		}
		defer C.free(unsafe.Pointer(schema))
	}
	return arrowc.ImportSchema(goSchema(schema))
}

// importArray moves an array.
func (f form) importArray(source *chunked.Source, array *C.struct_ArrowDeviceArray) (*batch.Batch, error) {
	if f == asColumn && !C.wrap_array(arrayIn(array)) {
		goDeviceArray(array).Array.Release()
		return nil, syscall.ENOMEM
	}
	return arrowc.ImportDevice(context.Background(), source.Engine, source.Schema, goDeviceArray(array))
}

// onHost returns a device array that is on the CPU, and still empty.
func onHost() *C.struct_ArrowDeviceArray {
	return &C.struct_ArrowDeviceArray{device_type: C.ARROW_DEVICE_CPU}
}

// sourceOf returns the rows of an input, with an engine that has the options and is on their device. If a loop over
// its chunks breaks off, the next loop goes on from there.
func sourceOf(input *C.cleave_input, options cleave.Options) (chunked.Source, error) {
	return asTable.sourceOf(input, options)
}

func (f form) sourceOf(input *C.cleave_input, options cleave.Options) (source chunked.Source, err error) {
	array, deviceArray := input.array, input.device_array
	if deviceArray != nil && (deviceArray.device_type == C.ARROW_DEVICE_CUDA || deviceArray.device_type == C.ARROW_DEVICE_CUDA_MANAGED) {
		options.Device = int(deviceArray.device_id)
	}
	if source.Engine, err = engineFor(options); err != nil {
		return source, err
	}
	source.FirstRow = uint64(input.first_row)

	switch {
	case input.stream != nil && array == nil && deviceArray == nil:
		err = f.readStream(&source, input.stream)
	case input.stream == nil && (array == nil) != (deviceArray == nil):
		source.Schema, err = f.importSchema(need(input.schema, "the input's schema"))
		given := false
		source.Chunks = func(yield func(*batch.Batch, error) bool) {
			if given {
				return
			}
			given = true
			if array != nil {
				deviceArray = onHost()
				deviceArray.array, array.release = *array, nil
			}
			yield(f.importArray(&source, deviceArray))
		}
	default:
		err = fmt.Errorf("%w: the input must have exactly one of an array, a device array and a stream", errArgument)
	}
	return source, err
}

func (f form) readStream(source *chunked.Source, stream *C.struct_ArrowArrayStream) (err error) {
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
	source.Schema, err = f.importSchema(schema)
	source.Chunks = func(yield func(*batch.Batch, error) bool) {
		for {
			next := onHost()
			if code := C.stream_next(stream, arrayIn(next)); code != 0 {
				yield(nil, failure(code))
				return
			}
			if next.array.release == nil || !yield(f.importArray(source, next)) {
				return
			}
		}
	}
	return err
}

func goStrings(texts **C.char, count C.size_t, what string) (converted []string) {
	if count == 0 {
		return nil
	}
	for _, text := range unsafe.Slice(need(texts, what), count) {
		converted = append(converted, C.GoString(need(text, what)))
	}
	return converted
}
