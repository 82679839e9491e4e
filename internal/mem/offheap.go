package mem

import (
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// mapped is the memory in use outside the Go heap: the first byte of each block from [MapBlock] or [MapBlocks], and each
// buffer from [WrapHost].
var mapped sync.Map

// OffHeap reports whether a host buffer is known to lie outside the Go heap, so that C code may keep its address: it is
// from a batch.Pool or from [WrapHost], or is a slice of such a one.
func OffHeap(b Buffer) bool {
	whole := Whole(b).(*memory.Buffer)
	_, pooled := mapped.Load(unsafe.SliceData(whole.Buf()))
	_, wrapped := mapped.Load(whole)
	return pooled || wrapped
}

// WrapHost makes a buffer of memory outside the Go heap. Its last Release calls release.
func WrapHost(data []byte, release func()) *memory.Buffer {
	w := &wrapper{release: release}
	w.buffer = memory.NewBufferWithAllocator(data, w)
	mapped.Store(w.buffer, nil)
	return w.buffer
}

// A wrapper is the allocator of one buffer that is never resized.
type wrapper struct {
	memory.Allocator
	buffer  *memory.Buffer
	release func()
}

func (w *wrapper) Free([]byte) {
	mapped.Delete(w.buffer)
	w.release()
}
