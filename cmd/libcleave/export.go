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
	handle := hold(r)
	contents, err := contentsOf(r, handle)
	if err != nil {
		cleaveRelease(handle)
		return err
	}
	result := &C.cleave_result{
		rows: C.int64_t(r.Rows), partitions: C.int64_t(r.Partitions), on_device: C.bool(r.OnDevice()),
		private_data: C.uintptr_t(uintptr(unsafe.Pointer(contents))),
	}
	if err := addRows(r, contents, result); err != nil {
		C.cleave_result_release(result)
		return err
	}
	fill(out, *result)
	return nil
}

// contentsOf returns the private data of a result, with its schema and with room for its segments.
func contentsOf(r *chunked.Result, handle C.uintptr_t) (*C.contents, error) {
	schema := new(C.struct_ArrowSchema)
	if err := arrowc.ExportSchema(r.Schema, goSchema(schema)); err != nil {
		return nil, err
	}
	if r.IsIDs() {
		C.unwrap_schema(schema)
	}
	contents := C.new_contents(handle, C.share_schema(schema), C.int64_t(r.Partitions), C.int64_t(len(r.HostSegments())))
	if contents == nil {
		return nil, syscall.ENOMEM
	}
	return contents, nil
}

// addRows exports the segments that are on the host, and the result's offsets.
func addRows(r *chunked.Result, contents *C.contents, result *C.cleave_result) error {
	for _, segment := range r.HostSegments() {
		rows := new(C.struct_ArrowDeviceArray)
		if err := export(r, segment.Batch, rows); err != nil {
			return err
		}
		var offsets *C.int32_t
		if !r.IsIDs() {
			offsets = (*C.int32_t)(copyToC(segment.Offsets))
		}
		added := bool(C.add_segment(contents, C.share_array(arrayIn(rows)), offsets))
		if !added || offsets == nil && !r.IsIDs() {
			return syscall.ENOMEM
		}
	}
	if r.IsIDs() {
		return nil
	}
	result.offsets = (*C.int64_t)(copyToC(r.Offsets()))
	if result.offsets == nil {
		return syscall.ENOMEM
	}
	return nil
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
		gather := r.InPlace
		if toHost {
			gather = r.OnHost
		}
		b, err := gather(context.Background(), int(partition))
		if err != nil {
			return err
		}
		defer b.Release()
		return export(r, b, out)
	})
}
