package output

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/cleave-go/cleave/dataset/internal/manifest"
)

// A partFile is one file of a partition while it is written. It holds a descriptor only from a write until the next rest.
type partFile struct {
	*manifest.Part
	dir     string
	flusher *flusher
	writer  tableWriter
	digest  xxhash.Digest
	size    int64 // the most that it would have if it ended with the rows that it has accepted

	file *os.File
	out  *bufio.Writer
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// Write takes the bytes that the table's writer makes.
func (f *partFile) Write(p []byte) (_ int, err error) {
	if f.file == nil {
		flags := os.O_WRONLY | os.O_APPEND
		if f.Bytes == 0 {
			flags |= os.O_CREATE | os.O_EXCL
		}
		if f.file, err = os.OpenFile(filepath.Join(f.dir, f.Name), flags, 0o666); err != nil {
			return 0, err
		}
		f.out = writeBuffers.Get().(*bufio.Writer)
		f.out.Reset(f.file)
	}
	_, _ = f.digest.Write(p)
	f.Bytes += int64(len(p))
	return f.out.Write(p)
}

// rest gives up the descriptor.
func (f *partFile) rest() error {
	if f == nil || f.file == nil {
		return nil
	}
	err := f.out.Flush()
	if f.Bytes >= 256<<10 {
		startWriting(f.file)
		f.flusher.suggest(f.file.Name())
	}
	err = cmp.Or(err, f.file.Close())
	writeBuffers.Put(f.out)
	f.file, f.out = nil, nil
	return err
}

// end completes the file and its part.
func (f *partFile) end() error {
	err := cmp.Or(f.writer.Close(), f.rest())
	f.XXH64 = hex.EncodeToString(f.digest.Sum(nil))
	return err
}
