package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/parallel"
)

// A file is one source of an input.
type file struct {
	path      string
	info      fs.FileInfo // of the file at path, when it was found
	folders   []FolderValue
	container container

	split        *restoration  // if it lies in the folders of one
	splitFolders []FolderValue // those, which are not among the others

	signature uint64       // of its columns, when it was opened
	index     *unify.Range // its pandas labels, if only its metadata has them
	repeated  []string     // the keys of its folders that it also has as columns, folded

	held        *os.File // standard input if that is a regular file, or a nameless copy of a pipe
	start, size int64    // of the content, unless it is a pipe

	pipe     io.Reader     // what is left of an IPC stream that can be read only once
	stop     func()        // lets go of the pipe
	starting parallel.Task // the work of [file.startPipe], which ends in startErr
	startErr error
}

// stdinFile returns standard input, from where an earlier reader has left it.
func stdinFile() (f *file, err error) {
	f = &file{path: stdinName}
	f.info, err = os.Stdin.Stat()
	if err != nil || f.isPipe() {
		return f, err
	}
	f.held = os.Stdin
	f.start, err = f.held.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = f.held.Seek(0, io.SeekEnd) // as reading it would
	}
	return f, err
}

func (f *file) isParquet() bool { return f.container == parquetFile }

func (f *file) isPipe() bool { return !f.info.Mode().IsRegular() }

func (f *file) identifyRegular() error {
	f.size = max(f.info.Size()-f.start, 0)
	return f.with(func(content *io.SectionReader) error { return f.identify(bufio.NewReaderSize(content, headSize)) })
}

// identify finds the container.
func (f *file) identify(r *bufio.Reader) error {
	head, err := r.Peek(headSize)
	if err == nil || errors.Is(err, io.EOF) {
		f.container, err = identify(head)
	}
	return err
}

// with opens a file that is not a pipe for the length of a call.
func (f *file) with(use func(*io.SectionReader) error) (err error) {
	r := &steadyReader{file: f.held}
	if !f.isPipe() {
		r.found = f.info
	}
	if r.file == nil {
		if r.file, err = reopen(f.path); err != nil {
			return err
		}
		defer r.file.Close()
	}
	return use(io.NewSectionReader(r, f.start, f.size))
}

// reopen opens what was found to be a regular file. O_NONBLOCK keeps it from waiting for a pipe that has taken the
// file's place, and saves four system calls.
func reopen(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.EWOULDBLOCK) { // a file server holds a lease on it
		f, err = os.Open(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %w", ErrChanged, local.WithoutPath(err))
	}
	return f, local.WithoutPath(err)
}

// A steadyReader gives no bytes but those that its file had when it was found.
type steadyReader struct {
	file  *os.File
	found fs.FileInfo // nil if nothing else can write to it
}

func (r *steadyReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.file.ReadAt(p, offset)
	if r.found != nil {
		now, err := r.file.Stat()
		switch {
		case err != nil:
			return 0, local.WithoutPath(err)
		case !isUnchanged(r.found, now):
			return 0, fmt.Errorf("%w; try again when nothing writes to it", ErrChanged)
		}
	}
	return n, local.WithoutPath(err)
}

func isUnchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime()) &&
		!mayBeRewritten(before, after)
}

func (f *file) close() {
	if f.stop != nil {
		f.stop()
	}
	f.starting.Wait()
	if f.held != nil && f.isPipe() {
		f.held.Close()
	}
}
