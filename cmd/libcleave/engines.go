package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
)

// pool allocates every result on the host, because C may not keep a pointer into Go's heap.
var pool = batch.NewPool()

// ballast counts as live memory, and is never touched. With the rows in the pool, Go's heap is otherwise so small that
// a stream would have it collected every few pieces.
var ballast = make([]byte, 16<<20)

// engines has one engine for each set of options. They are never closed, so a result can outlive its partitioner.
var engines = struct {
	sync.Mutex
	open map[cleave.Options]*cleave.Engine
}{open: map[cleave.Options]*cleave.Engine{}}

func optionsOf(given *C.cleave_options) cleave.Options {
	if given == nil {
		return cleave.Options{}
	}
	return cleave.Options{Backend: cleave.Backend(C.GoString(given.backend)), Threads: int(given.threads), Device: int(given.device)}
}

func engineFor(options cleave.Options) (*cleave.Engine, error) {
	options.Allocator = pool
	engines.Lock()
	defer engines.Unlock()
	if engine := engines.open[options]; engine != nil {
		return engine, nil
	}
	engine, err := openEngine(options)
	if err == nil {
		engines.open[options] = engine
	}
	return engine, err
}

func openEngine(options cleave.Options) (*cleave.Engine, error) {
	engine, err := cleave.Open(options)
	if err != nil && !errors.Is(err, cleave.ErrNoGPU) {
		err = fmt.Errorf("%w: %w", errArgument, err)
	}
	return engine, err
}

//export cleaveTrim
func cleaveTrim(report *C.cleave_error) C.cleave_code { return call(report, trim) }

// trim gives back the memory that is kept for reuse, on the host and on every device.
func trim() (err error) {
	pool.Trim()
	engines.Lock()
	open := slices.Collect(maps.Values(engines.open))
	engines.Unlock()
	for _, engine := range open {
		err = errors.Join(err, engine.Trim())
	}
	return err
}

// idleAfter is how long the pool keeps released memory for a next call, since a host program such as a Dask worker
// watches its resident size. Each engine trims its own device.
const idleAfter = 3 * time.Second

// idle fires once no call has ended for [idleAfter].
var idle *time.Timer

func init() {
	idle = time.AfterFunc(time.Duration(math.MaxInt64), func() {
		if pool.InUse() > 0 { // an export is released with no call of the library, so look again later
			idle.Reset(idleAfter)
		}
		pool.Trim()
	})
}
