package input

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleave-go/cleave/dataset/internal/manifest"
)

// These are the names of what jobs, object stores and desktops leave beside data. A search of a folder skips those that
// start with "_" anyway, but a shell's pattern names them.
var (
	markerNames    = []string{manifest.Name, "_SUCCESS", "Thumbs.db", "desktop.ini", "Desktop.ini", "Icon\r"}
	markerPrefixes = []string{"_started_", "_committed_"}
	markerSuffixes = []string{"_$folder$", ".crc", ":Zone.Identifier"}
)

// isMarker reports whether a regular file is known to be no data. A table is data whatever its name.
func (f *file) isMarker() bool {
	name := filepath.Base(f.path)
	if !slices.Contains(markerNames, name) &&
		!slices.ContainsFunc(markerPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) &&
		!slices.ContainsFunc(markerSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
		return false
	}
	return errors.Is(f.identifyRegular(), ErrFormat)
}

// withoutStandIns drops the empty files named key=value by which object stores stand in for empty folders. Where files
// of data have such names too, an empty one is more likely a failed write, and stays to be refused.
func withoutStandIns(files []*file) []*file {
	isNamedSo := func(f *file) bool {
		name := filepath.Base(f.path)
		_, isColumn := parseFolder(name)
		return isColumn && filepath.Ext(name) == "" && !f.isPipe()
	}
	if slices.ContainsFunc(files, func(f *file) bool { return isNamedSo(f) && f.info.Size() > 0 }) {
		return files
	}
	return slices.DeleteFunc(files, isNamedSo)
}
