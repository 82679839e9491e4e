// Package textfile reads whole files of text up to a limit.
package textfile

import (
	"errors"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLong marks a file that is past its limit.
var ErrTooLong = errors.New("the text is too long")

// Read returns what is left of r as UTF-8, heeding a byte order mark. If r can tell that it has more than limit bytes,
// it is refused unread.
func Read(r io.Reader, limit int) ([]byte, error) {
	if sizeLeft(r) > int64(limit) {
		return nil, ErrTooLong
	}
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	if len(text) > limit {
		return nil, ErrTooLong
	}
	return text, err
}

// sizeLeft returns 0 if it is not known.
func sizeLeft(r io.Reader) int64 {
	switch r := r.(type) {
	case interface{ Len() int }:
		return int64(r.Len())
	case interface {
		fs.File
		io.Seeker
	}:
		if info, err := r.Stat(); err == nil && info.Mode().IsRegular() {
			at, _ := r.Seek(0, io.SeekCurrent)
			return info.Size() - at
		}
	}
	return 0
}
