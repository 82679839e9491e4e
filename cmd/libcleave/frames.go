package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/shuffle"
)

// To C, a frame is a header and a body as a packed batch is. These two lend their argument's body.

func frameOf(p *batch.Packed) *shuffle.Frame {
	return &shuffle.Frame{Header: p.Header, Body: p.Body, Device: p.Device}
}

func packedOf(f *shuffle.Frame, err error) (*batch.Packed, error) {
	if err != nil {
		return nil, err
	}
	return &batch.Packed{Header: f.Header, Body: f.Body, Device: f.Device}, nil
}

// giveFrame fills out with what frame returns.
func giveFrame(out *C.cleave_packed, frame func() (*shuffle.Frame, error)) error {
	return givePacked(out, func() (*batch.Packed, error) { return packedOf(frame()) })
}

//export cleaveCopyFrame
func cleaveCopyFrame(given *C.cleave_packed, to C.int32_t, out *C.cleave_packed, report *C.cleave_error) C.cleave_code {
	upload := func(engine *cleave.Engine, ctx context.Context, p *batch.Packed) (*batch.Packed, error) {
		return packedOf(frameOf(p).Upload(ctx, engine))
	}
	download := func(engine *cleave.Engine, ctx context.Context, p *batch.Packed) (*batch.Packed, error) {
		return packedOf(frameOf(p).Download(ctx, engine))
	}
	return call(report, func() error { return copyPacked(given, int(to), upload, download, out) })
}

//export cleaveUnpackFrame
func cleaveUnpackFrame(given *C.cleave_packed, out *C.cleave_result, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		defer C.cleave_packed_release(need(given, "the frame"))
		need(out, "out")
		engine, err := engineOf(given)
		if err != nil {
			return err
		}
		frame, err := takePacked(engine, given, forGood)
		if err != nil {
			return err
		}
		defer frame.Release()
		packed, err := frameOf(frame).Packed()
		if err != nil {
			return err
		}
		defer packed.Release()
		b, err := engine.Unpack(context.Background(), packed)
		if err != nil {
			return err
		}
		return giveResult(chunked.ResultOf(engine, b), out)
	})
}
