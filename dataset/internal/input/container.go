package input

import (
	"bytes"
	"fmt"
	"unicode"
)

// A container is the way in which a file holds its records.
type container uint8

const (
	parquetFile container = iota
	ipcFile
	ipcStream
)

// headSize is how much of a file [identify] needs.
const headSize = 64

var containers = map[string]container{"PAR1": parquetFile, "ARROW1": ipcFile, "\xff\xff\xff\xff": ipcStream}

// foreignFormats are those that people mistake for ours, by their first bytes.
var foreignFormats = map[string]string{
	"PARE":             "encrypted Parquet; decrypt it first",
	"FEA1":             "Feather version 1; save it as version 2",
	"ORC":              "ORC; convert it first",
	"Obj\x01":          "Avro; convert it first",
	"PK\x03\x04":       "a zip archive or a spreadsheet; unpack or convert it first",
	"\x1f\x8b":         "compressed with gzip; decompress it first",
	"\x28\xb5\x2f\xfd": "compressed with zstd; decompress it first",
}

// identify tells the container from a file's first bytes.
func identify(head []byte) (container, error) {
	for magic, c := range containers {
		if bytes.HasPrefix(head, []byte(magic)) {
			return c, nil
		}
	}
	for magic, name := range foreignFormats {
		if bytes.HasPrefix(head, []byte(magic)) {
			return 0, fmt.Errorf("%w: it is %s", ErrFormat, name)
		}
	}
	isBinary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	switch {
	case len(head) == 0:
		return 0, fmt.Errorf("%w: it is empty", ErrFormat)
	case !bytes.ContainsFunc(head, isBinary):
		return 0, fmt.Errorf("%w: it is text, such as CSV or JSON; convert it first", ErrFormat)
	default:
		return 0, ErrFormat
	}
}
