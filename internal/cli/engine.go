package cli

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
)

// EngineFlags say where the work is done. Embed them in a kong grammar.
type EngineFlags struct {
	Backend cleave.Backend `group:"Engine" enum:"auto,cpu,gpu" default:"auto" placeholder:"NAME" help:"Where to partition: auto (default), cpu or gpu."`
	Threads int            `group:"Engine" placeholder:"T" help:"The most threads to use (default: one a core)."`
}

// Open returns the engine that the flags describe. A nil allocator is the default one.
func (f EngineFlags) Open(allocator memory.Allocator) (*cleave.Engine, error) {
	if f.Threads < 0 {
		return nil, fmt.Errorf("--threads is %d; it must be at least 1", f.Threads)
	}
	return cleave.Open(cleave.Options{Backend: f.Backend, Threads: f.Threads, Allocator: allocator})
}
