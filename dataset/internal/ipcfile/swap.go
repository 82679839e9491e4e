package ipcfile

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// errBigEndian is for what arrow-go leaves as it is, with no error, or panics on.
var errBigEndian = errors.New("it is big-endian, and has views, run-end encoding or an empty array of decimals, " +
	"which cannot be converted; write it again without those, or as Parquet")

// swapped shows a big-endian buffer of an array in little-endian order, since arrow-go swaps only whole arrays in
// memory. It must be read in whole values.
type swapped struct {
	*io.SectionReader
	id    arrow.Type
	width int // of a value
}

func (s swapped) ReadAt(b []byte, at int64) (int, error) {
	n, err := s.SectionReader.ReadAt(b, at)
	for value := range slices.Chunk(b[:n-n%s.width], s.width) {
		switch s.id {
		case arrow.FIXED_SIZE_BINARY:
		case arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO:
			slices.Reverse(value[:4])
			slices.Reverse(value[4:8])
			slices.Reverse(value[8:])
		default:
			slices.Reverse(value)
		}
	}
	return n, err
}
