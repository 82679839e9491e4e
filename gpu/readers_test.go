package gpu_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/scheme"
)

func (f fixture) keyColumns(rows int) *batch.Batch {
	return batchOf(
		f.fixed(arrow.PrimitiveTypes.Float32, rows),
		f.fixed(arrow.PrimitiveTypes.Int64, rows),
		f.strings(arrow.BinaryTypes.Binary, rows, f.upTo(20)),
		f.fixed(arrow.PrimitiveTypes.Int8, rows),
		f.fixed(&arrow.Decimal128Type{Precision: 38}, rows),
	)
}

// readers has keys of keyColumns for each kernel of a rule.
var readers = map[string][]string{
	"word4": {"c0"}, "word8": {"c1"}, "string": {"c2"}, "any, one key": {"c4"}, "any": {"c3", "c2"},
}

// rangeOf takes its boundaries from the first rows of b, so that rows tie with them.
func rangeOf(b *batch.Batch, boundaries int, descending bool, columns ...string) scheme.Range {
	var keys []scheme.SortKey
	for _, column := range columns {
		keys = append(keys, scheme.SortKey{Column: column, Descending: descending})
	}
	order, record := must(sample.OrderOf(keys, b.Schema)), must(b.Record())
	rows := make([]routing.Row, boundaries)
	for i := range rows {
		rows[i] = must(order.Row(record, i%b.Rows))
	}
	slices.SortFunc(rows, order.Compare)
	return scheme.Range{Keys: keys, Boundaries: (*scheme.Boundaries)(order.Boundaries(rows))}
}

func (f fixture) expectRoute(plan *routing.Plan, resident, host *batch.Batch) {
	f.Helper()
	ids, err := f.gpu.Route(f.ctx, plan, resident)
	f.check(err)
	defer ids.Release()
	got, want := must(f.gpu.DownloadIDs(f.ctx, ids, heap)), must(f.cpu.Route(f.ctx, plan, host))
	if !slices.Equal(got.Values(), want.Values()) {
		f.Fatal("the ids differ from the CPU's")
	}
}

func TestEachRouteKernel(t *testing.T) {
	f := open(t)
	host := f.keyColumns(tile + 77)
	resident := f.lend(host, noSkew)
	for name, keys := range readers {
		f.run("hash "+name, func(f fixture) { f.expectRoute(hashOf(host, 1<<31-1, keys...), resident, host) })

		// About half of the boundaries are null. The others overflow the tree in shared memory in the last two.
		const tree = 1 << launch.TreeLevels
		for i, boundaries := range pick([]int{0, 3 * tree}, 1, 255, 9*tree) {
			f.run(fmt.Sprint("range ", name, " ", boundaries), func(f fixture) {
				f.expectRoute(routing.Of(must(rangeOf(host, boundaries, i%2 == 1, keys...).Bind(host.Schema))), resident, host)
			})
		}
	}
	f.run("position", func(f fixture) {
		plan := routing.Of(must(scheme.RoundRobin{Partitions: 1500}.Bind(host.Schema))).StartingAt(1499)
		f.expectRoute(plan, resident, host)
		f.expectPartition(plan, resident, host)
	})
}

func TestBoundariesAroundTheSizeOfTheTree(t *testing.T) {
	const tree = 1 << launch.TreeLevels
	f := open(t)
	host := batchOf(f.fixed(arrow.PrimitiveTypes.Uint64, tile))
	host.Columns[0].Validity, host.Columns[0].Nulls = nil, 0
	resident := f.upload(host)
	for _, boundaries := range []int{tree - 1, tree, tree + 1, 2*tree - 1, 2 * tree} {
		f.run(boundaries, func(f fixture) {
			f.expectRoute(routing.Of(must(rangeOf(host, boundaries, false, "c0").Bind(host.Schema))), resident, host)
		})
	}
}

