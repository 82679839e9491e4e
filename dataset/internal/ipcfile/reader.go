// Package ipcfile reads and writes Arrow IPC, adding to arrow-go what files from anywhere need: a stream that was cut
// short is an error, damage never panics, record batches and dictionaries that are too large for memory stay on disk,
// and the dictionaries of a file are unified.
package ipcfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/blame"
	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// ErrCorrupt marks a file or a stream that cannot be read to its end.
var ErrCorrupt = errors.New("cannot read the Arrow IPC data")

// A Reader reads a file or a stream. If its allocator is a [stash.Budget], it cuts a record batch that does not fit
// into smaller ones, and thins a dictionary that does not fit: each record gets only the entries that it uses.
type Reader struct {
	budget                      stash.Budget
	witness                     blame.Witness
	batchStash, dictionaryStash *stash.Stash

	source       source
	decoder      *ipc.Reader
	message      *ipc.Message // the last that the decoder was given
	bigEndian    bool
	unswappable  bool // it also has types that arrow-go does not swap
	dictionaries dictionaries
	large        *largeBatch // the one that is being cut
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
	r := &Reader{budget: stash.BudgetOf(allocator), dictionaries: dictionaries{byID: map[int64]*dictionary{}}}
	r.budget.Allocator = bounded{r.witness.Allocator(allocator)}
	r.batchStash = stash.New(r.budget.Create, &r.witness)
	r.dictionaryStash = stash.NewForShortReads(r.budget.Create, &r.witness)
	return r
}

func (r *Reader) open(source source) (_ *Reader, err error) {
	defer r.explain(&err)
	defer catchFailure(&err)
	r.source = source
	if r.decoder, err = ipc.NewReaderFromMessageReader(messages{r}, ipc.WithAllocator(r.budget.Allocator)); err != nil {
		return nil, err
	}
	setTypes(r.dictionaries.byField, r.Schema().Fields())
	return r, nil
}

// explain, when deferred, makes any fault of the data match [ErrCorrupt].
func (r *Reader) explain(err *error) {
	switch {
	case errors.Is(*err, errNoEnd):
		*err = fmt.Errorf("%w: %w", ErrCorrupt, errNoEnd)
	case errors.Is(*err, stash.ErrMemory):
	case *err != nil && *err != io.EOF: //nolint:errorlint // one that is wrapped is a file that ends too soon
		*err = fmt.Errorf("%w: %w", ErrCorrupt, *err)
	}
	r.witness.Explain(err)
}

// catchFailure, when deferred, makes an error of a panic, which is how the code beneath a reader stops. The error is
// never [io.EOF], which would pass for the end of the data.
func catchFailure(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = unexpected(cause)
	default:
		*err = fmt.Errorf("%v", cause)
	}
}

// Schema returns the columns.
func (r *Reader) Schema() *arrow.Schema { return r.decoder.Schema() }

// Next returns the next record, which the caller releases, or [io.EOF].
func (r *Reader) Next() (_ arrow.RecordBatch, err error) {
	defer r.explain(&err)
	defer catchFailure(&err)
	if r.large != nil && r.large.done == r.large.rows {
		r.large = nil
	}
	if r.large == nil && !r.decoder.Next() {
		if _, crashed := errors.AsType[runtime.Error](r.decoder.Err()); crashed && r.bigEndian {
			return nil, fmt.Errorf("it is damaged, or else %w (%w)", errBigEndian, r.decoder.Err())
		}
		return nil, cmp.Or(r.decoder.Err(), io.EOF)
	}
	record := r.decoder.RecordBatch()
	if r.large != nil {
		return r.large.next(record), nil
	}
	record.Retain()
	return record, nil
}

// Progress returns how much has been read, from 0 to 1, unless the size is not known.
func (r *Reader) Progress() float64 {
	from, to := r.source.progress()
	if r.large == nil {
		return to
	}
	return from + (to-from)*float64(r.large.done)/float64(r.large.rows)
}

// Close releases the dictionaries. Records stay valid.
func (r *Reader) Close() {
	r.decoder.Release()
	r.batchStash.Close()
	r.dictionaryStash.Close()
}

