// Package ipcfile reads and writes Arrow IPC, adding to arrow-go what files from anywhere need: a stream that was cut
// short is an error, nothing panics, and the dictionaries of a file are unified.
package ipcfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// ErrCorrupt marks a file or a stream that cannot be read to its end.
var ErrCorrupt = errors.New("cannot read the Arrow IPC data")

// A Reader reads a file or a stream.
type Reader struct {
	schema *arrow.Schema
	next   func() (arrow.RecordBatch, error)
	share  func() float64
	close  func()
}

// OpenFile reads the footer of a file. Close the reader.
func OpenFile(content *io.SectionReader, allocator memory.Allocator) (_ *Reader, err error) {
	defer explain(&err)
	if err := checkFooter(content); err != nil {
		return nil, err
	}
	r, err := ipc.NewFileReader(content, ipc.WithAllocator(bounded{allocator}), ipc.WithBodySizeLimit(content.Size()))
	if err != nil {
		return nil, err
	}
	read := 0
	next := func() (arrow.RecordBatch, error) {
		if read == r.NumRecords() {
			return nil, io.EOF
		}
		read++
		return r.RecordBatchAt(read - 1)
	}
	share := func() float64 { return float64(read) / float64(r.NumRecords()) }
	return &Reader{r.Schema(), next, share, func() { r.Close() }}, nil
}

// OpenStream reads the schema of a stream, which has the given size, or 0 if that is not known. Close the reader.
func OpenStream(stream io.Reader, size int64, allocator memory.Allocator) (_ *Reader, err error) {
	defer explain(&err)
	source := &source{Reader: bufio.NewReader(stream)}
	var first bytes.Buffer
	if err := checkFirstMessage(io.TeeReader(source, &first)); err != nil {
		return nil, err
	}
	r, err := ipc.NewReader(io.MultiReader(&first, source),
		ipc.WithAllocator(bounded{allocator}), ipc.WithBodySizeLimit(size))
	if err != nil {
		return nil, err
	}
	next := func() (arrow.RecordBatch, error) {
		if r.Next() {
			r.RecordBatch().Retain()
			return r.RecordBatch(), nil
		}
		if r.Err() != nil {
			return nil, r.Err()
		}
		if _, err := source.Peek(1); err != nil {
			return nil, err
		}
		return nil, errors.New("more data follows the end of the stream; give each stream as an input of its own")
	}
	share := func() float64 { return float64(source.read) / float64(max(size, 1)) }
	return &Reader{r.Schema(), next, share, r.Release}, nil
}

// A source makes an error of the end of its bytes. The format lets a stream end so, but then a writer that was killed
// between two batches would look like one that had finished.
type source struct {
	*bufio.Reader
	read int64
}

var errNoEnd = errors.New("the stream has no end marker; it was cut short, or its writer was not closed")

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if s.read += int64(n); errors.Is(err, io.EOF) {
		err = errNoEnd
	}
	return n, err
}

// explain, when deferred, makes any failure match [ErrCorrupt], a panic in arrow-go included.
func explain(err *error) {
	switch cause := recover(); {
	case cause != nil:
		*err = fmt.Errorf("%w: %v", ErrCorrupt, cause)
	case errors.Is(*err, errNoEnd):
		*err = fmt.Errorf("%w: %w", ErrCorrupt, errNoEnd)
	case *err != nil && *err != io.EOF: //nolint:errorlint // one that is wrapped is a file that ends too soon
		*err = fmt.Errorf("%w: %w", ErrCorrupt, *err)
	}
}

// Schema returns the columns.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Next returns the next record, which the caller releases, or [io.EOF].
func (r *Reader) Next() (_ arrow.RecordBatch, err error) {
	defer explain(&err)
	return r.next()
}

// Share returns how much has been read, from 0 to 1, unless the size is not known.
func (r *Reader) Share() float64 { return r.share() }

// Close releases the dictionaries. Records stay valid.
func (r *Reader) Close() { r.close() }
