package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/scheme"
)

// A cost is what a call asks of the driver once the pool is warm.
type cost struct{ launches, waits, allocations, copies int64 }

func costOf[Result interface{ Release() }](t *testing.T, call func() (Result, error)) cost {
	must(call())(t).Release()
	before := simctl.ReadCounters()
	must(call())(t).Release()
	after := simctl.ReadCounters()
	copies := func(c simctl.Counters) int64 { return c.Uploads + c.Downloads + c.DeviceCopies + c.Fills }
	return cost{
		after.Launches - before.Launches, after.HostWaits - before.HostWaits,
		after.DeviceAllocations - before.DeviceAllocations, copies(after) - copies(before),
	}
}

type costs struct{ partition, partitionPacked, packParts, unpackAll, concat cost }

// costsOf deals the rows of a record out in turn.
func costsOf(t *testing.T, e *cleave.Engine, record arrow.RecordBatch, partitions int) costs {
	ctx, b := t.Context(), must(e.Upload(t.Context(), record))(t)
	defer b.Release()
	p := must(e.New(scheme.RoundRobin{Partitions: partitions}, b.Schema))(t)
	parts, packed := must(p.PartitionBatch(ctx, b))(t), must(p.PartitionPacked(ctx, b))(t)
	defer parts.Release()
	defer packed.Release()
	n := min(partitions, b.Rows)
	pieces, slices := sequence(n, packed.Packed), sequence(n, parts.Slice)
	for i := range n {
		defer pieces[i].Release()
		defer slices[i].Release()
	}
	return costs{
		costOf(t, func() (*batch.Parts, error) { return p.PartitionBatch(ctx, b) }),
		costOf(t, func() (*batch.PackedParts, error) { return p.PartitionPacked(ctx, b) }),
		costOf(t, func() (*batch.PackedParts, error) { return e.PackParts(ctx, parts) }),
		costOf(t, func() (*batch.Batch, error) { return e.UnpackAll(ctx, pieces...) }),
		costOf(t, func() (*batch.Batch, error) { return e.Concat(ctx, slices...) }),
	}
}

func openCounted(t *testing.T) *cleave.Engine {
	simctl.OpenSimulated(t)
	t.Setenv("CLEAVE_GPU_POOL", "")
	e := must(cleave.Open(cleave.Options{Backend: cleave.GPU}))(t)
	t.Cleanup(func() { must(0, e.Close())(t) })
	return e
}

// cycling makes a column of values, given as JSON, that come round again and again.
func cycling(t *testing.T, dataType arrow.DataType, rows int, values ...string) arrow.ArrayData {
	return fromJSON(t, dataType, "["+strings.Join(sequence(rows, func(i int) string { return values[i%len(values)] }), ",")+"]")
}

// eachSize visits 16 and 4,096 partitions of 2 and of 200 columns, made by repeating a pair.
func eachSize(t *testing.T, pair func(rows int) []arrow.ArrayData, visit func(t *testing.T, got costs, passes int64, columns int)) {
	e := openCounted(t)
	for _, size := range []struct{ columns, rows int }{{2, 4096}, {200, 32}} {
		record := recordOf(slices.Repeat(pair(size.rows), size.columns/2)...)
		for passes, partitions := range []int{16, 4096} {
			t.Run(fmt.Sprint(size.columns, " columns into ", partitions), func(t *testing.T) {
				visit(t, costsOf(t, e, record, partitions), int64(passes+1), size.columns)
			})
		}
	}
}

