package output

import (
	"cmp"
	"sync"
)

// A flusher flushes files while others are written, one at a time and only as often as the disk keeps up. That also empties
// the disk's own cache, so that little is left to wait for when the split ends.
type flusher struct {
	paths chan string
	done  sync.WaitGroup
	err   error // the first, which a later flush of that file would not report again
}

func startFlusher() *flusher {
	f := &flusher{paths: make(chan string)}
	f.done.Go(func() {
		for path := range f.paths {
			f.err = cmp.Or(f.err, syncPath(path))
		}
	})
	return f
}

// suggest has a file flushed, unless another is being.
func (f *flusher) suggest(path string) {
	select {
	case f.paths <- path:
	default:
	}
}

func (f *flusher) stop() error {
	close(f.paths)
	f.done.Wait()
	return f.err
}
