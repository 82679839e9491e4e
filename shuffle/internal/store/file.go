package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// A spillFile is segments, each of which is some of one partition's frames, in order, and then a link to the
// partition's segment before it.
type spillFile struct {
	*os.File
	writer *bufio.Writer // which keeps its first error for flush
	size   int64
}

// A segment is where its frames lie. The zero value is none.
type segment struct{ start, end int64 }

// linkSize is a segment's start and end, and their checksum.
const linkSize = 8 + 8 + 8

func appendLink(b []byte, to segment) []byte {
	start := len(b)
	b = binary.LittleEndian.AppendUint64(b, uint64(to.start))
	b = binary.LittleEndian.AppendUint64(b, uint64(to.end))
	return binary.LittleEndian.AppendUint64(b, frame.Sum(b[start:]))
}

func (f *spillFile) open(create func() (*os.File, error)) (err error) {
	if f.File == nil {
		f.File, err = create()
	}
	return err
}

// reserve sets aside a segment of so many bytes, and its link.
func (f *spillFile) reserve(size int64) segment {
	start := f.size
	f.size += size + linkSize
	return segment{start, start + size}
}

// startWriting precedes some calls of append, and flush follows them.
func (f *spillFile) startWriting() {
	const together = 32 << 10 // bytes of small frames that go out in one write
	f.writer = bufio.NewWriterSize(io.NewOffsetWriter(f.File, f.size), together)
}

// append writes pieces as the segment that follows another, and returns the partition's last segment.
func (f *spillFile) append(before segment, pieces []*Piece) segment {
	if len(pieces) == 0 {
		return before
	}
	start := f.size
	for _, p := range pieces {
		f.write(p.Append(f.writer.AvailableBuffer()))
		f.write(p.Header)
		f.write(batch.Bytes(p.Body))
	}
	written := segment{start, f.size}
	f.write(appendLink(f.writer.AvailableBuffer(), before))
	return written
}

func (f *spillFile) write(b []byte) {
	n, _ := f.writer.Write(b)
	f.size += int64(n)
}

func (f *spillFile) flush() error { return f.writer.Flush() }

// before returns the segment that s links to.
func (f *spillFile) before(s segment) (segment, error) {
	var link [linkSize]byte
	if _, err := f.ReadAt(link[:], s.end); err != nil {
		return segment{}, err
	}
	if frame.Sum(link[:16]) != binary.LittleEndian.Uint64(link[16:]) {
		return segment{}, errors.New("a link between them is damaged")
	}
	return segment{int64(binary.LittleEndian.Uint64(link[:])), int64(binary.LittleEndian.Uint64(link[8:]))}, nil
}

func (f *spillFile) close() {
	if f.File != nil {
		f.Close() // which loses nothing that is still wanted, even if it fails
	}
}