func TestCostsOfFlatColumns(t *testing.T) {
	pair := func(rows int) []arrow.ArrayData {
		return []arrow.ArrayData{cycling(t, int64s, rows, "1", "null", "3"), cycling(t, utf8, rows, `"a"`, `"bc"`, "null")}
	}
	eachSize(t, pair, func(t *testing.T, got costs, passes int64, columns int) {
		want := costs{
			partition:       cost{launches: 4, waits: 1, copies: 2},
			partitionPacked: cost{launches: 6, waits: 1, copies: 3},
			packParts:       cost{launches: 2, waits: 2, copies: 6},
			unpackAll:       cost{launches: 1, waits: 1, copies: 5},
			concat:          cost{launches: 2, waits: 2, copies: 6},
		}
		if passes == 2 { // route, scan and scatter again, and find_offsets or copy_long
			want.partition.launches += 4
			want.partitionPacked.launches += 4
			want.partitionPacked.copies++
		}
		if passes == 2 && columns == 200 {
			want.partitionPacked.copies += 4 // 10 MB of sizes, through pinned buffers of 2 MiB
		}
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestCostsOfNestedColumns(t *testing.T) {
	if testing.Short() {
		t.Skip("too many launches")
	}
	record := arrow.StructOf(arrow.Field{Name: "a", Type: arrow.BinaryTypes.StringView, Nullable: true})
	dictionary := &arrow.DictionaryType{IndexType: int8s, ValueType: int64s}
	for name, test := range map[string]struct {
		pair  func(rows int) []arrow.ArrayData
		waits [5]int64 // in the order of costs
	}{
		"lists and dictionaries": {func(rows int) []arrow.ArrayData {
			return []arrow.ArrayData{cycling(t, arrow.ListOf(int64s), rows, "[1]", "[2, 3]", "[]"), cycling(t, dictionary, rows, "7", "8", "9")}
		}, [5]int64{3, 5, 3, 4, 2}},
		"structs and views": {func(rows int) []arrow.ArrayData {
			const long = `"too long to lie in its view"`
			return []arrow.ArrayData{cycling(t, record, rows, `{"a": `+long+`}`, "null"), cycling(t, utf8, rows, long)}
		}, [5]int64{2, 4, 2, 2, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			onePass := map[int][5]cost{}
			eachSize(t, test.pair, func(t *testing.T, all costs, passes int64, columns int) {
				got := [5]cost{all.partition, all.partitionPacked, all.packParts, all.unpackAll, all.concat}
				if passes == 1 {
					onePass[columns] = got
				}
				for i, call := range got {
					want := cost{launches: onePass[columns][i].launches, waits: test.waits[i], copies: onePass[columns][i].copies}
					if i < 2 && passes == 2 {
						want.launches += 4
					}
					if call.copies == want.copies+1 && i >= 2 && passes == 2 {
						want.copies++ // a table has outgrown one pinned buffer
					}
					if call != want {
						t.Errorf("call %d: got %+v, want %+v", i, call, want)
					}
				}
			})
		})
	}
}

func TestWaitsOfEveryTypeAreShared(t *testing.T) {
	e := openCounted(t)
	waits := func(c costs) [5]int64 {
		return [5]int64{c.partition.waits, c.partitionPacked.waits, c.packParts.waits, c.unpackAll.waits, c.concat.waits}
	}
	for i, dataType := range arrowgen.OtherTypes {
		if i%5 != 0 && testing.Short() {
			continue
		}
		column := arrowgen.New(uint64(i)).Record(8, dataType).Column(0).Data()
		if one, two := waits(costsOf(t, e, recordOf(column), 2)), waits(costsOf(t, e, recordOf(column, column), 2)); one != two {
			t.Errorf("%s: one column waits %v times, and two %v", dataType, one, two)
		}
	}
}

func TestALargeBatchIsPackedInSevenLaunchesAndOneWait(t *testing.T) {
	e, rows := openCounted(t), scaled(1<<20)
	keys := integers(rows, func(i int) int64 { return int64(i) }).Column(0).Data()
	validity, offsets := bufferOf(slices.Repeat([]uint8{0xEF}, rows/8+1)...), sequence(rows+1, func(i int) int32 { return int32(3 * i) })
	record := recordOf(keys,
		array.NewData(int64s, rows, []*memory.Buffer{validity, keys.Buffers()[1]}, nil, array.UnknownNullCount, 0),
		array.NewData(utf8, rows, []*memory.Buffer{nil, bufferOf(offsets...), bufferOf(make([]uint8, 3*rows)...)}, nil, 0, 0))
	b, p := must(e.Upload(t.Context(), record))(t), must(e.New(hashInto(256), record.Schema()))(t)
	defer b.Release()
	got := costOf(t, func() (*batch.PackedParts, error) { return p.PartitionPacked(t.Context(), b) })
	if want := (cost{launches: 7, waits: 1, copies: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
