package stash

import (
	"os"

	"golang.org/x/sys/unix"
)

// windowBytes is how much of a file is mapped, and so counts as the process's memory.
const windowBytes = 2 << 20

// A window maps the stretch of a file that short reads are passing through, which saves a system call for each.
type window struct {
	mapped      []byte
	start, last int64 // of the mapping, and of the last read
}

// read fills b if the window has it, or is worth moving there because the reads ascend in short steps.
func (w *window) read(file *os.File, b []byte, at int64) bool {
	step, end := at-w.last, at+int64(len(b))
	w.last = at
	if at < w.start || end > w.start+int64(len(w.mapped)) {
		start := at - at%windowBytes
		if step < 0 || step > windowBytes/8 || end > start+windowBytes {
			return false
		}
		w.close()
		mapped, err := unix.Mmap(int(file.Fd()), start, windowBytes, unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return false
		}
		w.mapped, w.start = mapped, start
	}
	copy(b, w.mapped[at-w.start:])
	return true
}

func (w *window) close() {
	_ = unix.Munmap(w.mapped) // it fails only if nothing is mapped
	w.mapped = nil
}
