package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/scheme"
)

//export cleaveParseTerms
func cleaveParseTerms(text *C.char, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		terms, err := scheme.ParseTerms(C.GoString(need(text, "the text")))
		if err != nil {
			return err
		}
		return give(out, terms.MarshalJSON)
	})
}

//export cleaveParseIceberg
func cleaveParseIceberg(spec, schema *C.char, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		terms, err := scheme.ParseIceberg([]byte(C.GoString(need(spec, "the spec"))), []byte(C.GoString(need(schema, "the schema"))))
		if err != nil {
			return err
		}
		return give(out, terms.MarshalJSON)
	})
}

//export cleaveTuples
func cleaveTuples(result C.uintptr_t, out *C.cleave_result, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		r := held[*chunked.Result](result)
		fields, err := r.Fields()
		if err != nil {
			return err
		}
		return giveTuples(fields, r.Partitions, func(partition int) ([]any, error) { return r.Tuple(partition), nil }, out)
	})
}

//export cleavePieceTuple
func cleavePieceTuple(handle *C.cleave_piece, out *C.cleave_result, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		p := pieceOf(handle)
		return giveTuples(p.Fields(), 1, func(int) ([]any, error) { return p.Tuple(), nil }, out)
	})
}

//export cleaveCollectorTuples
func cleaveCollectorTuples(handle *C.cleave_collector, out *C.cleave_result, until *C.cleave_until, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		c := collectorOf(handle)
		labels, err := c.Labels()
		if err != nil {
			return err
		}
		return patiently(until, func(ctx context.Context) error {
			return giveTuples(c.bound.Plan().Fields(), len(labels), func(i int) ([]any, error) { return c.Tuple(ctx, labels[i]) }, out)
		})
	})
}

// giveTuples fills out with a table of so many tuples, on the host.
func giveTuples(fields []arrow.Field, count int, tuple func(i int) ([]any, error), out *C.cleave_result) error {
	need(out, "out")
	engine, err := engineFor(cleave.Options{})
	if err != nil {
		return err
	}
	table, err := chunked.Tabulate(pool, fields, count, tuple)
	if err != nil {
		return err
	}
	return giveResult(chunked.ResultOf(engine, table), out)
}
