package dataset

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock reports whether it got a lock that lasts until the file is closed.
func tryLock(f *os.File) bool { return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

// exchange swaps two folders, in one step if their file system can.
func exchange(a, b string) error {
	err := unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return exchangeInSteps(a, b)
	}
	return os.NewSyscallError("renameat2", err)
}

func syncFileSystem(f *os.File) error { return os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd()))) }

// discardRange gives back the disk space of a part of a file, if its file system can.
func discardRange(f *os.File, at, size int64) {
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, at, size)
}

// startWriting has the disk begin on a file now, so that flushing it at the end takes little time.
func startWriting(f *os.File) { _ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) }
