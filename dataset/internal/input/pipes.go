package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/internal/tempfile"
)

// pipesOf returns the pipes among some files.
func pipesOf(files []*file) (pipes []*file, _ error) {
	for _, f := range files {
		if !f.isPipe() {
			continue
		}
		if slices.ContainsFunc(pipes, func(other *file) bool { return os.SameFile(f.info, other.info) }) {
			return nil, local.At(f.path, errors.New("it is given twice, but a pipe can be read only once"))
		}
		pipes = append(pipes, f)
	}
	return pipes, nil
}

// startPipe begins to identify a pipe, and to copy it unless it is the only one and holds a stream. The other containers
// are read from their end. Several pipes are copied at once, because one producer may write them in any order, and while
// it waits for room in one, nothing arrives in the others.
func (f *file) startPipe(ctx context.Context, tempDir string, only bool) {
	ctx, f.stop = context.WithCancel(ctx)
	r, w := io.Pipe() // filled by a goroutine of its own, because nothing can interrupt a wait for standard input
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() { w.CloseWithError(local.WithoutPath(copyPipe(ctx, w, f.path))) }()
	buffered := bufio.NewReader(r)
	f.pipe = buffered
	f.starting.Start(func() {
		f.startErr = f.identify(buffered)
		if f.startErr == nil && (!only || f.container != ipcStream) {
			f.startErr = f.keep(tempDir)
		}
		if f.startErr != nil {
			f.stop() // or its producer would wait for ever
		}
	})
}

func copyPipe(ctx context.Context, w io.Writer, path string) (err error) {
	source := os.Stdin
	if path != stdinName {
		if source, err = os.Open(path); err != nil {
			return err
		}
		defer source.Close()
		context.AfterFunc(ctx, func() { source.Close() })
	}
	_, err = io.Copy(w, source)
	return cmp.Or(context.Cause(ctx), err)
}

// keep copies what is left of a pipe.
func (f *file) keep(tempDir string) (err error) {
	if f.pipe == nil {
		return nil
	}
	if f.held, err = tempfile.Create(tempDir); err != nil {
		return err
	}
	f.size, err = io.Copy(f.held, f.pipe)
	f.pipe = nil
	return err
}
