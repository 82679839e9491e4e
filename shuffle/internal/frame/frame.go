// Package frame reads and writes the head of a frame. docs/frames.md has the format.
package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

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
	HeadSize = 100
)

// A Kind says what a frame carries.
type Kind uint32

// The kinds are a stored format.
const (
	HostPiece   Kind = 1
	DevicePiece Kind = 2 // whose checksum leaves out the body, which the host has not seen
	End         Kind = 3 // of an attempt; it has no packed header or body
)

// An Identity is digests of what the senders and the receivers of one shuffle must agree on.
type Identity struct{ Name, Schema, Scheme, Owners uint64 }

// A Head says what a frame is. Its fields, in this order, are a stored format.
type Head struct {
	Kind          Kind
	Sender, Owner uint32
	Rows          uint32
	Attempt       uint64
	Number        uint64 // of the attempt's pieces for this owner that come before the frame
	Label         int64
	Identity
	BodySize   uint64
	HeaderSize uint32
	Checksum   uint32 // of the packed header and the body
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Sum adds bytes to a checksum, which starts at 0.
func Sum(sum uint32, b []byte) uint32 { return crc32.Update(sum, castagnoli, b) }

// Append appends the head.
func (h *Head) Append(b []byte) []byte {
	start := len(b)
	b = binary.LittleEndian.AppendUint32(append(b, magic...), version)
	b, _ = binary.Append(b, binary.LittleEndian, h) // which fails only for a type of no fixed size
	return binary.LittleEndian.AppendUint32(b, Sum(0, b[start:]))
}

// Parse reads the head with which b starts. The sizes that it returns fit an int.
func Parse(b []byte) (h Head, _ error) {
	const fieldsAt, sumAt = len(magic) + 4, HeadSize - crc32.Size
	switch {
	case len(b) < HeadSize:
		return h, errCut
	case !bytes.HasPrefix(b, []byte(magic)):
		return h, fmt.Errorf("%w: this is not the start of one", ErrInvalid)
	case binary.LittleEndian.Uint32(b[len(magic):]) != version:
		return h, fmt.Errorf("%w: its version is %d, but this release reads %d",
			ErrInvalid, binary.LittleEndian.Uint32(b[len(magic):]), version)
	case Sum(0, b[:sumAt]) != binary.LittleEndian.Uint32(b[sumAt:]):
		return h, fmt.Errorf("%w: its head is damaged", ErrInvalid)
	}
	if _, err := binary.Decode(b[fieldsAt:], binary.LittleEndian, &h); err != nil {
		return h, err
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
		return max(h.Number, h.BodySize, uint64(h.HeaderSize)) <= layout.MaxOffset && h.BodySize%mem.Alignment == 0
	default:
		return false
	}
}

// Size returns the bytes of the whole frame.
func (h *Head) Size() int64 { return HeadSize + int64(h.HeaderSize) + int64(h.BodySize) }

// Check reports an error unless the head has the checksum of a packed header and a body.
func (h *Head) Check(header, body []byte) error {
	if h.Kind == DevicePiece {
		body = nil
	}
	return h.compare(Sum(Sum(0, header), body))
}

func (h *Head) compare(sum uint32) error {
	if sum != h.Checksum {
		return fmt.Errorf("%w: piece %d of sender %d is damaged", ErrInvalid, h.Number, h.Sender)
	}
	return nil
}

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
	const step = 128 << 10 // bytes, which are summed while they are still in the cache
	if _, err := io.ReadFull(r, header); err != nil {
		return cutShort(err)
	}
	sum := Sum(0, header)
	for len(body) > 0 {
		some := body[:min(len(body), step)]
		if _, err := io.ReadFull(r, some); err != nil {
			return cutShort(err)
		}
		if h.Kind != DevicePiece {
			sum = Sum(sum, some)
		}
		body = body[len(some):]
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
