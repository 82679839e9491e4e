package main

// #include "bridge.h"
import "C"

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/chunked"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/pump"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/shuffle"
)

type writer struct {
	*chunked.Writer
	engine   cleave.Options
	index    rangeCount // only for its steps
	finished atomic.Bool
	aborted  atomic.Bool
}

func writerOf(handle *C.cleave_writer) *writer {
	return held[*writer](need(handle, "the writer").private_data)
}

//export cleaveWriterOpen
func cleaveWriterOpen(from *C.cleave_stage, out *C.cleave_writer, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		s := stageOf(from)
		out.private_data = hold(&writer{Writer: s.Retain().Start(), engine: s.engine})
		return nil
	})
}

// add queues a step. Release, unless it is nil, is called whatever happens.
func (w *writer) add(step func() error, release func()) error {
	run := func(context.Context) error {
		defer idle.Reset(idleAfter)
		err := recovered(step)
		if err != nil {
			w.DropRows()
		}
		return err
	}
	return w.Add(pump.Task{Run: run, Release: release})
}

//export cleaveWriterWrite
func cleaveWriterWrite(handle *C.cleave_writer, given *C.cleave_input, fromGPU C.bool, report *C.cleave_error) C.cleave_code {
	return callOn(given, report, func() error {
		w := writerOf(handle)
		if w.finished.Load() {
			return fmt.Errorf("%w: the writer has been finished", errArgument)
		}
		input := moveInput(given)
		read := func() (chunked.Source, error) { return sourceOf(input, w.engine) }
		if input.stream == nil { // whose schema is only lent
			source, err := read()
			if err != nil {
				releaseInput(input)
				return err
			}
			read = func() (chunked.Source, error) { return source, nil }
		}
		step := func() error { return w.write(read) }
		if fromGPU {
			step = inContext(w.engine.Device, func() error {
				defer releaseInput(input)
				return w.write(read)
			})
		}
		return w.add(step, func() { releaseInput(input) })
	})
}

// inContext returns a step that runs with a GPU's primary context current, as a producer of device arrays expects.
func inContext(ordinal int, step func() error) func() error {
	return func() error {
		device, err := cuda.Open(ordinal, 0)
		if err != nil {
			return fmt.Errorf("%w: %w", cleave.ErrNoGPU, err)
		}
		defer device.Close()
		return device.Do(step)
	}
}

func (w *writer) write(read func() (chunked.Source, error)) error {
	source, err := read()
	if err != nil {
		return err
	}
	if source, err = w.index.next(source); err != nil {
		return err
	}
	bound, err := w.Stage.Bind(source.Engine, source.Schema)
	if err != nil {
		return otherwise(errArgument, err)
	}
	return w.Write(bound, source.Chunks)
}

func (w *writer) finish() error {
	if err := w.index.end(); err != nil {
		return err
	}
	return w.Finish()
}

//export cleaveWriterFlush
func cleaveWriterFlush(handle *C.cleave_writer, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		if w := writerOf(handle); !w.finished.Load() {
			return w.add(w.Flush, nil)
		}
		return nil
	})
}

//export cleaveWriterFinish
func cleaveWriterFinish(handle *C.cleave_writer, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		if w := writerOf(handle); !w.finished.Swap(true) {
			return w.add(w.finish, nil)
		}
		return nil
	})
}

//export cleaveWriterAwait
func cleaveWriterAwait(handle *C.cleave_writer, until *C.cleave_until, report *C.cleave_error) C.cleave_code {
	return call(report, func() error { return awaitItem(writerOf(handle).Pump, until) })
}

//export cleaveWriterTake
func cleaveWriterTake(handle *C.cleave_writer, out *C.cleave_piece, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		p, ok, err := writerOf(handle).Take()
		switch {
		case ok:
			*out = C.cleave_piece{
				rows: C.int64_t(p.Batch.Rows), label: C.int64_t(p.Label), partition: C.int64_t(p.Partition),
				sender: C.int64_t(p.Sender), owner: C.int64_t(p.Owner), number: C.int64_t(p.Number),
				on_device: p.Batch.Device != nil, private_data: hold(p),
			}
		case err == nil:
			*out = C.cleave_piece{}
		}
		return err
	})
}

//export cleaveWriterEnd
func cleaveWriterEnd(handle *C.cleave_writer, rank C.int64_t, out *C.cleave_packed, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		ending, err := writerOf(handle).Ending()
		switch {
		case err != nil:
			return err
		case ending.Ends == nil:
			return chunked.ErrUnbound
		case rank < 0 || int(rank) >= len(ending.Ends):
			return fmt.Errorf("%w: there is no rank %d among %d", errArgument, rank, len(ending.Ends))
		}
		return giveFrame(out, func() (*shuffle.Frame, error) { return ending.Ends[rank], nil })
	})
}

//export cleaveWriterStats
func cleaveWriterStats(handle *C.cleave_writer, out *C.cleave_bytes, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		ending, err := writerOf(handle).Ending()
		if err != nil {
			return err
		}
		return giveJSON(out, struct {
			shuffle.Stats
			Ranks int `json:"ranks"`
		}{ending.Stats, len(ending.Ends)})
	})
}

//export cleaveWriterAbort
func cleaveWriterAbort(handle C.uintptr_t) {
	call(nil, func() error {
		held[*writer](handle).abort()
		return nil
	})
}

// sourcePatience is how long an abort waits for a source that is being read.
const sourcePatience = 200 * time.Millisecond

func (w *writer) abort() {
	released := w.Abort()
	if w.aborted.Swap(true) {
		return
	}
	select {
	case <-released:
	case <-time.After(sourcePatience):
	}
}

func (w *writer) Release() {
	w.abort()
	w.Stage.Release()
}

func pieceOf(handle *C.cleave_piece) *chunked.Piece {
	return held[*chunked.Piece](need(handle, "the piece").private_data)
}

//export cleavePieceRows
func cleavePieceRows(handle *C.cleave_piece, out *C.cleave_result, report *C.cleave_error) C.cleave_code {
	return call(report, func() error {
		need(out, "out")
		return giveResult(pieceOf(handle).Result(), out)
	})
}

//export cleavePieceFrame
func cleavePieceFrame(handle *C.cleave_piece, out *C.cleave_packed, report *C.cleave_error) C.cleave_code {
	return call(report, func() error { return giveFrame(out, pieceOf(handle).Frame) })
}
