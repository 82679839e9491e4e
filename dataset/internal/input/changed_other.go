//go:build !linux

package input

import "io/fs"

func mayBeRewritten(_, _ fs.FileInfo) bool { return false }
