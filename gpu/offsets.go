package gpu

import (
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// offsets are those of a string column's rows, in host memory: one for each row, and one more.
type offsets struct {
	data  []byte
	width int
}

func (o offsets) at(row int) int64 {
	if o.width == 4 {
		return int64(mem.View[int32](o.data)[row])
	}
	return mem.View[int64](o.data)[row]
}

// firstBadRow returns the first row that fails 0 <= start <= end <= size, or -1.
func (o offsets) firstBadRow(size int) int {
	return reshape.FirstBadRow(o.data, o.width, size)
}

// rebase makes offsets count from start.
func rebase(data []byte, width int, start int64) {
	switch {
	case start == 0:
	case width == 4:
		subtract(mem.View[int32](data), int32(start))
	default:
		subtract(mem.View[int64](data), start)
	}
}

func subtract[T int32 | int64](values []T, amount T) {
	for i := range values {
		values[i] -= amount
	}
}
