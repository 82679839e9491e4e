// Package faulty has a disk and an allocator that fail.
package faulty

import (
	"io"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A Disk cannot read the byte at Bad, and says [syscall.EIO].
type Disk struct {
	io.ReaderAt
	Bad int64
}

// ReadAt implements [io.ReaderAt].
func (d Disk) ReadAt(b []byte, at int64) (int, error) {
	if at <= d.Bad && d.Bad < at+int64(len(b)) {
		return 0, syscall.EIO
	}
	return d.ReaderAt.ReadAt(b, at)
}

// Allocator panics with [syscall.ENOMEM].
var Allocator memory.Allocator = exhausted{memory.DefaultAllocator}

type exhausted struct{ memory.Allocator }

func (exhausted) Allocate(int) []byte { panic(syscall.ENOMEM) }
