package cleave

import (
	"context"
	"fmt"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/gpu"
)

// OnStream returns a context under which every call that works on the GPU, of an engine, a partitioner or a stage,
// does so on the caller's stream and, unless it is nil, with the caller's allocator. See [gpu.OnStream].
func OnStream(ctx context.Context, stream cuda.Stream, allocator gpu.Allocator) context.Context {
	return gpu.OnStream(ctx, stream, allocator)
}

// GPU returns the engine's device, which it opens and checks if it has not yet. That is the Device of a batch whose
// buffers the caller has allocated and passed to [gpu.Wrap]. The engine closes it.
func (e *Engine) GPU() (*gpu.Backend, error) {
	switch {
	case e.closed.Load():
		return nil, ErrClosed
	case e.options.Backend == CPU:
		return nil, fmt.Errorf("%w: the engine's backend is %q", ErrNoGPU, CPU)
	default:
		return e.device()
	}
}
