package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime/cgo"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

var (
	errArgument = errors.New("invalid argument")
	errStream   = errors.New("the input stream failed")
	errStopped  = errors.New("the call was stopped")
	errFile     = errors.New("a file cannot be used")
)

// codes has the causes of each code. The first that matches counts.
var codes = []struct {
	code   C.cleave_code
	causes []error
}{
	{C.CLEAVE_ERR_STOPPED, []error{errStopped}},
	{C.CLEAVE_ERR_SHUFFLE, []error{shuffle.ErrIncomplete, shuffle.ErrMismatch}},
	{C.CLEAVE_ERR_FRAME, []error{shuffle.ErrFrame}},
	{C.CLEAVE_ERR_MEMORY, []error{syscall.ENOMEM, gpu.ErrOutOfMemory, driver.ErrOutOfMemory}},
	{C.CLEAVE_ERR_DEVICE, []error{cleave.ErrNoGPU, batch.ErrDevice}},
	{C.CLEAVE_ERR_ARGUMENT, []error{errArgument, cleave.ErrClosed, chunked.ErrUnbound, chunked.ErrUnfinished, chunked.ErrNoTuples}},
	{C.CLEAVE_ERR_STREAM, []error{errStream}},
	{C.CLEAVE_ERR_LIMIT, []error{scheme.ErrLimit, batch.ErrLimit, batch.ErrOverflow}},
	{C.CLEAVE_ERR_TYPE, []error{scheme.ErrType, batch.ErrUnsupported}},
	{C.CLEAVE_ERR_SCHEME, []error{scheme.ErrInvalid, scheme.ErrColumn}},
	{C.CLEAVE_ERR_DATA, []error{scheme.ErrValue, scheme.ErrCollision, batch.ErrMalformed, batch.ErrPacked, batch.ErrIDs, shuffle.ErrBadSample}},
	{C.CLEAVE_ERR_FILE, []error{errFile}},
}

func codeOf(err error) C.cleave_code {
	for _, entry := range codes {
		if slices.ContainsFunc(entry.causes, func(cause error) bool { return errors.Is(err, cause) }) {
			return entry.code
		}
	}
	if _, ok := errors.AsType[driver.Result](err); ok {
		return C.CLEAVE_ERR_DEVICE
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return C.CLEAVE_ERR_FILE
	}
	return C.CLEAVE_ERR_INTERNAL
}

// otherwise gives a cause to an error that has none of those with a code. Its message stays as it is.
func otherwise(cause, err error) error {
	if err == nil || codeOf(err) != C.CLEAVE_ERR_INTERNAL {
		return err
	}
	return causedError{err, cause}
}

type causedError struct {
	error
	cause error
}

func (e causedError) Unwrap() []error { return []error{e.error, e.cause} }

// call runs the body of a function of the library, and turns its error or its panic into a code and a message.
func call(report *C.cleave_error, body func() error) C.cleave_code {
	defer idle.Reset(idleAfter)
	err := recovered(body)
	if err == nil {
		return C.CLEAVE_OK
	}
	code := codeOf(err)
	if code == C.CLEAVE_ERR_MEMORY {
		err = errors.Join(err, recovered(trim)) // give the host program what the failed call had allocated
	}
	if report != nil {
		message := unsafe.Slice((*byte)(unsafe.Pointer(&report.message)), len(report.message))
		text := err.Error()
		text = text[:min(len(text), len(message)-1)]
		copy(message, strings.ToValidUTF8(text, "?")+"\x00")
	}
	return code
}

// recovered returns the error of body, or its panic, which would otherwise end the host process.
func recovered(body func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	return body()
}

// need returns a pointer that the caller had to give. It and [held] panic, for [call] to report.
func need[T any](pointer *T, name string) *T {
	if pointer == nil {
		panic(fmt.Errorf("%w: %s is NULL", errArgument, name))
	}
	return pointer
}

// A resource is what the private data of a C struct stands for.
type resource interface{ Release() }

func hold(r resource) C.uintptr_t { return C.uintptr_t(cgo.NewHandle(r)) }

// A release is a resource that is only ever released.
type release func()

func (r release) Release() { r() }

func held[T resource](handle C.uintptr_t) T {
	if handle == 0 {
		panic(fmt.Errorf("%w: it has been released, or was never filled in", errArgument))
	}
	return cgo.Handle(handle).Value().(T)
}

//export cleaveRelease
func cleaveRelease(handle C.uintptr_t) {
	call(nil, func() error {
		held[resource](handle).Release()
		cgo.Handle(handle).Delete()
		return nil
	})
}
