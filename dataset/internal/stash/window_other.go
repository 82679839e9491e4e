//go:build !linux

package stash

import "os"

// Away from Linux, every read is a system call.
type window struct{}

func (*window) read(*os.File, []byte, int64) bool { return false }
func (*window) close()                            {}
