package store

import (
	"bufio"
	"encoding/binary"
	"errors"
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

func (f *spillFile) open(create func() (*os.File, error)) (err error) {
	const together = 32 << 10 // bytes of small frames that go out in one write
	if f.File == nil {
		f.File, err = create()
		f.writer = bufio.NewWriterSize(f.File, together)
	}
	return err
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
	link := binary.LittleEndian.AppendUint64(f.writer.AvailableBuffer(), uint64(before.start))
	link = binary.LittleEndian.AppendUint64(link, uint64(before.end))
	f.write(binary.LittleEndian.AppendUint64(link, frame.Sum(link)))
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
