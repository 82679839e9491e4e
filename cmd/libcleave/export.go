package main

// #include "bridge.h"
import "C"

import (
	"context"
	"syscall"
	"unsafe"

	"github.com/cleave-go/cleave/arrowc"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
)

// giveResult hands a result over to C. If it fails, it releases the result.
func giveResult(r *chunked.Result, out *C.cleave_result) error {
	contents, err := contentsOf(r)
	if err != nil {
		C.release_contents(contents)
		r.Release()
		return err
	}
	C.give_result(out, contents, hold(r), C.int64_t(r.Rows), C.bool(r.OnDevice()))
	return nil
}

// contentsOf exports a result's schema, its offsets and any rows on the host. Release them, even after an error.
func contentsOf(r *chunked.Result) (*C.contents, error) {
	schema := new(C.struct_ArrowSchema)
	if err := arrowc.ExportSchema(r.Schema, goSchema(schema)); err != nil {
		return nil, err
	}
	if r.IsIDs() {
		C.unwrap_schema(schema)
	}
	contents := C.new_contents(C.share_schema(schema), C.int64_t(r.Partitions), C.int64_t(len(r.Segments)), C.bool(r.IsIDs()))
	if contents == nil {
		return nil, syscall.ENOMEM
	}
	for _, segment := range r.Segments {
		var rows *C.shared
		if !r.OnDevice() {
			array := new(C.struct_ArrowDeviceArray)
			if err := export(r, segment.Batch, array); err != nil {
				return contents, err
			}
			rows = C.share_array(arrayIn(array))
			if rows == nil {
				return contents, syscall.ENOMEM
			}
		}
		C.add_segment(contents, rows, (*C.int32_t)(unsafe.SliceData(segment.Offsets)))
	}
	return contents, nil
}

func arrayIn(device *C.struct_ArrowDeviceArray) *C.struct_ArrowArray { return &device.array }

// export gives a batch of a result as a struct of its columns or, if it is ids, as its one column.
func export(r *chunked.Result, b *batch.Batch, out *C.struct_ArrowDeviceArray) error {
	err := arrowc.ExportDevice(context.Background(), b, goDeviceArray(out))
	if err == nil && r.IsIDs() {
		C.unwrap_array(arrayIn(out))
	}
	return err
}

//export cleaveLabel
func cleaveLabel(result C.uintptr_t, partition C.int64_t, out *C.int64_t, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		*out = C.int64_t(held[*chunked.Result](result).Label(int(partition)))
		return nil
	})
}

//export cleaveFingerprint
func cleaveFingerprint(result C.uintptr_t, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		return give(out, func() ([]byte, error) { return []byte(held[*chunked.Result](result).Fingerprint()), nil })
	})
}

//export cleaveGather
func cleaveGather(
	result C.uintptr_t, partition C.int64_t, toHost C.bool, out *C.struct_ArrowDeviceArray, report *C.cleave_error,
) C.cleave_code {
	return call(report, func() error {
		r := held[*chunked.Result](result)
		b, err := r.Gather(context.Background(), int(partition), bool(toHost))
		if err != nil {
			return err
		}
		defer b.Release()
		return export(r, b, out)
	})
}
