package batch

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/wire"
)

// ReadPacked reads a header and then its body, and nothing beyond. The body comes from the allocator. If the two have
// more than limit bytes, the error matches [ErrLimit], and the body has not been allocated. The error is [io.EOF] only
// if r ends before the header's first byte.
func ReadPacked(r *bufio.Reader, allocator memory.Allocator, limit int) (*Packed, error) {
	if _, err := r.Peek(1); err != nil {
		return nil, err
	}
	h := &headerReader{r: r, limit: limit, header: make([]byte, 0, wire.UsualSize)}
	size, err := h.read()
	if err != nil {
		return nil, err
	}
	packed := &Packed{Header: h.header, Body: NewBuffer(allocator, size)}
	if _, err := io.ReadFull(r, Bytes(packed.Body)); err != nil {
		packed.Release()
		return nil, cutShort(err)
	}
	return packed, nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: %w", ErrPacked, io.ErrUnexpectedEOF)
	}
	return err
}

// A headerReader finds the end of a header by decoding it as it comes. After an error it reads nothing.
type headerReader struct {
	r      *bufio.Reader
	limit  int
	header []byte
	err    error
}

// read returns the size of the body.
func (h *headerReader) read() (size int, err error) {
	d := &wire.Decoder{More: h.more}
	if magic := h.more(nil, len(wire.Magic)); string(magic) != wire.Magic || d.Number() != wire.Version {
		h.more(nil, crc32.Size)
		_, err := wire.Open(h.header) // which says what is wrong
		return 0, cmp.Or(h.err, err, ErrPacked)
	}
	schema := d.Schema()
	d.Metadata()
	d.Number()
	for i := 0; d.Err == nil && i < schema.NumFields(); i++ {
		var c Column
		c, d.Err = NewColumn(schema.Field(i))
		if d.Err == nil {
			size = addBuffers(d, &c, size)
		}
	}
	if d.Err != nil {
		return 0, cmp.Or(h.err, fmt.Errorf("%w: %w", ErrPacked, d.Err))
	}
	h.more(nil, crc32.Size)
	_, err = wire.Open(h.header)
	return size, cmp.Or(h.err, err, h.allow(size))
}

// addBuffers reads a column's description, and adds its padded buffers to a size. The sum stops short of overflow.
func addBuffers(d *wire.Decoder, c *Column, size int) int {
	const ownBuffers = 3 // Validity, Offsets and Values
	d.Number()
	for n := ownBuffers + d.Count(); n > 0 && d.Err == nil; n-- {
		size = min(size+mem.Padded(d.Number()), layout.MaxOffset)
	}
	for k := range c.Children {
		d.Number()
		size = addBuffers(d, &c.Children[k].Column, size)
	}
	return size
}

// allow reports an error unless so many more bytes are within the limit.
func (h *headerReader) allow(size int) error {
	if size > h.limit-len(h.header) {
		return fmt.Errorf("%w: a packed batch has more than the %d bytes that were allowed", ErrLimit, h.limit)
	}
	return nil
}

// more is [wire.Decoder.More]. The header grows only as bytes arrive.
func (h *headerReader) more(rest []byte, size int) []byte {
	start := len(h.header) - len(rest)
	h.err = cmp.Or(h.err, h.allow(size))
	for size > 0 && h.err == nil {
		some, err := h.r.Peek(min(size, h.r.Size()))
		h.header, h.err = append(h.header, some...), cutShort(err)
		size -= len(some)
		_, _ = h.r.Discard(len(some)) // which cannot fail, since they are buffered
	}
	return h.header[start:]
}
