package output

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"hash"
	"os"
	"path/filepath"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// A partFile is the file of one partition while it is written. It holds a descriptor only during [partFile.append].
type partFile struct {
	*manifest.Part
	dir      string
	encoding *encoding
	footers  *stash.Stash

	writer tableWriter // made by the first append
	out    *bufio.Writer
	digest hash.Hash
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// append opens the file for add. If last is set it then ends the file, and completes its part.
func (f *partFile) append(add func() error, last bool) error {
	flags := os.O_WRONLY | os.O_APPEND
	if f.writer == nil {
		flags |= os.O_CREATE
		f.writer, f.digest = f.encoding.newWriter(f, f.footers), xxhash.New()
	}
	file, err := os.OpenFile(filepath.Join(f.dir, f.Name), flags, 0o666)
	if err != nil {
		return err
	}
	defer file.Close() // after a panic
	f.out = writeBuffers.Get().(*bufio.Writer)
	defer func() { writeBuffers.Put(f.out); f.out = nil }()
	f.out.Reset(file)
	err = add()
	if err == nil && last {
		err = f.writer.Close()
		f.XXH64 = hex.EncodeToString(f.digest.Sum(nil))
	}
	err = cmp.Or(f.out.Flush(), err)
	if f.Bytes >= 256<<10 {
		startWriting(file)
	}
	return cmp.Or(err, file.Close())
}

// Write takes the bytes that the table's writer makes.
func (f *partFile) Write(p []byte) (int, error) {
	f.digest.Write(p)
	f.Bytes += int64(len(p))
	return f.out.Write(p)
}

func (f *partFile) learn(records []arrow.RecordBatch, budget stash.Budget) error {
	w := f.writer.(*ipcfile.Writer)
	for _, record := range records {
		if err := w.Learn(record); err != nil {
			return err
		}
	}
	return budget.Check("the dictionary of "+f.Name, int64(w.DictionaryBytes()), 3)
}

func (f *partFile) write(records []arrow.RecordBatch) error {
	for _, record := range records {
		f.Rows += record.NumRows()
	}
	return f.writer.Write(records...)
}
