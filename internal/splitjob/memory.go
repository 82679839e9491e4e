package splitjob

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset"
)

// heap keeps Go's whole runtime within what the splits under way may use, less what their pools hold.
var heap struct {
	sync.Mutex
	allowed dataset.Memory
	pooled  int
	undo    func()
}

// allow changes the memory of the splits and that of their pools. It reports whether any split is left.
func allow(splits dataset.Memory, pools int) (busy bool) {
	heap.Lock()
	defer heap.Unlock()
	if heap.undo == nil {
		heap.undo = tuneCollector(splits)
	}
	heap.allowed, heap.pooled = heap.allowed+splits, heap.pooled+pools
	limit := heap.allowed
	if limit == 0 {
		heap.undo()
		heap.undo = nil
		return false
	}
	const programBytes = 12 << 20            // what it takes beside the memory that Go manages
	slack := limit/16 + min(limit/16, 8<<20) // for what is allocated while garbage is being collected
	debug.SetMemoryLimit(int64(max(limit-slack-programBytes-dataset.Memory(heap.pooled), limit/16)))
	return true
}

func tuneCollector(allowed dataset.Memory) (undo func()) {
	limit := debug.SetMemoryLimit(-1)
	percent := debug.SetGCPercent(40) // buffers hold no pointers, so collecting them costs less than touching new memory
	// This counts as live memory, and is never touched. Without it, the small heap of a split that ends many little files
	// would be collected after every few of them.
	ballast := make([]byte, 2<<20)
	if allowed >= leastPooled { // the heap then has only what describes the rows
		ballast = make([]byte, 8<<20)
	}
	return func() {
		runtime.KeepAlive(ballast)
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	}
}

const (
	// leastPooled is the memory from which a split has a pool. With less, idle buffers would take too much of it.
	leastPooled = 512 << 20
	// pooledStep is the change in what a pool holds that is worth passing on to the collector.
	pooledStep = 16 << 20
	// leastPooledBytes is the smallest buffer that is worth the whole pages that a pool gives.
	leastPooledBytes = 32 << 10
)

// A pool spares the large buffers of a split their page faults and garbage collection, and leaves little idle.
type pool struct {
	memory.Allocator // of the small ones
	large            *batch.Pool
	mostIdle         int

	mu      sync.Mutex
	counted int // as the heap knows it
}

func newPool(limit dataset.Memory) *pool {
	return &pool{Allocator: memory.NewGoAllocator(), large: batch.NewPool(), mostIdle: int(limit / 128)}
}

// CutBuffer is what [batch.NewBuffer] calls.
func (p *pool) CutBuffer(size int) *memory.Buffer {
	if size < leastPooledBytes {
		return batch.NewBuffer(p.Allocator, size)
	}
	buffer := batch.NewBuffer(p.large, size)
	if p.large.Idle() > p.mostIdle {
		p.large.Trim()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if held := p.large.InUse() + p.large.Idle(); held > p.counted || held < p.counted-2*pooledStep {
		allow(0, held+pooledStep-p.counted)
		p.counted = held + pooledStep
	}
	return buffer
}

func (p *pool) close() {
	p.large.Close()
	allow(0, -p.counted)
}
