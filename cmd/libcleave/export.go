package main

// #include "bridge.h"
import "C"

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/cleave-go/cleave/arrowc"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
)

func resultOf(result *C.cleave_result) *chunked.Result {
	return held[*chunked.Result](need(result, "the result").private_data)
}

func checkIndex(r *chunked.Result, partition C.int64_t) error {
	if partition < 0 || int64(partition) >= int64(r.Partitions) {
		return fmt.Errorf("%w: there is no partition %d among %d", errArgument, partition, r.Partitions)
	}
	return nil
}

// rowsOf returns one partition of a result, or all of it.
func rowsOf(result *C.cleave_result, partition C.int64_t) (*chunked.Rows, error) {
	r := resultOf(result)
	if partition == C.CLEAVE_ALL {
		return r.All(), nil
	}
	if r.IsIDs() {
		return nil, fmt.Errorf("%w: ids are exported whole, with CLEAVE_ALL", errArgument)
	}
	if err := checkIndex(r, partition); err != nil {
		return nil, err
	}
	return r.Partition(int(partition)), nil
}

//export cleaveLabel
func cleaveLabel(result *C.cleave_result, partition C.int64_t, out *C.int64_t, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		r := resultOf(result)
		if err := checkIndex(r, partition); err != nil {
			return err
		}
		*need(out, "out") = C.int64_t(r.Label(int(partition)))
		return nil
	})
}

//export cleaveExportSchema
func cleaveExportSchema(result *C.cleave_result, out *C.struct_ArrowSchema, report *C.cleave_error) C.cleave_code {
	return call(report, func() error { return exportSchema(resultOf(result), need(out, "out")) })
}

//export cleaveExportArray
func cleaveExportArray(result *C.cleave_result, partition C.int64_t, out *C.struct_ArrowArray, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		return withJoined(result, partition, func(r *chunked.Result, b *batch.Batch) error {
			return exportOnHost(r, b, need(out, "out"))
		})
	})
}

//export cleaveExportDeviceArray
func cleaveExportDeviceArray(
	result *C.cleave_result, partition C.int64_t, out *C.struct_ArrowDeviceArray, report *C.cleave_error,
) C.cleave_code {
	return call(report, func() error {
		return withJoined(result, partition, func(r *chunked.Result, b *batch.Batch) error {
			err := arrowc.ExportDevice(context.Background(), b, goDeviceArray(need(out, "out")))
			if err == nil && r.IsIDs() {
				C.unwrap_array((*C.struct_ArrowArray)(unsafe.Pointer(out)))
			}
			return err
		})
	})
}

//export cleaveExportStream
func cleaveExportStream(
	result *C.cleave_result, partition C.int64_t, out *C.struct_ArrowArrayStream, report *C.cleave_error,
) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		rows, err := rowsOf(result, partition)
		if err == nil {
			C.open_stream(hold(rows), out)
		}
		return err
	})
}

//export cleaveStreamSchema
func cleaveStreamSchema(reader C.uintptr_t, out *C.struct_ArrowSchema, report *C.cleave_error) C.cleave_code {
	return call(report, func() error { return exportSchema(held[*chunked.Rows](reader).Of, need(out, "out")) })
}

//export cleaveStreamNext
func cleaveStreamNext(reader C.uintptr_t, out *C.struct_ArrowArray, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		rows := held[*chunked.Rows](reader)
		b := rows.Next()
		if b == nil {
			fill(need(out, "out"), C.struct_ArrowArray{})
			return nil
		}
		defer b.Release()
		return exportOnHost(rows.Of, b, need(out, "out"))
	})
}

func withJoined(result *C.cleave_result, partition C.int64_t, use func(*chunked.Result, *batch.Batch) error) error {
	rows, err := rowsOf(result, partition)
	if err != nil {
		return err
	}
	defer rows.Release()
	b, err := rows.Join(context.Background())
	if err != nil {
		return err
	}
	defer b.Release()
	return use(rows.Of, b)
}

func exportSchema(r *chunked.Result, out *C.struct_ArrowSchema) error {
	err := arrowc.ExportSchema(r.Schema, goSchema(out))
	if err == nil && r.IsIDs() {
		C.unwrap_schema(out)
	}
	return err
}

func exportOnHost(r *chunked.Result, b *batch.Batch, out *C.struct_ArrowArray) error {
	host, err := r.ToHost(context.Background(), b)
	if err != nil {
		return err
	}
	defer host.Release()
	if err = arrowc.Export(host, goArray(out)); err == nil && r.IsIDs() {
		C.unwrap_array(out)
	}
	return err
}
