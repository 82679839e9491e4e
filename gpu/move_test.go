package gpu_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func TestTileEdges(t *testing.T) {
	f := open(t)
	for _, rows := range pick([]int{0, 1, tile + 1}, 31, 32, 33, 511, 513, tile-1, tile, 2*tile, 3*tile-7) {
		f.run(rows, func(f fixture) {
			host := f.mixed(rows)
			f.expectMove(f.upload(host), host, 37, f.upTo(36))
		})
	}
}

func TestDigitEdges(t *testing.T) {
	const radix = launch.MaxRadix
	f := open(t)
	host := f.mixed(tile + 100)
	resident := f.upload(host)
	for _, n := range pick([]int{1, radix, radix + 1}, 2, 255, 256, 257, radix-1, radix*radix, radix*radix+1) {
		f.run(n, func(f fixture) {
			// The ends of the range, and a spread between them.
			f.expectMove(resident, host, n, func(row int) int { return [...]int{0, n - 1, f.IntN(n), f.IntN(n)}[row%4] })
		})
	}
}

// Values that both of two passes carry need no row numbers.
func TestNarrowValuesAlone(t *testing.T) {
	f := open(t)
	host := batchOf(f.fixed(arrow.PrimitiveTypes.Int64, tile+9), f.fixed(&arrow.FixedSizeBinaryType{ByteWidth: 3}, tile+9))
	for i := range host.Columns {
		host.Columns[i].Validity, host.Columns[i].Nulls = nil, 0
	}
	f.expectPartition(hashOf(host, 65_536, "c0"), f.upload(host), host)
}

func TestSkewedIDs(t *testing.T) {
	f := open(t)
	host := f.mixed(2*tile + 5)
	resident := f.upload(host)
	for _, n := range pick([]int{300}, 5000) {
		for name, idOf := range map[string]func(int) int{
			"all first":  func(int) int { return 0 },
			"all last":   func(int) int { return n - 1 },
			"descending": func(row int) int { return (host.Rows - 1 - row) * n / host.Rows },
		} {
			f.run(fmt.Sprint(n, " ", name), func(f fixture) { f.expectMove(resident, host, n, idOf) })
		}
	}
}

// With three digits, the scan takes more than one warp past 32 tiles, and more than one round past 1,024.
func TestManyTiles(t *testing.T) {
	f := open(t)
	rows := launch.ScanItems*32*tile + 1
	if !simctl.Simulated() {
		rows = launch.ScanItems*launch.ScanMaxThreads/4*tile + 1
	}
	if testing.Short() {
		t.Skip("too many rows")
	}
	host := batchOf(f.fixed(arrow.PrimitiveTypes.Int32, rows))
	f.expectPartition(hashOf(host, 3, "c0"), f.upload(host), host)
}

// The width and the address together choose the size of a load, and whether values pass through shared memory.
func TestWidthsAtEveryAlignment(t *testing.T) {
	f := open(t)
	var columns []arrow.Array
	for _, width := range []int{1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 520} {
		columns = append(columns, f.fixed(&arrow.FixedSizeBinaryType{ByteWidth: width}, 300))
	}
	host := batchOf(append(columns, f.strings(arrow.BinaryTypes.Binary, 300, f.upTo(40)))...)
	for _, skew := range pick([]int{0, 1}, 2, 4, 7, 8) {
		f.run(skew, func(f fixture) {
			resident := f.lend(host, func(column *batch.Column, slot *batch.Buffer) int {
				if slot == &column.Offsets {
					return skew &^ 3
				}
				return skew
			})
			f.expectMove(resident, host, 9, f.upTo(8))
			f.expectPartition(hashOf(host, 2000, "c2", "c7", "c12"), resident, host)
		})
	}
}

