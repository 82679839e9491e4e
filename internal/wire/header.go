// Package wire reads and writes the header of a packed batch. docs/packed.md has the format.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/apache/arrow-go/v18/arrow"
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
