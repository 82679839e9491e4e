package ipcfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/cleave-go/cleave/dataset/internal/blame"
)

// A source has the messages of a file or of a stream, in the order of a stream. arrow-go's readers will not do, since
// they read every body into memory.
type source interface {
	// next returns the header of the next message, or [io.EOF]. Its body must then be read or skipped.
	next() (header, error)
	// Read reads the body.
	io.Reader
	// skipBody returns the body where it lies. In a pipe it does nothing, and returns nil.
	skipBody(size int64) *io.SectionReader
	// progress returns the fractions of the source that come before the last message, and before the next.
	progress() (from, to float64)
}

func sectionOf(b []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(b), 0, int64(len(b)))
}

// readHeader returns [io.EOF] at an end marker.
func readHeader(from io.Reader) (header, error) {
	var size uint32
	err := binary.Read(from, binary.LittleEndian, &size)
	if err == nil && size == 0xFFFFFFFF { // a marker that the oldest writers leave out
		err = binary.Read(from, binary.LittleEndian, &size)
	}
	switch {
	case err != nil:
		return header{}, unexpected(err)
	case size == 0:
		return header{}, io.EOF
	case size > largestHeader:
		return header{}, errors.New("a message has an impossible size")
	}
	var content bytes.Buffer
	content.Grow(int(min(size, 256<<10)) + bytes.MinRead) // a damaged size gets no more memory than it has bytes
	if _, err := io.CopyN(&content, from, int64(size)); err != nil {
		return header{}, unexpected(err)
	}
	return header{rootOf(content.Bytes())}, nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

var errBodySize = errors.New("a message has a body of an impossible size")

// A streamSource makes an error of the end of its bytes. The format lets a stream end so, but then a writer that was
// killed between two batches would look like one that had finished.
type streamSource struct {
	buffered    *bufio.Reader
	content     *io.SectionReader // nil for a pipe
	witness     *blame.Witness
	size        int64
	start, read int64
}

var errNoEnd = errors.New("the stream has no end marker; it was cut short, or its writer was not closed")

func newStreamSource(stream io.Reader, size int64, witness *blame.Witness) *streamSource {
	s := &streamSource{buffered: bufio.NewReader(stream), size: size, witness: witness}
	s.content, _ = stream.(*io.SectionReader)
	return s
}

func (s *streamSource) Read(p []byte) (int, error) {
	n, err := s.buffered.Read(p)
	s.read += int64(n)
	if errors.Is(s.witness.Note(err), io.EOF) {
		err = errNoEnd
	}
	return n, err
}

func (s *streamSource) next() (header, error) {
	s.start = s.read
	h, err := readHeader(s)
	switch {
	case errors.Is(err, io.EOF):
		_, err = s.buffered.Peek(1)
		return h, cmp.Or(s.witness.Note(err),
			errors.New("more data follows the end of the stream; give each stream as an input of its own"))
	case err != nil:
		return h, err
	case h.bodySize() < 0:
		return h, errBodySize
	case s.size > 0 && h.bodySize() > s.size-s.read:
		return h, errNoEnd
	}
	return h, nil
}

func (s *streamSource) skipBody(size int64) *io.SectionReader {
	if s.content == nil {
		return nil
	}
	body := io.NewSectionReader(s.content, s.read, size)
	s.read += size
	s.buffered.Reset(io.NewSectionReader(s.content, s.read, s.content.Size()-s.read))
	return s.witness.Content(body)
}

func (s *streamSource) progress() (from, to float64) {
	size := float64(max(s.size, 1))
	return float64(s.start) / size, float64(s.read) / size
}

// A fileSource follows a footer: first its schema, then its dictionaries, then its record batches.
type fileSource struct {
	content      *io.SectionReader
	blocks       []block
	dictionaries int // how many of the blocks, from the first, are dictionaries
	taken        int
	defined      map[int64]bool // the ids of dictionaries; nil until the footer has been read
	body         *io.SectionReader
}

// A block is where a message lies in a file.
type block struct {
	At        int64
	Header, _ int32
	Body      int64
}

func (f *fileSource) next() (header, error) {
	if f.defined == nil {
		return f.readFooter()
	}
	if f.taken == len(f.blocks) {
		return header{}, io.EOF
	}
	b := f.blocks[f.taken]
	f.taken++
	if size := f.content.Size(); min(b.At, b.Body) < 0 || max(b.At, b.Body) > size || b.At+int64(b.Header)+b.Body > size {
		return header{}, errors.New("its footer points outside it")
	}
	h, err := readHeader(io.NewSectionReader(f.content, b.At, max(int64(b.Header), 0)))
	isDictionary := f.taken <= f.dictionaries
	switch {
	case err != nil:
		return h, unexpected(err)
	case h.bodySize() != b.Body:
		return h, errBodySize
	case isDictionary && !h.isDictionary(), !isDictionary && !h.isRecordBatch():
		return h, errors.New("a message is not what its footer says")
	case isDictionary:
		id, isDelta := h.dictionary()
		if f.defined[id] && !isDelta {
			return h, errors.New("a dictionary is replaced, which only a stream may do")
		}
		f.defined[id] = true
	}
	f.body = io.NewSectionReader(f.content, b.At+int64(b.Header), b.Body)
	return h, nil
}

// readFooter returns its schema as a message.
func (f *fileSource) readFooter() (header, error) {
	const magic = "ARROW1"
	var tail [4 + len(magic)]byte
	end := f.content.Size() - int64(len(tail))
	_, err := f.content.ReadAt(tail[:], max(end, 0))
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if err != nil || string(tail[4:]) != magic || size > min(end, largestHeader) {
		return header{}, errors.New("the file has no footer; it was cut short, or is still being written")
	}
	content := make([]byte, size)
	if _, err := f.content.ReadAt(content, end-size); err != nil {
		return header{}, unexpected(err)
	}
	footer := rootOf(content)
	dictionaries := structs[block](footer, footerDictionaries)
	f.blocks, f.dictionaries = slices.Concat(dictionaries, structs[block](footer, footerBatches)), len(dictionaries)
	f.defined, f.body = map[int64]bool{}, sectionOf(nil)
	return schemaMessage(footer), nil
}

func (f *fileSource) Read(p []byte) (int, error)       { return f.body.Read(p) }
func (f *fileSource) skipBody(int64) *io.SectionReader { return f.body }

func (f *fileSource) progress() (from, to float64) {
	blocks := float64(max(len(f.blocks), 1))
	return float64(f.taken-1) / blocks, float64(f.taken) / blocks
}
