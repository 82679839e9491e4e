package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/mongreldb"
)

func timeRange(interval mongreldb.Interval) scheme.Mongrel {
	return mongrel(mongreldb.TimeRange{Interval: interval})
}

func TestPeriodsOfEveryType(t *testing.T) {
	var outcomes []outcome
	for _, period := range []scheme.Period{scheme.Year, scheme.Month, scheme.Day, scheme.Hour} {
		for _, dataType := range thinned(typesThatBind(scheme.Time{Key: "k0", Period: period})) {
			record := randomRecord(t, generator(t, 6000+len(outcomes)), 300, dataType)
			outcomes = append(outcomes, singleKeyOutcomes(t, scheme.Time{Key: "c0", Period: period}, record)...)
		}
	}
	wantOutcomes(t, outcomes)
}

func TestPartsHoldOnlyTheSlotsPresent(t *testing.T) {
	const century, null = 100 * 365 * 86_400_000_000, int64(scheme.NullLabel)
	stamps := func(values ...any) arrow.RecordBatch { return column(t, "timestamp[us]", values...) }
	// More slots than the first table on a GPU holds, among enough rows for several threads.
	const rows, distinct = 50_000, 9000
	crowded := bufferOf(sequence(rows, func(i int) int64 { return int64(i*7%distinct) << 33 })...)
	trials := []struct {
		rule   scheme.Scheme
		record arrow.RecordBatch
		slots  []int64
		ids    []uint32
	}{
		{timeRange(1), stamps(fmt.Sprint(century), "5", fmt.Sprint(century)), []int64{5, century}, []uint32{1, 0, 1}},
		{scheme.Time{Key: "k0", Period: scheme.Year}, stamps(nil, "0", "-1", nil), []int64{-1, 0, null}, []uint32{2, 1, 0, 2}},
		{timeRange(1), stamps(), []int64{}, nil},
		{
			timeRange(2),
			recordOf(array.NewData(arrow.FixedWidthTypes.Timestamp_us, rows, []*memory.Buffer{nil, crowded}, nil, 0, 0)),
			sequence(distinct, func(i int) int64 { return int64(i) << 32 }),
			sequence(rows, func(i int) uint32 { return uint32(i * 7 % distinct) }),
		},
	}
	known := answers{}
	forEach(t, func(s *subject) {
		for i, tr := range trials {
			parts := must(s.tryPartition(tr.rule, tr.record))(s)
			if !slices.Equal(parts.Slots, tr.slots) || parts.Len() != len(tr.slots) {
				s.Errorf("trial %d: %d partitions, with the slots %.9v", i, parts.Len(), parts.Slots)
			}
			s.verify(known, i, tr.record, tr.ids, parts)
		}
	})
}

func TestSlotsSurviveRoutingAndMovingApart(t *testing.T) {
	record := column(t, "date32", "40", "-3", "45")
	forEach(t, func(s *subject) {
		p := must(s.engine.New(scheme.Time{Key: "k0", Period: scheme.Month}, record.Schema()))(s)
		defer p.Close()
		ids := must(p.Route(s.Context(), record))(s)
		defer ids.Release()
		parts := must(onBatch(s, record, s.engine.DownloadParts, func(b *batch.Batch) (*batch.Parts, error) {
			return s.engine.MoveBatch(s.Context(), b, ids)
		}))(s)
		defer parts.Release()
		if !slices.Equal(parts.Slots, []int64{-1, 1}) || !slices.Equal(parts.Offsets, []int32{0, 1, 3}) {
			s.Errorf("the slots are %v and the offsets %v", parts.Slots, parts.Offsets)
		}
	})
}

func TestTimeRangeFailsClosed(t *testing.T) {
	values := slices.Repeat([]any{"7"}, 40_000)
	values[39_000], values[35_001], values[35_002] = nil, "-1", nil
	negative := column(t, "timestamp[ms]", values...)
	values[20_000] = nil
	null := column(t, "timestamp[ms]", values...)
	values[3] = "9223372036854776"
	overflow := column(t, "timestamp[ms]", values...)
	forEach(t, func(s *subject) {
		s.wantFault(errorOf(s.tryPartition(timeRange(10), negative)), mongreldb.ErrNegativeSlot, "k0", 35_001)
		s.wantFault(errorOf(s.tryPartition(timeRange(10), null)), mongreldb.ErrPartitionColumnType, "k0", 20_000)
		s.wantFault(errorOf(s.tryRoute(timeRange(10), overflow)), scheme.ErrValue, "k0", 3)
	})
}
