package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
)

// events has a timestamp, a date, a string, a dictionary and an int64, all with nulls.
func events(t *testing.T, rows int) arrow.RecordBatch {
	g := arrowgen.New(uint64(rows))
	some := func(typeName string, value func() any) arrow.ArrayData {
		return column(t, typeName, sequence(rows, func(int) any { return arrowgen.Pick(g, nil, value(), value(), value()) })...).Column(0).Data()
	}
	others := randomRecord(t, g, rows, arrow.BinaryTypes.String,
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, arrow.PrimitiveTypes.Int64)
	return recordOf(
		some("timestamp[s]", func() any { return fmt.Sprint(g.IntN(4e6) - 2e6) }),
		some("date32", func() any { return fmt.Sprint(g.IntN(900) - 450) }),
		others.Column(0).Data(), others.Column(1).Data(), others.Column(2).Data(),
	)
}

// Each term alone is checked against outside vectors, so it can say what the composed scheme must give.
func TestComposedLabelsHoldEachTermsOwn(t *testing.T) {
	for _, rows := range []int{0, 1, 700, 40_000} {
		record := events(t, rows)
		name := record.ColumnName
		hash := func(like scheme.System, n, key int) scheme.Scheme {
			return scheme.Hash{Keys: []string{name(key)}, Partitions: n, Like: like}
		}
		day, month := scheme.Time{Key: name(0), Period: scheme.Day}, scheme.Time{Key: name(1), Period: scheme.Month}
		byNumber := scheme.Range{
			Keys:       []scheme.SortKey{{Column: name(4)}},
			Boundaries: must(scheme.BoundariesOf([]arrow.DataType{arrow.PrimitiveTypes.Int64}, []any{-1}, []any{1 << 40}))(t),
		}
		for _, terms := range thinned([]scheme.Composed{
			{day, hash(scheme.Iceberg, 16, 4)},
			{hash("", 5, 2), byNumber, hash(scheme.Picodata, 3, 3), scheme.RoundRobin{Partitions: 2}},
			{hash(scheme.Spark, 7, 3), month, hash("", 2, 3), scheme.Time{Key: name(0), Period: scheme.Hour}},
			{byNumber, byNumber, day},
			{month},
		}) {
			forEach(t, func(s *subject) {
				plan, labels := must(terms.Bind(record.Schema()))(s), must(s.tryLabels(terms, record))(s)
				for k, term := range terms {
					for row, want := range must(s.tryLabels(term, record))(s) {
						if got := plan.Values(labels[row])[k]; got != want {
							s.Fatalf("%+v: term %d of row %d is %v, not %v", terms, k, row, got, want)
						}
					}
				}
				parts := must(s.tryPartition(terms, record))(s)
				defer parts.Release()
				counts := map[scheme.Label]int{}
				for _, label := range labels {
					counts[label]++
				}
				for i := range parts.Len() {
					if parts.Rows(i) != counts[parts.Label(i)] || i > 0 && parts.Label(i-1) >= parts.Label(i) && len(terms) > 1 {
						s.Fatalf("%+v: partition %d, with the label %v, has %d rows", terms, i, parts.Label(i), parts.Rows(i))
					}
				}
			})
		}
	}
}

func TestComposedSingleKeysAgreeWithBatches(t *testing.T) {
	record := events(t, 700)
	fixed := scheme.Composed{
		scheme.Hash{Keys: []string{record.ColumnName(2)}, Partitions: 5},
		scheme.Hash{Keys: []string{record.ColumnName(4)}, Partitions: 3, Like: scheme.Kafka},
	}
	wantOutcomes(t, []outcome{
		singleKeyOutcome(t, fixed, record),
		singleKeyOutcome(t, append(fixed, scheme.Time{Key: record.ColumnName(1), Period: scheme.Year}), record),
		singleKeyOutcome(t, scheme.Mapped{Scheme: fixed, Mapping: must(placement.RoundRobin(20, []placement.Worker{9, 4, 70}))(t)}, record),
	})
}

func TestComposedTermsBlameTheEarliestRow(t *testing.T) {
	first, second := slices.Repeat([]any{"7"}, 3000), slices.Repeat([]any{"7"}, 3000)
	first[2500], second[1200] = "9223372036854775807", "9223372036854775808"
	record := recordOf(column(t, "timestamp[s]", first...).Column(0).Data(), column(t, "uint64", second...).Column(0).Data())
	terms := scheme.Composed{
		scheme.Time{Key: record.ColumnName(0), Period: scheme.Day},
		scheme.Hash{Keys: []string{record.ColumnName(1)}, Partitions: 4, Like: scheme.Picodata},
	}
	forEach(t, func(s *subject) {
		s.wantFault(errorOf(s.tryPartition(terms, record)), scheme.ErrValue, record.ColumnName(1), 1200)
	})
}

func TestEveryResultKnowsItsLabels(t *testing.T) {
	record := column(t, "int64", "1", "2", "3", "4", "5", "6", "7", "8")
	forEach(t, func(s *subject) {
		p := must(s.engine.New(scheme.Hash{Keys: []string{"k0"}, Partitions: 3, Like: scheme.Picodata}, record.Schema()))(s)
		defer p.Close()
		b := must(s.batchOf(record))(s)
		defer b.Release()
		routed := must(p.RouteBatch(s.Context(), b))(s)
		defer routed.Release()
		ids := must(s.engine.DownloadIDs(s.Context(), routed))(s)
		defer ids.Release()
		moved := must(s.engine.MoveBatch(s.Context(), b, ids))(s)
		own := must(s.engine.MoveBatch(s.Context(), b, batch.NewIDs(ids.Values(), 3)))(s)
		defer own.Release()
		for i, result := range []interface {
			Label(int) scheme.Label
			Release()
		}{
			moved, must(s.engine.DownloadParts(s.Context(), moved))(s), must(s.engine.PackParts(s.Context(), moved))(s),
			must(p.PartitionBatch(s.Context(), b))(s), must(p.PartitionPacked(s.Context(), b))(s),
		} {
			if result.Label(2) != 3 || own.Label(2) != 2 { // Picodata counts from 1, and a caller's own ids from 0
				s.Errorf("result %d has the label %v, and that of plain ids %v", i, result.Label(2), own.Label(2))
			}
			result.Release()
		}
	})
}
