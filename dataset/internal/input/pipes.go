package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/internal/parallel"
)

// openPipe reads on a goroutine of its own, because nothing can interrupt a wait for standard input.
func (f *file) openPipe(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	f.pipe, f.stop = r, cancel
	go func() { w.CloseWithError(local.WithoutPath(copyPipe(ctx, w, f.path))) }()
}

func copyPipe(ctx context.Context, w io.Writer, path string) (err error) {
	source := os.Stdin
	if path != stdinName {
		if source, err = os.Open(path); err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { source.Close() })
	}
	_, err = io.Copy(w, source)
	return cmp.Or(context.Cause(ctx), err)
}

func (f *file) identifyPipe() error {
	buffered := bufio.NewReader(f.pipe)
	f.pipe = buffered
	return f.identifyFrom(buffered)
}

// peek lets use read the start of a pipe, which is then put back.
func (f *file) peek(use func(io.Reader) error) error {
	var seen bytes.Buffer
	err := use(io.TeeReader(f.pipe, &seen))
	f.pipe = io.MultiReader(&seen, f.pipe)
	return err
}

// keep copies what is left of a pipe.
func (f *file) keep(tempDir string) (err error) {
	if f.pipe == nil {
		return nil
	}
	if f.held, err = local.NamelessFile(tempDir); err != nil {
		return err
	}
	f.size, err = io.Copy(f.held, f.pipe)
	f.pipe = nil
	return err
}

// A copying is the work of copying one pipe among several. They are all copied at once, because one producer may write
// them in any order, and while it waits for room in one, nothing arrives in the others.
type copying struct {
	all  []*file
	task parallel.Task
	err  error
}

// joinPipes has the pipes among the files copied together, if there are several.
func joinPipes(files []*file) error {
	var pipes []*file
	for _, f := range files {
		if !f.isPipe() {
			continue
		}
		if slices.ContainsFunc(pipes, func(other *file) bool { return os.SameFile(f.info, other.info) }) {
			return &local.Error{Path: f.path, Err: errors.New("it is given twice, but a pipe can be read only once")}
		}
		pipes = append(pipes, f)
	}
	if len(pipes) > 1 {
		for _, f := range pipes {
			f.copying = &copying{all: pipes}
		}
	}
	return nil
}

// awaitCopy waits until one of several pipes is identified and copied. The first of them starts them all.
func (f *file) awaitCopy(ctx context.Context, tempDir string) error {
	if f == f.copying.all[0] {
		for _, each := range f.copying.all {
			each.openPipe(ctx)
			each.copying.task.Start(func() {
				defer each.stop() // or after a failure its producer would wait for ever
				each.copying.err = each.identifyPipe()
				if each.copying.err == nil {
					each.copying.err = each.keep(tempDir)
				}
			})
		}
	}
	f.copying.task.Wait()
	return f.copying.err
}
