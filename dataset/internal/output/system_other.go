//go:build !linux

package output

import (
	"errors"
	"io/fs"
	"os"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

func tryLock(*os.File) bool { return false }

func exchange(a, b string) error { return exchangeInSteps(a, b) }

func syncFileSystem(*os.File) error { return errors.ErrUnsupported }

func discardRange(*os.File, int64, int64) {}

func overflowToDisk(int, string) memory.Allocator { return memory.NewGoAllocator() }

func startWriting(*os.File) {}

func copyOwner(string, fs.FileInfo) bool { return true }

func copyACLs(string, string) error { return nil }
