package input

import (
	"io/fs"
	"syscall"
)

// mayBeRewritten reports whether a file's time of change has moved, and no new link, mode or owner accounts for that.
// That time moves with every write, even if the writer then sets the time of modification back. Backups and caches link
// to files that are being read.
func mayBeRewritten(before, after fs.FileInfo) bool {
	a, b := before.Sys().(*syscall.Stat_t), after.Sys().(*syscall.Stat_t)
	return a.Ctim != b.Ctim && a.Nlink == b.Nlink && a.Mode == b.Mode && a.Uid == b.Uid && a.Gid == b.Gid
}
