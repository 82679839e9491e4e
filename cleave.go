// Package cleave splits Apache Arrow record batches into partitions, by hash, by range or in turn, on a GPU or on the
// CPU. Every backend gives the same bytes, and rows keep their order within a partition.
//
// A [Partitioner] applies one scheme to many batches. An [Engine] owns what partitioners share: the backends, the
// device and its memory. [New] uses a default engine.
package cleave

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/scheme"
)

// Errors of this package, for [errors.Is]. Those about schemes and batches are in their own packages.
var (
	// ErrClosed marks a call on an engine or a partitioner that has been closed.
	ErrClosed = backend.ErrClosed
	// ErrNoGPU marks a GPU that cannot be opened, or that fails its check against the CPU. It comes with the cause.
	ErrNoGPU = errors.New("cleave: no usable GPU")
)

// Default returns the engine that has the default [Options]. The whole process shares it, so closing it does nothing.
func Default() *Engine { return defaultEngine() }

var defaultEngine = sync.OnceValue(func() *Engine {
	e, err := Open(Options{})
	if err != nil {
		panic(err) // the defaults ask for nothing that a machine can lack
	}
	e.isDefault = true
	return e
})

// New is [Engine.New] on the default engine.
func New(s scheme.Scheme, schema *arrow.Schema) (*Partitioner, error) {
	return Default().New(s, schema)
}

// Move is [Engine.Move] on the default engine.
func Move(ctx context.Context, record arrow.RecordBatch, ids *batch.IDs) (*batch.Parts, error) {
	return Default().Move(ctx, record, ids)
}