// oneKeys has a column of each type that a kernel for one key reads, over a whole tile and a short one. Each starts within
// a byte of its bitmap. Among their values are the least and the greatest, both zeros and NaNs.
func (f fixture) oneKeys() *batch.Batch {
	const skipped, rows = 3, tile + 300
	var columns []arrow.Array
	for _, dataType := range []arrow.DataType{
		arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Float32,
		arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float64,
		arrow.FixedWidthTypes.Date64, arrow.FixedWidthTypes.Timestamp_ms, arrow.FixedWidthTypes.Timestamp_ns,
		&arrow.Decimal32Type{Precision: 9, Scale: 2}, &arrow.Decimal64Type{Precision: 18, Scale: 2},
	} {
		width := dataType.(arrow.FixedWidthDataType).Bytes()
		data := f.bytes(rows * width)
		for row := 0; row < rows; row += 3 {
			value, rest := data[row*width:][:width], byte(-f.IntN(2))
			copy(value, bytes.Repeat([]byte{rest}, width))
			value[width-1] ^= byte(f.IntN(2) << 7)
		}
		columns = append(columns, f.column(dataType, rows, data))
	}
	columns = append(columns, f.strings(arrow.BinaryTypes.Binary, rows, f.upTo(40)), f.strings(arrow.BinaryTypes.LargeBinary, rows, f.upTo(9)))
	return batchOf(columns...).Slice(skipped, rows)
}

// eachOneKey runs a test on each column of oneKeys.
func eachOneKey(t *testing.T, test func(f fixture, key string, resident, host *batch.Batch)) {
	f := open(t)
	host := f.oneKeys()
	resident := f.lend(host, noSkew)
	for _, field := range host.Schema.Fields() {
		f.run(field.Type, func(f fixture) { test(f, field.Name, resident, host) })
	}
}

func TestOneKeyUnderEachMurmur(t *testing.T) {
	eachOneKey(t, func(f fixture, key string, resident, host *batch.Batch) {
		f.expectRoute(hashOf(host, 1000, key), resident, host)
		for _, like := range []scheme.System{scheme.CuDF, scheme.CuDFLegacy, scheme.Spark, scheme.Iceberg, scheme.Kafka} {
			plan, err := scheme.Hash{Keys: []string{key}, Partitions: 1000, Like: like}.Bind(host.Schema)
			if errors.Is(err, scheme.ErrType) {
				continue
			}
			if f.check(err); !routing.Of(plan).Terms[0].Keys[0].Domain.Bounded() { // the data ignores such bounds
				f.expectRoute(routing.Of(plan), resident, host)
			}
		}
	})
}

func TestOneKeyInEachOrder(t *testing.T) {
	eachOneKey(t, func(f fixture, key string, resident, host *batch.Batch) {
		for i, boundaries := range pick([]int{5, 40, 300, 3000}, 1, 100, 2, 5000) {
			rule := rangeOf(host, boundaries, i&1 != 0, key)
			rule.UpperInclusive = i&2 != 0
			f.expectRoute(routing.Of(must(rule.Bind(host.Schema))), resident, host)
		}
	})
}

func TestIDsArePaddedWithZeros(t *testing.T) {
	f := open(t)
	for _, rows := range []int{1, 17, tile - 1, tile + 1} {
		host := batchOf(f.fixed(arrow.PrimitiveTypes.Int64, rows))
		ids := must(f.gpu.Route(f.ctx, hashOf(host, 1000, "c0"), f.upload(host)))
		f.Cleanup(ids.Release)
		padding := f.transfer(mem.Padded(4*rows)-4*rows, func(pinned driver.Pinned) error {
			return f.device.CopyToHost(0, pinned, cuda.DevicePtr(batch.Address(ids.Buffer)).Add(4*rows))
		})
		if !bytes.Equal(padding, make([]byte, len(padding))) {
			t.Errorf("%d ids are followed by %x", rows, padding)
		}
	}
}
