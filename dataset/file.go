package dataset

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
)

// A file is one source of an input.
type file struct {
	path      string
	info      fs.FileInfo // of the file at path
	folders   []folderValue
	container container

	pipe io.Reader // what is left of an IPC stream that can be read only once
	copy *os.File  // a nameless copy of a pipe
	stop func()    // lets go of the pipe
	size int64     // unless it is a pipe
}

// identify finds the container. A pipe that holds anything but a stream is copied, since that is read from its end.
func (f *file) identify(ctx context.Context, tempDir string) (err error) {
	var head []byte
	if f.path == stdinName || !f.info.Mode().IsRegular() {
		buffered := bufio.NewReader(f.openPipe(ctx))
		f.pipe = buffered
		head, err = buffered.Peek(headSize)
	} else {
		f.size = f.info.Size()
		err = f.with(func(content *io.SectionReader) error {
			head, err = bufio.NewReaderSize(content, headSize).Peek(headSize)
			return err
		})
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if f.container, err = identify(head); err != nil || f.container == ipcStream {
		return err
	}
	return f.keep(tempDir)
}

// openPipe reads on a goroutine of its own, because nothing can interrupt a wait for standard input.
func (f *file) openPipe(ctx context.Context) io.Reader {
	r, w := io.Pipe()
	unwatch := context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	f.stop = func() { unwatch(); r.Close() }
	go func() { w.CloseWithError(f.copyTo(w)) }()
	return r
}

func (f *file) copyTo(w io.Writer) (err error) {
	source := os.Stdin
	if f.path != stdinName {
		if source, err = os.Open(f.path); err != nil {
			return errors.Unwrap(err)
		}
		defer source.Close()
	}
	_, err = io.Copy(w, source)
	return err
}

// with opens a file that is not a pipe for the length of a call.
func (f *file) with(use func(*io.SectionReader) error) error {
	opened := f.copy
	if opened == nil {
		var err error
		if opened, err = os.Open(f.path); err != nil {
			return errors.Unwrap(err)
		}
		defer opened.Close()
	}
	return use(io.NewSectionReader(opened, 0, f.size))
}

// peek lets use read the start of a pipe, which is then put back.
func (f *file) peek(use func(io.Reader) error) error {
	var seen bytes.Buffer
	err := use(io.TeeReader(f.pipe, &seen))
	f.pipe = io.MultiReader(&seen, f.pipe)
	return err
}

func (f *file) keep(tempDir string) (err error) {
	if f.pipe == nil {
		return nil
	}
	if f.copy, err = namelessFile(tempDir); err != nil {
		return err
	}
	f.size, err = io.Copy(f.copy, f.pipe)
	f.pipe = nil
	return err
}

func (f *file) close() {
	if f.stop != nil {
		f.stop()
	}
	if f.copy != nil {
		f.copy.Close()
	}
}

// namelessFile creates a file that the system removes when it is closed, however the process ends.
func namelessFile(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, ".cleave-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
