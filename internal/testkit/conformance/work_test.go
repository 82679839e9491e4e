package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

// Imported batches have objects of their own for the memory that they share.
func TestJoiningComparesNoDictionaryWithItself(t *testing.T) {
	const entries, pieces = 20_000, 50
	data := dictionaries[int32](func(int) int { return entries }, texts(8))(arrowgen.New(1), pieces)
	data.DataType().(*arrow.DictionaryType).Ordered = true
	whole := must(batch.FromRecord(recordOf(data)))(t)
	batches := sequence(pieces, func(i int) *batch.Batch {
		b := whole.Slice(i, i+1)
		b.Columns[0] = reshape.Mapped(b.Columns[0], func(b batch.Buffer) batch.Buffer { return memory.NewBufferBytes(batch.Bytes(b)) })
		return b
	})
	var joined *batch.Batch
	used := onHeap(func(ctx context.Context) { joined = must(cleave.Default().Concat(ctx, batches...))(t) })
	must(0, sameRows(recordOf(data), must(joined.Record())(t)))(t)
	if used > reshape.Size(whole.Columns...) {
		t.Errorf("joining takes %d bytes, for a dictionary of %d", used, reshape.Size(whole.Columns...))
	}
}

func TestFewRowsCheckOnlyTheEntriesThatTheyUse(t *testing.T) {
	if testing.Short() {
		t.Skip("opening the device is slow")
	}
	const entries, bad = 10_000, 700
	offsets := sequence(entries+1, func(i int) int32 { return int32(i) })
	offsets[bad+1] = 1 << 30
	using := func(indices ...int32) arrow.RecordBatch {
		dictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: utf8}
		data := dataOf(dictionary, len(indices), []*memory.Buffer{bufferOf(indices...)})
		data.SetDictionary(dataOf(utf8, entries, []*memory.Buffer{bufferOf(offsets...), bufferOf(make([]uint8, entries)...)}))
		return recordOf(data)
	}
	forEachMachine(t, func(s *subject) {
		must(s.tryMove(using(5, entries-1), []uint32{1, 0}, 2))(s).Release()
		s.wantFault(errorOf(s.tryMove(using(5, bad), []uint32{1, 0}, 2)), batch.ErrMalformed, "k0.dictionary", bad)
		s.wantFault(errorOf(s.tryMove(using(5, entries), []uint32{1, 0}, 2)), batch.ErrMalformed, "k0", 1)
	})
}

// Only the counts and the offsets go by the partitions, 4 bytes of each. Columns have nothing for the empty ones.
func TestColumnsOfATinyBatchIgnoreEmptyPartitions(t *testing.T) {
	const partitions = 1 << 17
	record := arrowgen.New(1).Record(5, utf8, int64s, int64s, arrow.FixedWidthTypes.Boolean, arrow.BinaryTypes.LargeString)
	ids := []uint32{partitions - 1, 77, 0, 77, 1000}
	e := must(cleave.Open(cleave.Options{Backend: cleave.CPU}))(t)
	var parts *batch.Parts
	used := onHeap(func(ctx context.Context) { parts = must(e.Move(ctx, record, batch.NewIDs(ids, partitions)))(t) })
	must(0, reference.CheckMove(record, ids, must(parts.Batch.Record())(t), parts.Offsets))(t)
	if used > 10*partitions {
		t.Errorf("it takes %d bytes for each partition", used/partitions)
	}
}

func TestUnpackAllNamesThePieceAtFault(t *testing.T) {
	record := column(t, "utf8", "ab", "c", "def")
	forEachMachine(t, func(s *subject) {
		for culprit := range 3 {
			pieces := sequence(3, func(i int) *batch.Packed {
				b := must(batch.FromRecord(record))(s)
				packed := must(cleave.Default().Pack(s.Context(), b))(s)
				if i == culprit {
					mem.View[int32](batch.Bytes(packed.Body))[2] = 99
				}
				return s.received(packed.Header, batch.Bytes(packed.Body))
			})
			_, err := s.tryUnpackAll(pieces...)
			s.wantFault(err, batch.ErrMalformed, record.ColumnName(0), 1)
			if want := fmt.Sprintf("packed batch %d: ", culprit); err != nil && !strings.HasPrefix(err.Error(), want) {
				s.Errorf("got %q; it must start with %q", err, want)
			}
		}
	})
}

// Running sums stop at 2^32 - 1, which must not pass for a count.
func TestPartsThatHaveTooManyItemsTogether(t *testing.T) {
	if testing.Short() {
		t.Skip("opening the device is slow")
	}
	const size, rows = 1 << 30, 5
	buffers := []*memory.Buffer{bufferOf(make([]int32, rows)...), bufferOf(slices.Repeat([]int32{size}, rows)...)}
	record := recordOf(dataOf(arrow.ListViewOf(arrow.Null), rows, buffers, array.NewNull(size).Data()))
	forEachMachine(t, func(s *subject) {
		b := must(s.batchOf(record))(s)
		defer b.Release()
		packed := must(s.engine.PackParts(s.Context(), &batch.Parts{Batch: b, Offsets: []int32{0, 1, 2, 3}}))(s)
		defer packed.Release()
		piece := packed.Packed(2)
		defer piece.Release()
		opened := must(reshape.Open(piece))(s)
		defer opened.Release()
		if items := opened.Columns[0].Children[0].Len; items != size {
			s.Errorf("the third part has %d items", items)
		}
		_, err := s.engine.PackParts(s.Context(), &batch.Parts{Batch: b, Offsets: []int32{0, 1, 2, 3, 4, 5}})
		if !errors.Is(err, batch.ErrOverflow) {
			s.Errorf("got %v", err)
		}
	})
}

func TestTabletsRouteInTheCallersMemory(t *testing.T) {
	e, counter := openCounted(t), &peakCounter{device: simctl.OpenSimulated(t)}
	rule := mongrel(mongreldb.Tenant{BucketsPerTenant: 8})
	rule.Tablets = mongreldb.Tablets{{ID: 1}}
	b := must(e.Upload(t.Context(), column(t, "utf8", "a", "b")))(t)
	defer b.Release()
	p := must(e.New(rule, b.Schema))(t)
	defer p.Close()
	must(p.RouteBatch(t.Context(), b))(t).Release() // which uploads the boundaries
	must(0, e.Trim())(t)
	before := simctl.ReadCounters().Live.DeviceBytes
	must(p.RouteBatch(cleave.OnStream(t.Context(), 0, counter), b))(t).Release()
	if grown := simctl.ReadCounters().Live.DeviceBytes - before; grown != 0 || counter.peak == 0 {
		t.Errorf("the pool has grown by %d bytes, and the caller has given %d", grown, counter.peak)
	}
}
