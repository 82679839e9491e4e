package main

// #include "bridge.h"
import "C"

import (
	"context"
	"fmt"
	"math"
	"syscall"
	"unsafe"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

//export cleaveRange
func cleaveRange(
	keys *C.cleave_sort_key, count C.size_t, input *C.cleave_input, out *C.cleave_bytes, report *C.cleave_error,
) C.cleave_code {
	return callOn(input, report, func() error {
		source, err := sourceOf(input, cleave.Options{})
		if err != nil {
			return err
		}
		boundaries, err := chunked.Boundaries(context.Background(), source)
		if err != nil {
			return err
		}
		return give(out, scheme.Range{Keys: sortKeys(keys, count), Boundaries: boundaries}.MarshalJSON)
	})
}

//export cleaveSample
func cleaveSample(
	keys *C.cleave_sort_key, count C.size_t, partitions C.int64_t, seed C.uint64_t,
	input *C.cleave_input, out *C.cleave_bytes, report *C.cleave_error,
) C.cleave_code {
	return callOn(input, report, func() error {
		return giveSample(input, shuffle.SamplerOptions{Keys: sortKeys(keys, count), Partitions: int(partitions), Seed: uint64(seed)}, out)
	})
}

func giveSample(input *C.cleave_input, options shuffle.SamplerOptions, out *C.cleave_bytes) error {
	source, err := sourceOf(input, cleave.Options{})
	if err != nil {
		return err
	}
	sample, err := withIndex(source, func(s chunked.Source) (*chunked.Sample, error) {
		return chunked.TakeSample(context.Background(), s, options)
	})
	if err != nil {
		return err
	}
	return give(out, sample.MarshalBinary)
}

//export cleaveMergeSamples
func cleaveMergeSamples(samples *C.cleave_bytes, count C.size_t, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		if count == 0 {
			return fmt.Errorf("%w: there are no samples to merge", errArgument)
		}
		merged, err := parseSample(samples)
		if err != nil {
			return err
		}
		for _, bytes := range unsafe.Slice(samples, count)[1:] {
			sample, err := parseSample(&bytes)
			if err == nil {
				err = merged.Merge(sample.Sampler)
			}
			if err != nil {
				return err
			}
		}
		return give(out, merged.MarshalBinary)
	})
}

//export cleaveSampleRange
func cleaveSampleRange(bytes, out, heavyKeys *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		sample, err := parseSample(bytes)
		if err != nil {
			return err
		}
		cut, heavy := sample.Range()
		if cut.Keys == nil {
			return fmt.Errorf("%w: the sample is for a hash, and knows no order", scheme.ErrInvalid)
		}
		if err := give(out, cut.MarshalJSON); err != nil || heavyKeys == nil {
			return err
		}
		return give(heavyKeys, func() (lines []byte, _ error) {
			for _, key := range heavy {
				lines = fmt.Appendln(lines, key)
			}
			return lines, nil
		})
	})
}

func sortKeys(keys *C.cleave_sort_key, count C.size_t) (converted []scheme.SortKey) {
	if count == 0 {
		return nil
	}
	for _, key := range unsafe.Slice(need(keys, "keys"), count) {
		converted = append(converted, scheme.SortKey{
			Column:     C.GoString(need(key.column, "a key's column")),
			Descending: bool(key.descending),
			Nulls:      scheme.NullOrder(min(key.nulls, math.MaxUint8)),
		})
	}
	return converted
}

func parseSample(bytes *C.cleave_bytes) (*chunked.Sample, error) {
	data := need(need(bytes, "the sample").data, "the sample's data")
	return chunked.ParseSample(unsafe.Slice((*byte)(unsafe.Pointer(data)), bytes.size))
}

// give fills out with what marshal returns, in C's memory. Without memory, C.CBytes would end the host process.
func give(out *C.cleave_bytes, marshal func() ([]byte, error)) error {
	need(out, "an output")
	data, err := marshal()
	if err != nil {
		return err
	}
	if !C.give_bytes(out, unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data))) {
		return syscall.ENOMEM
	}
	return nil
}
