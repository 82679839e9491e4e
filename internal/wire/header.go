// Package wire reads and writes the header of a packed batch. docs/packed.md has the format.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/layout"
)

// ErrInvalid marks a packed batch that is damaged, or of a version that this release cannot read.
var ErrInvalid = errors.New("invalid packed batch")

// Every header starts with these.
const (
	Magic   = "CLVP"
	Version = 1
)

// UsualSize is room for most headers.
const UsualSize = 128

// Preamble returns the start of a header: all that does not depend on the rows.
func Preamble(schema *arrow.Schema, metadata arrow.Metadata) Encoder {
	e := append(make(Encoder, 0, UsualSize), Magic...)
	e.Number(Version)
	e.schema(schema)
	e.metadata(metadata)
	return e
}

// Column describes a column without its children, given the sizes of its own three buffers and then of its Data.
func (e *Encoder) Column(nulls int, sizes []int) {
	e.Number(nulls)
	e.Number(len(sizes) - 3)
	for _, size := range sizes {
		e.Number(size)
	}
}

// Sealed returns the header, with its checksum.
func (e *Encoder) Sealed() []byte {
	return binary.LittleEndian.AppendUint32(*e, crc32.ChecksumIEEE(*e))
}

// Open checks a header's version and checksum, and returns a decoder for what lies between them.
func Open(header []byte) (*Decoder, error) {
	end := len(header) - crc32.Size
	if end < len(Magic) || !bytes.HasPrefix(header, []byte(Magic)) {
		return nil, fmt.Errorf("%w: this is not the header of one", ErrInvalid)
	}
	d := &Decoder{Rest: header[len(Magic):end]}
	switch version := d.Number(); {
	case version > Version:
		return nil, fmt.Errorf("%w: its version is %d, but this release reads up to %d", ErrInvalid, version, Version)
	case version < 1 || crc32.ChecksumIEEE(header[:end]) != binary.LittleEndian.Uint32(header[end:]):
		return nil, fmt.Errorf("%w: the header is damaged", ErrInvalid)
	}
	return d, nil
}

// An Encoder is a header that is being written: its bytes so far.
type Encoder []byte

// Number appends a number.
func (e *Encoder) Number(n int) { *e = binary.AppendVarint(*e, int64(n)) }

func (e *Encoder) text(s string) {
	e.Number(len(s))
	*e = append(*e, s...)
}

func encodeAll[T any](e *Encoder, values []T, encode func(T)) {
	e.Number(len(values))
	for _, value := range values {
		encode(value)
	}
}

// A Decoder reads a header. It keeps its first error, after which it reads zeros.
type Decoder struct {
	Rest []byte
	Err  error
	// More is set for a header that is still arriving. It returns its argument, which is the bytes that came last,
	// followed by so many more, or by fewer after an error.
	More  func(rest []byte, size int) []byte
	depth int
}

// more reports whether so many bytes have been added to Rest.
func (d *Decoder) more(size int) bool {
	want := len(d.Rest) + size
	if d.More != nil && d.Err == nil {
		d.Rest = d.More(d.Rest, size)
	}
	return len(d.Rest) == want
}

// Fail records an error, unless it is not the first.
func (d *Decoder) Fail(format string, args ...any) {
	if d.Err == nil {
		d.Rest, d.Err = nil, fmt.Errorf(format, args...)
	}
}

func (d *Decoder) between(least, most int64) int {
	n, size := binary.Varint(d.Rest)
	for size == 0 && d.more(1) {
		n, size = binary.Varint(d.Rest)
	}
	if size <= 0 || n < least || n > most {
		d.Fail("the header is cut short, or has a number out of range")
		return 0
	}
	d.Rest = d.Rest[size:]
	return int(n)
}

// Number reads a number that is not negative.
func (d *Decoder) Number() int { return d.between(0, layout.MaxOffset) }

func (d *Decoder) parameter() int { return d.between(math.MinInt32, math.MaxInt32) }

// Count reads a number of things that take at least a byte each.
func (d *Decoder) Count() int {
	if d.More != nil {
		return d.Number()
	}
	return d.between(0, int64(max(len(d.Rest)-1, 0)))
}

func (d *Decoder) text() string {
	size := d.Count()
	d.more(size)
	size = min(size, len(d.Rest))
	text := string(d.Rest[:size])
	d.Rest = d.Rest[size:]
	return text
}

func decodeAll[T any](d *Decoder, decode func() T) (values []T) {
	for n := d.Count(); n > 0 && d.Err == nil; n-- {
		values = append(values, decode())
	}
	return values
}