func TestStringLengths(t *testing.T) {
	const heavy = launch.LongTileBytes
	f := open(t)
	only := func(where, size, others int) func(int) int {
		return func(row int) int {
			if row == where {
				return size
			}
			return others
		}
	}
	type lengths struct {
		name string
		size func(row int) int
	}
	for _, c := range pick([]lengths{
		{"one among empty ones", only(tile-1, 100, 0)},
		{"one long value", only(tile+3, heavy+1, 2)},
	},
		lengths{"all empty", only(0, 0, 0)},
		lengths{"one byte", only(0, 1, 1)},
		lengths{"whole words", only(0, 8, 16)},
		lengths{"the heaviest short tile", only(5, heavy, 0)},
		lengths{"long rows", f.upTo(4 * heavy / tile)},
	) {
		f.run(c.name, func(f fixture) {
			host := batchOf(
				f.strings(arrow.BinaryTypes.Binary, tile+9, c.size),
				f.strings(arrow.BinaryTypes.Binary, tile+9, f.upTo(3)),
				f.strings(arrow.BinaryTypes.LargeBinary, tile+9, c.size),
			)
			resident := f.lend(host, noSkew)
			for _, n := range []int{5, 3000} {
				f.expectMove(resident, host, n, f.upTo(n-1))
			}
		})
	}
}

func TestSlices(t *testing.T) {
	f := open(t)
	// The last column is so large that the room for a slice of it is asked of the device.
	rows := tile + 300
	whole := batchOf(
		f.fixed(arrow.PrimitiveTypes.Int16, rows), f.fixed(arrow.FixedWidthTypes.Boolean, rows),
		f.strings(arrow.BinaryTypes.LargeBinary, rows, f.upTo(9)), f.strings(arrow.BinaryTypes.Binary, rows, f.upTo(600)),
	)
	resident := f.upload(whole)
	for _, cut := range pick([][2]int{{3, 70}, {rows, rows}}, [2]int{7, tile + 8}, [2]int{8, 16}, [2]int{rows - 1, rows}) {
		f.run(cut, func(f fixture) {
			host, slice := whole.Slice(cut[0], cut[1]), resident.Slice(cut[0], cut[1])
			defer slice.Release()
			copied := must(f.gpu.Copy(f.ctx, slice))
			defer copied.Release()
			for _, b := range []*batch.Batch{slice, copied, f.upload(host)} {
				f.expectPartition(hashOf(host, 11, "c1", "c0", "c2"), b, host)
				if !sameRows(must(f.gpu.Download(f.ctx, b, heap)), host) {
					f.Error("the slice comes back changed")
				}
			}
		})
	}
}

// Copies pass through pinned memory in pieces, and a slice's offsets are rebased on the way.
func TestTransfersLargerThanTheStages(t *testing.T) {
	f := open(t)
	const rows = 700_000
	host := batchOf(f.strings(arrow.BinaryTypes.LargeBinary, rows, f.upTo(3))).Slice(13, rows)
	if !sameRows(must(f.gpu.Download(f.ctx, f.upload(host), heap)), host) {
		t.Error("the batch comes back changed")
	}
}

// Nothing of a batch without rows is read or kept, not even an offset that is wrong.
func TestNoRowsOfALargeBatch(t *testing.T) {
	f := open(t)
	whole := f.mixed(1000)
	for i := range whole.Columns {
		if offsets := whole.Columns[i].Offsets; offsets != nil {
			copy(batch.Bytes(offsets), bytes.Repeat([]byte{0xFF}, offsets.Len()))
		}
	}
	host, resident := whole.Slice(500, 500), f.upload(whole).Slice(500, 500)
	defer resident.Release()
	f.expectPartition(hashOf(host, 4, "c0"), resident, host)
	for _, b := range []*batch.Batch{f.upload(host), must(f.gpu.Download(f.ctx, resident, heap))} {
		if size := reshape.Size(b.Columns...); size > 8*len(b.Columns) {
			t.Errorf("no rows take %d bytes", size)
		}
	}
}