// messages feeds arrow-go's decoder. A batch that stays on disk reaches it blank, so the decoder supplies only
// that batch's types, dictionaries and metadata.
type messages struct{ *Reader }

func (m messages) Retain() {}

func (m messages) Release() {
	if m.message != nil {
		m.message.Release()
		m.message = nil
	}
}

func (m messages) Message() (_ *ipc.Message, err error) {
	defer catchFailure(&err)
	m.Release()
	h, err := m.source.next()
	if err != nil {
		return nil, err
	}
	h.vector(messageMetadata) // to check its length
	var body *memory.Buffer
	switch {
	case m.decoder == nil:
		m.checkSchema(h)
		body = m.readBody(h)
	case m.unswappable:
		return nil, errBigEndian
	case h.isDictionary():
		body = m.readDictionary(h)
	case h.isRecordBatch() && h.rows() > 0:
		body = m.readBatch(h)
	default:
		body = m.readBody(h)
	}
	defer body.Release()
	m.message = ipc.NewMessage(memory.NewBufferBytes(h.Bytes), body)
	return m.message, nil
}

func (r *Reader) readBody(h header) *memory.Buffer {
	body := memory.NewResizableBuffer(r.budget.Allocator)
	body.Resize(int(h.bodySize()))
	if _, err := io.ReadFull(r.source, body.Bytes()); err != nil {
		body.Release()
		panic(err)
	}
	return body
}

// readWithin returns the body of a batch whose buffers fit some room. Otherwise it leaves them on disk, and returns a
// blank body and their contents.
func (r *Reader) readWithin(room int64, h header, s *stash.Stash) (*memory.Buffer, *contents) {
	var section *io.SectionReader
	switch {
	case h.bodySize() <= room:
		body := r.readBody(h)
		if h.inflatedSize(body.Bytes()) <= room {
			return body, nil
		}
		defer body.Release()
		section = sectionOf(body.Bytes())
	case h.isRecordBatch() || h.compressed(): // the entries of a dictionary are read faster from the stash
		section = r.source.skipBody(h.bodySize())
	}
	if section == nil {
		section = copyTo(s, r.source, h.bodySize())
	}
	onDisk := contentsIn(h, section, s, r.bigEndian)
	return memory.NewBufferBytes(h.blank(r.bigEndian)), onDisk
}

// readBatch sets r.large if a record batch is too large, or needs a dictionary that is.
func (r *Reader) readBatch(h header) *memory.Buffer {
	rows, room := h.rows(), int64(r.budget.Reader/2) // the next batch is read while one is used
	if r.dictionaries.onDisk > 0 {
		room = -1
	}
	r.batchStash.Reset()
	body, onDisk := r.readWithin(room, h, r.batchStash)
	if onDisk != nil {
		r.large = newLargeBatch(r.Schema(), rows, onDisk, &r.dictionaries, r.budget)
	}
	return body
}

// readDictionary leaves new entries on disk if they do not fit.
func (r *Reader) readDictionary(h header) *memory.Buffer {
	id, isDelta := h.dictionary()
	all, d := &r.dictionaries, r.dictionaries.byID[id]
	if d == nil {
		panic(fmt.Sprintf("no field has the dictionary %d", id))
	}
	room := all.room(d, isDelta, int64(r.budget.Total))
	if !isDelta {
		all.forget(d)
	}
	if all.onDisk == 0 {
		r.dictionaryStash.Reset()
	}
	if d.whole {
		room = int64(r.budget.Total) - d.held
	}
	body, onDisk := r.readWithin(room, h, r.dictionaryStash)
	switch {
	case onDisk == nil:
		size := h.inflatedSize(body.Bytes())
		all.held += size
		d.held += size
		d.heldEntries += h.rows()
		return body
	case d.whole: // it has passed the total, even if its buffers alone have not
		panic(r.budget.Check("a dictionary", max(d.held+onDisk.size(), int64(r.budget.Total)+1), 1))
	case d.onDisk == nil:
		all.onDisk++
	}
	d.onDisk = append(d.onDisk, onDisk.take(d.valueType))
	return body
}
