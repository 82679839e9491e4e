package gpu_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/mem"
)

func (f fixture) expectBadRow(err, kind error, column string, row int) {
	f.Helper()
	f.expect(err, kind)
	if at, ok := errors.AsType[*batch.ColumnError](err); !ok || at.Column != column || at.Row != row {
		f.Fatalf("got error %v, want one at column %s, row %d", err, column, row)
	}
}

func TestBadOffsetsNameTheFirstBadRow(t *testing.T) {
	const rows = tile + 50
	f := open(t)
	type damage struct {
		name    string
		offsets map[int]int32
		row     int
	}
	for _, c := range pick([]damage{
		{"in two tiles", map[int]int32{700: math.MaxInt32, tile + 9: 0}, 699},
		{"negative", map[int]int32{0: -1}, 0},
	},
		damage{"decreasing", map[int]int32{tile + 1: 5}, tile},
		damage{"one past the end", map[int]int32{rows: 3*rows + 1}, rows - 1},
	) {
		f.run(c.name, func(f fixture) {
			column := func() arrow.Array { return f.strings(arrow.BinaryTypes.Binary, rows, func(int) int { return 3 }) }
			host := batchOf(column(), column())
			for at, offset := range c.offsets {
				mem.View[int32](batch.Bytes(host.Columns[1].Offsets))[at] = offset
			}
			resident := f.upload(host)
			for _, n := range []int{4, 4000} {
				for _, keys := range [][]string{{"c0"}, {"c1"}, {"c0", "c1"}} {
					_, err := f.gpu.Partition(f.ctx, hashOf(host, n, keys...), resident)
					f.expectBadRow(err, batch.ErrMalformed, "c1", c.row)
				}
			}
			_, err := f.gpu.Route(f.ctx, hashOf(host, 4, "c1"), resident)
			f.expectBadRow(err, batch.ErrMalformed, "c1", c.row)
			_, err = f.gpu.Download(f.ctx, resident, heap)
			f.expectBadRow(err, batch.ErrMalformed, "c1", c.row)
		})
	}
}

func TestBadIDsNameTheFirstBadRow(t *testing.T) {
	f := open(t)
	resident := f.upload(f.mixed(2*tile + 1))
	for _, n := range []int{7, 7000} {
		values := make([]uint32, resident.Rows)
		values[tile-3], values[tile], values[2*tile] = uint32(n), math.MaxUint32, uint32(n)
		host := batch.NewIDs(values, n)
		for _, ids := range []*batch.IDs{f.residentIDs(host), host} {
			_, err := f.gpu.Move(f.ctx, resident, ids)
			ids.Release()
			f.expectBadRow(err, batch.ErrIDs, "ids", tile-3)
		}
	}
}

// A misaligned load would wreck the context, for every library that shares it.
func TestMisalignedNumbersAreRefused(t *testing.T) {
	f := open(t)
	host := f.mixed(100)
	resident := f.lend(host, func(*batch.Column, *batch.Buffer) int { return 2 })
	for key, culprit := range map[string]string{"c0": "c0", "c2": "c1"} {
		_, err := f.gpu.Partition(f.ctx, hashOf(host, 4, key), resident)
		f.expectBadRow(err, batch.ErrMalformed, culprit, batch.NoRow)
	}
	ids := &batch.IDs{Rows: 100, Partitions: 1, Buffer: f.foreign(make([]byte, 400), 1), Device: f.gpu}
	defer ids.Release()
	_, err := f.gpu.Move(f.ctx, f.upload(host), ids)
	f.expectBadRow(err, batch.ErrMalformed, "ids", batch.NoRow)
}

func TestDataInTheWrongPlace(t *testing.T) {
	f := open(t)
	other := must(gpu.Open(0, 0))
	defer other.Close()
	host := f.mixed(10)
	resident, plan := f.upload(host), hashOf(host, 4, "c0")
	ofOther := *f.residentIDs(batch.NewIDs(make([]uint32, 10), 1))
	defer ofOther.Release()
	ofOther.Device = other
	for i, err := range []error{
		errorOf(f.gpu.Partition(f.ctx, plan, host)),
		errorOf(other.Partition(f.ctx, plan, resident)),
		errorOf(f.gpu.Upload(f.ctx, resident)),
		errorOf(f.gpu.Download(f.ctx, host, heap)),
		errorOf(f.gpu.Move(f.ctx, resident, &ofOther)),
		errorOf(f.gpu.DownloadIDs(f.ctx, &ofOther, heap)),
	} {
		f.run(fmt.Sprint(i), func(f fixture) { f.expect(err, batch.ErrDevice) })
	}
}

func errorOf[T any](_ T, err error) error { return err }
