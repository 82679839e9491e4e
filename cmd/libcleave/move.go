package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
)

//export cleaveMove
func cleaveMove(
	input, ids *C.cleave_input, partitions C.int64_t, options *C.cleave_options, out *C.cleave_result, report *C.cleave_error,
) C.cleave_code {
	return call(report, func() error {
		defer releaseInput(input)
		defer releaseInput(ids)
		need(out, "out")
		source, err := sourceOf(need(input, "the input"), optionsOf(options))
		if err != nil {
			return err
		}
		column, err := asColumn.sourceOf(need(ids, "the input of ids"), optionsOf(options))
		if err != nil {
			return err
		}
		r, err := withIndex(source, func(s chunked.Source) (*chunked.Result, error) {
			return chunked.Move(context.Background(), s, column, int(partitions))
		})
		if err != nil {
			return err
		}
		return giveResult(r, out)
	})
}
