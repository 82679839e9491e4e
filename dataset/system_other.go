//go:build !linux

package dataset

import (
	"errors"
	"os"
)

func tryLock(*os.File) bool { return false }

func exchange(a, b string) error { return exchangeInSteps(a, b) }

func syncFileSystem(*os.File) error { return errors.ErrUnsupported }

func discardRange(*os.File, int64, int64) {}

func startWriting(*os.File) {}
