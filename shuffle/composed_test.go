package shuffle_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
	"github.com/cleave-go/cleave/shuffle"
)

var (
	byHour     = scheme.Time{Key: "b", Period: scheme.Hour}
	inTurn     = scheme.RoundRobin{Partitions: 7}
	fromOne    = scheme.Hash{Keys: []string{"key"}, Partitions: 3, Like: scheme.Picodata}
	twoWorkers = must(placement.RoundRobin(21, []placement.Worker{70, 30}))
)

// timed returns a key and a time for each row, which is sometimes null, and then the venue's own second column.
func (v venue) timed(rows int, hour func(row int) int64) arrow.RecordBatch {
	times := array.NewTimestampBuilder(memory.DefaultAllocator, &arrow.TimestampType{Unit: arrow.Second})
	for row := range rows {
		if row%97 == 50 {
			times.AppendNull()
		} else {
			times.Append(arrow.Timestamp(3600 * hour(row)))
		}
	}
	table := v.table(rows, scrambled)
	return recordOf(table.Column(0), times.NewArray(), table.Column(1))
}

func fewHours(row int) int64 { return int64(row/400 - row%3) }

func TestComposedSchemes(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		rows, budgets := 1500, []int{shuffle.MinBudget, 0}
		if v.backend == cleave.GPU { // the test driver is slow
			rows, budgets = 450, budgets[:1]
		}
		records := inBatches(v.timed(rows, fewHours), 211) // which no round-robin's count divides
		for name, s := range map[string]scheme.Scheme{
			"dense":                    scheme.Composed{fromOne, rangeAt(0)},
			"dense, in turn":           scheme.Composed{fromOne, inTurn},
			"mapped, in turn":          scheme.Mapped{Scheme: scheme.Composed{inTurn, fromOne}, Mapping: twoWorkers},
			"sparse":                   scheme.Composed{byHour, fromOne},
			"sparse, in turn":          scheme.Composed{inTurn, byHour},
			"more slots than at first": scheme.Composed{byHour, hashInto(50), inTurn},
			"mostly empty":             scheme.Composed{hashInto(30_000), inTurn},
			"mostly empty, from 1":     scheme.Hash{Keys: []string{"key"}, Partitions: 200_000, Like: scheme.Picodata},
		} {
			t.Run(name, func(t *testing.T) {
				for _, budget := range budgets {
					options := shuffle.Options{Engine: openEngine(t, v.backend), Budget: budget, Target: 1000}
					stats := trial{scheme: s, options: options, records: records, upload: v.upload}.run(t)
					byLabel := func(a, b shuffle.PartitionStats) int { return int(a.Label - b.Label) }
					if !slices.IsSortedFunc(stats.Partitions, byLabel) {
						t.Errorf("the partitions are out of order: %v", stats.Partitions)
					}
				}
			})
		}
	})
}

func TestTheSkewOfASparsePlanGoesByTheLabelsMet(t *testing.T) {
	record := hostVenues[0].timed(40, func(row int) int64 { return int64(row / 30) })
	s := scheme.Composed{byHour, scheme.RoundRobin{Partitions: 2}}
	if stats := (trial{scheme: s, records: inBatches(record, 7)}).run(t); stats.Skew != 1.5 {
		t.Errorf("partitions of 15, 15, 5 and 5 rows have the skew %v, want 1.5", stats.Skew)
	}
}

func TestComposedPiecesPassThroughUnlessDealtInTurn(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		record := v.timed(60, fewHours)
		schemes := []scheme.Scheme{
			scheme.Composed{byHour, fromOne},
			scheme.Composed{fromOne, byHour},
			scheme.Composed{fromOne, hashInto(7)},
			scheme.Mapped{Scheme: scheme.Composed{fromOne, hashInto(7)}, Mapping: twoWorkers},
			scheme.Composed{byHour, inTurn},
		}
		for i, first := range schemes {
			var pieces []arrow.RecordBatch
			upstream := newStage(t, first, record.Schema(), shuffle.Options{})
			must(upstream.Run(t.Context(), streamOf(record), func(_ context.Context, p shuffle.Piece) error {
				pieces = append(pieces, must(p.Batch.Record()))
				return nil
			}))
			for k, second := range schemes {
				if k != i && v.backend == cleave.GPU { // the test driver is slow
					continue
				}
				c := trial{scheme: second, records: pieces, layout: sent(upstream.Layout()), upload: v.upload}
				c.options.Engine = openEngine(t, v.backend)
				if passed := c.run(t).PassedThrough; passed != (i == k && i < len(schemes)-1) {
					t.Errorf("scheme %d after %d: passed through: %v", k, i, passed)
				}
			}
		}
	})
}

func TestATimeThatALabelCannotHoldNamesItsRow(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		record := v.timed(300, func(row int) int64 { return int64(row/234) << 31 })
		c := trial{records: inBatches(record, 100), upload: v.upload, options: shuffle.Options{Engine: openEngine(t, v.backend)}}
		s := scheme.Composed{hashInto(1 << 30), byHour}
		_, err := newStage(t, s, record.Schema(), c.options).Run(t.Context(), c.stream(t), discard)
		if fault, ok := errors.AsType[*batch.ColumnError](err); !ok || fault.Column != "b" || fault.Row != 234 {
			t.Errorf("got %v; want a fault in row 234 of b", err)
		}
	})
}
