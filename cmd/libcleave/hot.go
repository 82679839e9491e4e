package main

// #include "bridge.h"
import "C"

import (
	"fmt"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

//export cleaveSampleHash
func cleaveSampleHash(json *C.char, seed C.uint64_t, input *C.cleave_input, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return callOn(input, report, func() error {
		hash, err := parseAs[scheme.Hash](json, "hash")
		if err != nil {
			return err
		}
		return giveSample(input, shuffle.SamplerOptions{Hash: &hash, Seed: uint64(seed)}, out)
	})
}

//export cleaveSampleHeavyKeys
func cleaveSampleHeavyKeys(bytes *C.cleave_bytes, out *C.cleave_result, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		sample, err := parseSample(bytes)
		if err != nil {
			return err
		}
		engine, err := engineFor(cleave.Options{})
		if err != nil {
			return err
		}
		heavy, err := sample.HeavyKeys(pool)
		if err != nil {
			return err
		}
		return giveResult(chunked.ResultOf(engine, heavy), out)
	})
}

//export cleaveSampleSpread
func cleaveSampleSpread(bytes, out *C.cleave_bytes, expected *C.cleave_forecast, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		sample, err := parseSample(bytes)
		if err != nil {
			return err
		}
		spread, forecast, err := sample.Spread()
		if err != nil {
			return err
		}
		if err := give(out, spread.MarshalJSON); err != nil || expected == nil {
			return err
		}
		expected.plain_skew, expected.spread_skew = C.double(forecast.PlainSkew), C.double(forecast.SpreadSkew)
		expected.pays = C.bool(forecast.Pays())
		return nil
	})
}

//export cleaveCounterpart
func cleaveCounterpart(json, join *C.char, keys **C.char, count C.size_t, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		spread, err := parseAs[scheme.Spread](json, "spread")
		if err != nil {
			return err
		}
		replicate, err := spread.Counterpart(scheme.Join(C.GoString(need(join, "the join"))), goStrings(keys, count, "a key")...)
		if err != nil {
			return err
		}
		return give(out, replicate.MarshalJSON)
	})
}

//export cleaveComplements
func cleaveComplements(left, right C.uintptr_t, out *C.bool, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		*out = C.bool(held[*chunked.Result](left).Complements(held[*chunked.Result](right)))
		return nil
	})
}

// parseAs reads a scheme that must be of one kind.
func parseAs[S scheme.Scheme](json *C.char, kind string) (S, error) {
	parsed, err := parseScheme(json)
	s, ok := parsed.(S)
	if err == nil && !ok {
		err = fmt.Errorf("%w: its kind must be %q", scheme.ErrInvalid, kind)
	}
	return s, err
}
