// Package ipcfile reads and writes Arrow IPC, adding to arrow-go what files from anywhere need: a stream that was cut
// short is an error, damage never panics, a record batch too large for memory is read some rows at a time, and the
// dictionaries of a file are unified.
package ipcfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// ErrCorrupt marks a file or a stream that cannot be read to its end.
var ErrCorrupt = errors.New("cannot read the Arrow IPC data")

// A Reader reads a file or a stream. If its allocator is a [stash.Budget], it cuts record batches that do not fit that.
type Reader struct {
	budget  stash.Budget
	mapper  stash.Mapper // nil unless the allocator is one
	witness blame.Witness
	stash   *stash.Stash

	source   source
	decoder  *ipc.Reader
	message  *ipc.Message // the last that the decoder was given
	swapped  bool         // the data is big-endian
	large    *largeBatch  // the one that is being cut
	thinning *thinning    // the record that is being thinned
}

// OpenFile reads the footer of a file. Close the reader.
func OpenFile(content *io.SectionReader, allocator memory.Allocator) (*Reader, error) {
	r := newReader(allocator)
	return r.open(&fileSource{content: r.witness.Content(content)})
}

// OpenStream reads the schema of a stream, which has the given size, or 0 if that is not known. Close the reader.
func OpenStream(stream io.Reader, size int64, allocator memory.Allocator) (*Reader, error) {
	r := newReader(allocator)
	return r.open(newStreamSource(stream, size, &r.witness))
}

func newReader(allocator memory.Allocator) *Reader {
	r := &Reader{budget: stash.BudgetOf(allocator)}
	r.mapper, _ = r.budget.Allocator.(stash.Mapper)
	r.budget.Allocator = bounded{r.witness.Allocator(allocator)}
	r.stash = stash.New(r.budget.Create, &r.witness)
	return r
}

func (r *Reader) open(source source) (_ *Reader, err error) {
	defer r.explain(&err)
	r.source = source
	if r.decoder, err = ipc.NewReaderFromMessageReader(messages{r}, ipc.WithAllocator(r.budget.Allocator)); err != nil {
		return nil, err
	}
	return r, nil
}

// explain, when deferred, makes any fault of the data match [ErrCorrupt], a panic on it included.
func (r *Reader) explain(err *error) {
	switch cause := recover(); {
	case cause != nil:
		*err = fmt.Errorf("%w: %v", ErrCorrupt, cause)
	case errors.Is(*err, errNoEnd):
		*err = fmt.Errorf("%w: %w", ErrCorrupt, errNoEnd)
	case errors.Is(*err, stash.ErrMemory):
	case *err != nil && *err != io.EOF: //nolint:errorlint // one that is wrapped is a file that ends too soon
		*err = fmt.Errorf("%w: %w", ErrCorrupt, *err)
	}
	r.witness.Explain(err)
}

// Schema returns the columns.
func (r *Reader) Schema() *arrow.Schema { return r.decoder.Schema() }

// Next returns the next record, which the caller releases, or [io.EOF].
func (r *Reader) Next() (_ arrow.RecordBatch, err error) {
	defer r.explain(&err)
	if r.thinning == nil || r.thinning.done == r.thinning.rows {
		r.endThinning()
		record, err := r.next()
		if err != nil {
			return nil, err
		}
		if r.thinning = newThinning(record, r.budget, r.mapper); r.thinning == nil {
			return record, nil
		}
	}
	return r.thinning.next()
}

func (r *Reader) endThinning() {
	if r.thinning != nil {
		r.thinning.record.Release()
		r.thinning = nil
	}
}

func (r *Reader) next() (arrow.RecordBatch, error) {
	if r.large != nil && r.large.done == r.large.rows {
		r.large = nil
	}
	if r.large == nil && !r.decoder.Next() {
		if err := r.decoder.Err(); err != nil {
			return nil, err
		}
		return nil, io.EOF
	}
	record := r.decoder.RecordBatch()
	if r.large != nil {
		return r.large.next(record)
	}
	record.Retain()
	return record, nil
}

// Progress returns how much has been read, from 0 to 1, unless the size is not known.
func (r *Reader) Progress() float64 {
	from, to := r.source.span()
	if r.large == nil {
		return to
	}
	return from + (to-from)*float64(r.large.done)/float64(r.large.rows)
}

// Close releases the dictionaries. Records stay valid.
func (r *Reader) Close() {
	r.endThinning()
	r.decoder.Release()
	r.stash.Close()
}

// messages feeds arrow-go's decoder. A record batch that is to be cut reaches it with no rows, so the decoder supplies
// only that batch's types, dictionaries and metadata.
type messages struct{ *Reader }

func (m messages) Retain() {}

func (m messages) Release() {
	if m.message != nil {
		m.message.Release()
		m.message = nil
	}
}

func (m messages) Message() (*ipc.Message, error) {
	m.Release()
	h, err := m.source.next()
	if err != nil {
		return nil, err
	}
	if h.vector(messageMetadata); m.decoder == nil {
		m.swapped = h.checkSchema()
	}
	body, err := m.readBody(h)
	if err != nil {
		return nil, unexpected(err) // or arrow-go would take it for the end of the stream
	}
	defer body.Release()
	m.message = ipc.NewMessage(memory.NewBufferBytes(h.Bytes), body)
	return m.message, nil
}

// readBody returns the body of a message. For a record batch that is too large it sets r.large, and the body is empty.
func (r *Reader) readBody(h header) (*memory.Buffer, error) {
	room := int64(r.budget.Reader / 2) // the next batch is read while one is used
	mayCut := h.isRecordBatch() && !r.swapped && h.rows() > 0
	if mayCut && h.bodySize() > room {
		r.stash.Reset()
		body, err := r.source.skipBody(h.bodySize(), r.stash)
		if err == nil {
			err = r.cut(h, body)
		}
		return memory.NewBufferBytes(nil), err
	}
	body := memory.NewResizableBuffer(r.budget.Allocator)
	body.Resize(int(h.bodySize()))
	if err := r.source.readBody(body.Bytes()); err != nil {
		body.Release()
		return nil, err
	}
	if mayCut && h.compressed() && h.inflatedSize(body.Bytes()) > room {
		defer body.Release()
		r.stash.Reset()
		return memory.NewBufferBytes(nil), r.cut(h, sectionOf(body.Bytes()))
	}
	return body, nil
}
