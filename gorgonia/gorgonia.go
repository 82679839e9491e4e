//go:build gorgonia

package gorgonia

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"gorgonia.org/cu"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/driver"
)

// An Engine is a [cleave.Engine] that works in a cu context. Its calls may come from any goroutine, and leave the
// thread's current context as they found it.
type Engine struct{ *cleave.Engine }

// Open returns a GPU engine in the given context, which must outlive it and its results on the device. Of a [cu.Ctx],
// pass CUDAContext(). The Backend, Device and Context of options are ignored.
func Open(in cu.CUContext, options cleave.Options) (*Engine, error) {
	if in == (cu.CUContext{}) {
		return nil, fmt.Errorf("%w: the cu context is empty: %w", cleave.ErrNoGPU, driver.ErrInvalidContext)
	}
	options.Backend, options.Context = cleave.GPU, handleOf[cuda.Context](in)
	engine, err := cleave.Open(options)
	if err != nil {
		return nil, err
	}
	return &Engine{engine}, nil
}

// handleOf returns the driver's handle, which is the one field of each of these types.
func handleOf[Handle ~uintptr, Wrapper cu.CUContext | cu.Stream](wrapper Wrapper) Handle {
	return *(*Handle)(unsafe.Pointer(&wrapper))
}

// OnStream is [cleave.OnStream] for a cu stream. Results come from the engine's pool.
func OnStream(ctx context.Context, stream cu.Stream) context.Context {
	return cleave.OnStream(ctx, handleOf[cuda.Stream](stream), nil)
}

// Wrap makes a buffer of the caller's memory, which the caller frees once no batch holds it. See [gpu.Wrap].
func Wrap(pointer cu.DevicePtr, size int) batch.Buffer {
	return gpu.Wrap(cuda.DevicePtr(pointer), size, nil)
}

// Pointer returns where a buffer of a result on the device lies, until that is released. For nil it returns 0.
func Pointer(buffer batch.Buffer) cu.DevicePtr { return cu.DevicePtr(batch.Address(buffer)) }

// Batch makes a checked batch of columns that have only their buffers, from [Wrap], their children and perhaps an
// Offset. It takes their names and types from the schema.
func (e *Engine) Batch(schema *arrow.Schema, rows int, columns ...batch.Column) (*batch.Batch, error) {
	device, err := e.GPU()
	if err != nil {
		return nil, err
	}
	if len(columns) != schema.NumFields() {
		return nil, fmt.Errorf("%w: %d columns for %d fields", batch.ErrMalformed, len(columns), schema.NumFields())
	}
	b := &batch.Batch{Schema: schema, Rows: rows, Device: device}
	for i, column := range columns {
		typed, err := batch.NewColumn(schema.Field(i))
		if err != nil {
			return nil, err
		}
		b.Columns = append(b.Columns, describe(column, typed))
	}
	if err := b.Check(); err != nil {
		return nil, err
	}
	return b, nil
}

// describe gives a column and its children the names and types of another's.
func describe(c, typed batch.Column) batch.Column {
	c.Name, c.Type, c.Layout, c.Nulls = typed.Name, typed.Type, typed.Layout, array.UnknownNullCount
	c.Children = slices.Clone(c.Children)
	for k := range min(len(c.Children), len(typed.Children)) {
		c.Children[k].Column = describe(c.Children[k].Column, typed.Children[k].Column)
	}
	return c
}
