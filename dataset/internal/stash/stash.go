// Package stash keeps in a temporary file what a split has no memory for, and tells readers when to.
package stash

import (
	"io"
	"os"
	"sync"

	"github.com/cleave-go/cleave/dataset/internal/blame"
)

// A Stash is a temporary file, which is made when it is first needed. Any goroutine may add to it and read from it.
type Stash struct {
	create  func() (*os.File, error)
	witness *blame.Witness
	window  *window // nil unless it is for short reads

	mu   sync.Mutex
	file *os.File
	size int64
}

// New returns an empty stash, whose failures the witness sees. Close it.
func New(create func() (*os.File, error), witness *blame.Witness) *Stash {
	return &Stash{create: create, witness: witness}
}

// NewForShortReads is [New] for a stash that one goroutine reads in many short, ascending steps.
func NewForShortReads(create func() (*os.File, error), witness *blame.Witness) *Stash {
	return &Stash{create: create, witness: witness, window: new(window)}
}

// An Extent is some consecutive bytes of a stash.
type Extent struct{ At, Size int64 }

// Reserve sets aside so many bytes, which [Stash.WriteAt] fills.
func (s *Stash) Reserve(size int64) (_ Extent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = s.create(); err != nil {
			return Extent{}, s.witness.Note(err)
		}
	}
	s.size += size
	return Extent{s.size - size, size}, nil
}

// Add stores some bytes.
func (s *Stash) Add(b []byte) (Extent, error) {
	e, err := s.Reserve(int64(len(b)))
	if err == nil {
		_, err = s.WriteAt(b, e.At)
	}
	return e, err
}

// Copy stores the next size bytes of a reader. If there are fewer, the error is [io.ErrUnexpectedEOF].
func (s *Stash) Copy(from io.Reader, size int64) (Extent, error) {
	e, err := s.Reserve(size)
	if err != nil {
		return e, err
	}
	buffer := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	for done := int64(0); done < size && err == nil; done += int64(len(buffer)) {
		some := buffer[:min(int64(len(buffer)), size-done)]
		if _, err = io.ReadFull(from, some); err == nil {
			_, err = s.WriteAt(some, e.At+done)
		}
	}
	if err == io.EOF { //nolint:errorlint // as ReadFull returns it
		err = io.ErrUnexpectedEOF
	}
	return e, err
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// WriteAt fills bytes that were reserved.
func (s *Stash) WriteAt(b []byte, at int64) (int, error) {
	n, err := s.file.WriteAt(b, at)
	return n, s.witness.Note(err)
}

// ReadAt reads bytes that were stored.
func (s *Stash) ReadAt(b []byte, at int64) (int, error) {
	if s.window != nil && s.window.read(s.file, b, at) {
		return len(b), nil
	}
	n, err := s.file.ReadAt(b, at)
	return n, s.witness.Note(err)
}

// Open returns a reader of an extent.
func (s *Stash) Open(e Extent) *io.SectionReader { return io.NewSectionReader(s, e.At, e.Size) }

// Reset lets the space of all that was stored be used again. Nothing else may go on meanwhile.
func (s *Stash) Reset() { s.size = 0 }

// Close gives back the disk space.
func (s *Stash) Close() {
	if s.window != nil {
		s.window.close()
	}
	if s.file != nil {
		s.file.Close()
	}
}
