package input

import (
	"io/fs"
	"syscall"
)

// changeTime moves with every write, even if the writer then sets the time of modification back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// mayBeRewritten reports whether a file's time of change has moved, and no new link, mode or owner accounts for that.
// Backups and caches link to files that are being read.
func mayBeRewritten(before, after fs.FileInfo) bool {
	a, b := before.Sys().(*syscall.Stat_t), after.Sys().(*syscall.Stat_t)
	return changeTime(before) != changeTime(after) &&
		a.Nlink == b.Nlink && a.Mode == b.Mode && a.Uid == b.Uid && a.Gid == b.Gid
}
