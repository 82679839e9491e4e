// Package blame tells a damaged file from a failure of the machine that reads it. Decoders make both look alike: they
// recover from every panic, and put their own words in the place of an error.
package blame

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/parallel"
)

// A Witness remembers the first failure of the readers and the allocator that it watches, on any goroutine.
type Witness struct {
	failure, panicked atomic.Pointer[error]
}

// Explain replaces an error with the failure behind it, if there was one, and raises the allocator's panic again.
func (w *Witness) Explain(err *error) {
	if cause := w.panicked.Load(); cause != nil {
		panic(*cause)
	}
	if failure := w.failure.Load(); failure != nil && *err != nil {
		*err = *failure
	}
}

// Note returns the error of a read or a write. It is a failure unless it says that the bytes have ended.
func (w *Witness) Note(err error) error {
	if isFailure(err) {
		w.failure.CompareAndSwap(nil, new(err))
	}
	return err
}

func isFailure(err error) bool {
	return err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF)
}

// Content watches a file, and makes an error of any panic of its reader.
func (w *Witness) Content(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(readerAt{content, w}, 0, content.Size())
}

type readerAt struct {
	io.ReaderAt
	witness *Witness
}

func (r readerAt) ReadAt(b []byte, at int64) (n int, err error) {
	defer func() { err = r.witness.Note(err) }()
	defer Catch(&err)
	return r.ReaderAt.ReadAt(b, at)
}

// Catch makes an error of a panic that is not the data's fault; defer it. An error stays itself, unless it would pass
// for the end of the data.
func Catch(err *error) {
	cause := recover()
	if failure, ok := cause.(error); ok && isFailure(failure) {
		*err = failure
	} else if cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}

// Allocator watches an allocator.
func (w *Witness) Allocator(a memory.Allocator) memory.Allocator { return allocator{a, w} }

type allocator struct {
	memory.Allocator
	witness *Witness
}

func (a allocator) Allocate(size int) []byte {
	defer a.note()
	return a.Allocator.Allocate(size)
}

// CutBuffer is what [batch.NewBuffer] calls.
func (a allocator) CutBuffer(size int) *memory.Buffer {
	defer a.note()
	return batch.NewBuffer(a.Allocator, size)
}

func (a allocator) Reallocate(size int, b []byte) []byte {
	defer a.note()
	return a.Allocator.Reallocate(size, b)
}

func (a allocator) note() {
	if cause := recover(); cause != nil {
		a.witness.panicked.CompareAndSwap(nil, new(parallel.FaultOf(cause)))
		panic(cause)
	}
}
