// Package frame reads and writes the head of a frame. docs/collector.md has the format.
package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// ErrInvalid marks a frame that is cut or damaged, or of a version that this release cannot read.
var ErrInvalid = errors.New("invalid frame")

// A frame is a head, a packed header and a packed body. The head is the magic, the version, a [Head] and their checksum.
const (
	magic   = "CLVF"
	version = 1

	// HeadSize is the bytes of a head.
	HeadSize = 136
)

// A Kind says what a frame carries.
type Kind uint64

// The kinds are a stored format.
const (
	HostPiece   Kind = 1
	DevicePiece Kind = 2 // whose checksum leaves out the body, which the host has not seen
	End         Kind = 3 // of an attempt; it has no packed header or body
)

// An Identity is digests of what the senders and the receivers of one shuffle must agree on.
type Identity struct{ Name, Schema, Scheme, Owners uint64 }

// A Head says what a frame is.
type Head struct {
	Kind          Kind
	Sender, Owner uint64
	Attempt       uint64
	Number        uint64 // of the attempt's pieces for this owner that come before the frame
	Label         uint64 // the bits of an int64
	Tuple         uint64 // a second digest of the values of which the label is a hash, or 0 if it is none
	Rows          uint64
	Identity
	HeaderSize, BodySize uint64
	Checksum             uint64 // see [Sum]
}

// words lists the fields in their stored order.
func (h *Head) words() [15]*uint64 {
	return [...]*uint64{
		(*uint64)(&h.Kind), &h.Sender, &h.Owner, &h.Attempt, &h.Number, &h.Label, &h.Tuple, &h.Rows,
		&h.Name, &h.Schema, &h.Scheme, &h.Owners, &h.HeaderSize, &h.BodySize, &h.Checksum,
	}
}

// Append appends the head.
func (h *Head) Append(b []byte) []byte {
	start := len(b)
	b = binary.LittleEndian.AppendUint32(append(b, magic...), version)
	for _, word := range h.words() {
		b = binary.LittleEndian.AppendUint64(b, *word)
	}
	return binary.LittleEndian.AppendUint64(b, xxh3.Hash(b[start:]))
}

// Parse reads the head with which b starts.
func Parse(b []byte) (h Head, _ error) {
	const wordsAt, sumAt = 8, HeadSize - 8
	switch {
	case len(b) < HeadSize:
		return h, errCut
	case !bytes.HasPrefix(b, []byte(magic)):
		return h, fmt.Errorf("%w: this is not the start of one", ErrInvalid)
	case binary.LittleEndian.Uint32(b[len(magic):]) != version:
		return h, fmt.Errorf("%w: its version is %d, but this release reads %d",
			ErrInvalid, binary.LittleEndian.Uint32(b[len(magic):]), version)
	case xxh3.Hash(b[:sumAt]) != binary.LittleEndian.Uint64(b[sumAt:]):
		return h, fmt.Errorf("%w: its head is damaged", ErrInvalid)
	}
	for i, word := range h.words() {
		*word = binary.LittleEndian.Uint64(b[wordsAt+8*i:])
	}
	if !h.possible() {
		return h, fmt.Errorf("%w: no sender writes a head such as %+v", ErrInvalid, h)
	}
	return h, nil
}

func (h *Head) possible() bool {
	switch h.Kind {
	case End:
		return h.Rows == 0 && h.HeaderSize == 0 && h.BodySize == 0
	case HostPiece, DevicePiece:
		inRange := max(h.Number, h.HeaderSize, h.BodySize) <= layout.MaxOffset && h.Rows >= 1 && h.Rows <= layout.MaxRows
		return inRange && h.BodySize%mem.Alignment == 0
	default:
		return false
	}
}

// Size returns the bytes of the whole frame.
func (h *Head) Size() int64 { return HeadSize + int64(h.HeaderSize) + int64(h.BodySize) }

// ReadHead reads a head into a buffer of the caller's. The error is [io.EOF] only if r ends before its first byte.
func ReadHead(r io.Reader, buffer *[HeadSize]byte) (Head, error) {
	n, err := io.ReadFull(r, buffer[:])
	switch {
	case err == nil:
		return Parse(buffer[:])
	case n == 0:
		return Head{}, err
	default:
		return Head{}, cutShort(err)
	}
}

// ReadRest fills the packed header and the body that follow the head, and checks them.
func (h *Head) ReadRest(r io.Reader, header, body []byte) error {
	if _, err := io.ReadFull(r, header); err != nil {
		return cutShort(err)
	}
	sum := xxh3.Hash(header)
	for block := range slices.Chunk(body, blockSize) { // each of which is summed while it is still in the cache
		if _, err := io.ReadFull(r, block); err != nil {
			return cutShort(err)
		}
		sum = h.withBlock(sum, block)
	}
	return h.compare(sum)
}

// CopyRest is [Head.ReadRest] into a writer, through a buffer of one block.
func (h *Head) CopyRest(w io.Writer, r io.Reader) error {
	header := xxh3.New()
	if _, err := io.CopyN(io.MultiWriter(w, header), r, int64(h.HeaderSize)); err != nil {
		return cutShort(err)
	}
	buffer := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(buffer)
	sum := header.Sum64()
	for at := uint64(0); at < h.BodySize; at += blockSize {
		block := buffer[:min(blockSize, h.BodySize-at)]
		if _, err := io.ReadFull(r, block); err != nil {
			return cutShort(err)
		}
		if _, err := w.Write(block); err != nil {
			return err
		}
		sum = h.withBlock(sum, block)
	}
	return h.compare(sum)
}

// SkipRest reads past what follows the head.
func (h *Head) SkipRest(r io.Reader) error {
	_, err := io.CopyN(io.Discard, r, h.Size()-HeadSize)
	return cutShort(err)
}

var errCut = fmt.Errorf("%w: %w", ErrInvalid, io.ErrUnexpectedEOF)

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}
