package gpu_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/kernels"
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
	order, record := must(scheme.NewOrder(keys, b.Schema)), must(b.Record())
	rows := make([]scheme.Row, boundaries)
	for i := range rows {
		rows[i] = must(order.Row(record, i%b.Rows))
	}
	slices.SortFunc(rows, order.Compare)
	return scheme.Range{Keys: keys, Boundaries: order.Boundaries(rows)}
}

func (f fixture) expectRoute(plan *scheme.Plan, resident, host *batch.Batch) {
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
		const tree = 1 << kernels.TreeLevels
		for i, boundaries := range pick([]int{0, 3 * tree}, 1, 255, 9*tree) {
			f.run(fmt.Sprint("range ", name, " ", boundaries), func(f fixture) {
				f.expectRoute(must(rangeOf(host, boundaries, i%2 == 1, keys...).Bind(host.Schema)), resident, host)
			})
		}
	}
	f.run("position", func(f fixture) {
		plan := must(scheme.RoundRobin{Partitions: 1500}.Bind(host.Schema)).StartingAt(1499)
		f.expectRoute(plan, resident, host)
		f.expectPartition(plan, resident, host)
	})
}

func TestBoundariesAroundTheSizeOfTheTree(t *testing.T) {
	const tree = 1 << kernels.TreeLevels
	f := open(t)
	host := batchOf(f.fixed(arrow.PrimitiveTypes.Uint64, tile))
	host.Columns[0].Validity, host.Columns[0].Nulls = nil, 0
	resident := f.upload(host)
	for _, boundaries := range []int{tree - 1, tree, tree + 1, 2*tree - 1, 2 * tree} {
		f.run(boundaries, func(f fixture) {
			f.expectRoute(must(rangeOf(host, boundaries, false, "c0").Bind(host.Schema)), resident, host)
		})
	}
}
