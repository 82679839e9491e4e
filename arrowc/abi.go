//go:build cgo

package arrowc

/*
#include <stdint.h>
#include <stdlib.h>

extern void cleave_release_arrow_schema(void*);
extern void cleave_release_arrow_array(void*);

static inline void call_release(uintptr_t release, void* self) { ((void (*)(void*))release)(self); }
*/
import "C"

import (
	"runtime/cgo"
	"sync/atomic"
	"unsafe"

	"github.com/cleave-go/cleave/internal/mem"
)

// A Schema is a struct ArrowSchema.
type Schema struct {
	format, name, metadata *byte
	flags, childCount      int64
	children               **Schema
	dictionary             *Schema
	release, private       uintptr
}

const (
	flagOrdered    = 1
	flagNullable   = 2
	flagKeysSorted = 4
)

// An Array is a struct ArrowArray.
type Array struct {
	length, nulls, offset   int64
	bufferCount, childCount int64
	buffers                 *uintptr
	children                **Array
	dictionary              *Array
	release, private        uintptr
}

// A DeviceArray is a struct ArrowDeviceArray.
type DeviceArray struct {
	Array      Array
	DeviceID   int64
	DeviceType int32    // an ArrowDeviceType
	SyncEvent  *uintptr // for CUDA, nil or a pointer to a CUevent
	_          [3]int64
}

// The device types that can be imported. An export is on the CPU or on CUDA.
const (
	onCPU         = 1
	onCUDA        = 2
	onCUDAHost    = 3 // pinned memory, which becomes a host batch
	onCUDAManaged = 13
)

// Release calls the producer's release callback, unless the schema has been released or moved.
func (s *Schema) Release() {
	if s.release != 0 {
		C.call_release(C.uintptr_t(s.release), unsafe.Pointer(s))
	}
}

// Release calls the producer's release callback, unless the array has been released or moved.
func (a *Array) Release() {
	if a.release != 0 {
		C.call_release(C.uintptr_t(a.release), unsafe.Pointer(a))
	}
}

// An owner runs its cleanups when the last of the structs or buffers that share it is released. A consumer may move a
// child out of its parent, and release the two in either order.
type owner struct {
	references atomic.Int64
	cleanups   []func()
}

func newOwner(cleanups ...func()) *owner {
	o := &owner{cleanups: cleanups}
	return o.retain()
}

func (o *owner) retain() *owner {
	o.references.Add(1)
	return o
}

func (o *owner) release() {
	if o.references.Add(-1) == 0 {
		for _, cleanup := range o.cleanups {
			cleanup()
		}
	}
}

// copyToC returns a copy of values, which hold no Go pointers, that lasts as long as o. It is never nil.
func copyToC[T any](o *owner, values ...T) *T {
	size := max(len(values), 1) * int(unsafe.Sizeof(values[0]))
	memory := C.malloc(C.size_t(size))
	o.cleanups = append(o.cleanups, func() { C.free(memory) })
	copy(unsafe.Slice((*byte)(memory), size), mem.View[byte](values))
	return (*T)(memory)
}

// overwrite is *to = from for memory that may hold garbage, which the collector must not take for pointers.
func overwrite[T any](to *T, from T) {
	copy(mem.View[byte](unsafe.Slice(to, 1)), mem.View[byte]([]T{from}))
}

// hostBytes returns memory outside the Go heap.
func hostBytes(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

func goString(text *byte) string { return C.GoString((*C.char)(unsafe.Pointer(text))) }

// sealSchema makes s and its descendants, once they are complete, releasable.
func (o *owner) sealSchema(s *Schema) {
	s.release, s.private = uintptr(C.cleave_release_arrow_schema), uintptr(cgo.NewHandle(o.retain()))
	for _, child := range withDictionary(s.children, s.childCount, s.dictionary) {
		o.sealSchema(child)
	}
}

// sealArray is sealSchema for an array.
func (o *owner) sealArray(a *Array) {
	a.release, a.private = uintptr(C.cleave_release_arrow_array), uintptr(cgo.NewHandle(o.retain()))
	for _, child := range withDictionary(a.children, a.childCount, a.dictionary) {
		o.sealArray(child)
	}
}

// withDictionary returns the children of a struct. A dictionary counts as the only one.
func withDictionary[T any](children **T, count int64, dictionary *T) []*T {
	if dictionary != nil {
		return []*T{dictionary}
	}
	return unsafe.Slice(children, count)
}

//export cleave_release_arrow_schema
func cleave_release_arrow_schema(self unsafe.Pointer) {
	if s := (*Schema)(self); s.release != 0 {
		for _, child := range withDictionary(s.children, s.childCount, s.dictionary) {
			cleave_release_arrow_schema(unsafe.Pointer(child))
		}
		s.release = 0
		drop(s.private)
	}
}

//export cleave_release_arrow_array
func cleave_release_arrow_array(self unsafe.Pointer) {
	if a := (*Array)(self); a.release != 0 {
		for _, child := range withDictionary(a.children, a.childCount, a.dictionary) {
			cleave_release_arrow_array(unsafe.Pointer(child))
		}
		a.release = 0
		drop(a.private)
	}
}

func drop(private uintptr) {
	o := cgo.Handle(private).Value().(*owner)
	cgo.Handle(private).Delete()
	o.release()
}
