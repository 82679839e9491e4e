package main

// #include "bridge.h"
import "C"

import (
	"context"
	"strings"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/scheme"
)

type partitioner struct {
	*chunked.Partitioner
	options cleave.Options
}

//export cleaveOpen
func cleaveOpen(json *C.char, given *C.cleave_options, out *C.cleave_partitioner, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		s, err := parseScheme(json)
		if err != nil {
			return err
		}
		options := optionsOf(given)
		if _, err := engineFor(options); err != nil {
			return err
		}
		out.private_data = hold(partitioner{chunked.NewPartitioner(s), options})
		return nil
	})
}

func parseScheme(json *C.char) (scheme.Scheme, error) {
	return scheme.Read(strings.NewReader(C.GoString(need(json, "the scheme"))))
}

//export cleaveRoute
func cleaveRoute(p *C.cleave_partitioner, input *C.cleave_input, out *C.cleave_result, report *C.cleave_error) C.cleave_code {
	return callOn(input, report, func() error { return apply(partitioner.Route, p, input, out) })
}

//export cleavePartition
func cleavePartition(p *C.cleave_partitioner, input *C.cleave_input, out *C.cleave_result, report *C.cleave_error) C.cleave_code {
	return callOn(input, report, func() error { return apply(partitioner.Partition, p, input, out) })
}

//export cleavePartitionBy
func cleavePartitionBy(
	p *C.cleave_partitioner, input *C.cleave_input, keys C.int64_t, out *C.cleave_result, report *C.cleave_error,
) C.cleave_code {
	step := func(p partitioner, ctx context.Context, s chunked.Source) (*chunked.Result, error) {
		return p.PartitionBy(ctx, s, int(keys))
	}
	return callOn(input, report, func() error { return apply(step, p, input, out) })
}

// apply takes a step with a partitioner on an input, and fills out with the result.
func apply(
	step func(partitioner, context.Context, chunked.Source) (*chunked.Result, error),
	handle *C.cleave_partitioner, input *C.cleave_input, out *C.cleave_result,
) error {
	need(out, "out")
	p := held[partitioner](need(handle, "the partitioner").private_data)
	source, err := sourceOf(input, p.options)
	if err != nil {
		return err
	}
	r, err := withIndex(source, func(s chunked.Source) (*chunked.Result, error) {
		return step(p, context.Background(), s)
	})
	if err != nil {
		return err
	}
	return giveResult(r, out)
}
