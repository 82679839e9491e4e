//go:build !linux

package output

import (
	"errors"
	"io/fs"
	"os"
)

func tryLock(*os.File) bool { return false }

func exchange(a, b string) error { return exchangeInSteps(a, b) }

func syncFileSystem(*os.File) error { return errors.ErrUnsupported }

func discardRange(*os.File, int64, int64) {}

func startWriting(*os.File) {}

func copyOwner(string, fs.FileInfo) bool { return true }

func copyACLs(string, string) error { return nil }
