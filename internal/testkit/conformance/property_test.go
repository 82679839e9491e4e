package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/sample"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/guard"
	"github.com/cleave-go/cleave/scheme"
)

// A trial is a random batch, a scheme for it, and where single-key routing puts its rows.
type trial struct {
	record arrow.RecordBatch
	rule   scheme.Scheme
	first  uint64
	ids    []uint32
}

// A schemeMaker returns a random scheme over the first keys columns of a record.
type schemeMaker func(t *testing.T, g arrowgen.Generator, record arrow.RecordBatch, keys int) scheme.Scheme

func randomHash(_ *testing.T, g arrowgen.Generator, record arrow.RecordBatch, keys int) scheme.Scheme {
	return scheme.Hash{Keys: sequence(keys, record.ColumnName), Partitions: randomPartitions(g), Seed: arrowgen.Pick(g, 0, g.Uint32())}
}

func randomRoundRobin(_ *testing.T, g arrowgen.Generator, _ arrow.RecordBatch, _ int) scheme.Scheme {
	return scheme.RoundRobin{Partitions: randomPartitions(g)}
}

// randomRange takes its boundaries from the rows, so that keys tie with them, and some more than once.
func randomRange(t *testing.T, g arrowgen.Generator, record arrow.RecordBatch, keys int) scheme.Scheme {
	sortKeys := sequence(keys, func(k int) scheme.SortKey {
		return scheme.SortKey{Column: record.ColumnName(k), Descending: g.IntN(2) == 0, Nulls: scheme.NullOrder(g.IntN(3))}
	})
	order := must(sample.OrderOf(sortKeys, record.Schema()))(t)
	rows := sequence(min(randomPartitions(g)-1, 2*int(record.NumRows())), func(int) routing.Row {
		return must(order.Row(record, g.IntN(int(record.NumRows()))))(t)
	})
	slices.SortFunc(rows, order.Compare)
	return scheme.Range{Keys: sortKeys, Boundaries: (*scheme.Boundaries)(order.Boundaries(rows))}
}

func randomPartitions(g arrowgen.Generator) int {
	return arrowgen.Pick(g, 1, 2, 7, 16, 200, 256, 1000, 1025, 1+g.IntN(5000))
}

// generator alternates the edge of its buffers that touches an unreadable page.
func generator(t *testing.T, seed int) arrowgen.Generator {
	g := arrowgen.New(uint64(seed))
	g.Allocator = guard.New(t, guard.Side(seed%2))
	return g
}

func newTrial(t *testing.T, g arrowgen.Generator, rows int, keys, payload []arrow.DataType, makeScheme schemeMaker) trial {
	record := g.Record(rows, slices.Concat(keys, payload)...)
	t.Cleanup(record.Release)
	tr := trial{record: record, rule: makeScheme(t, g, record, len(keys)), first: g.Uint64()}
	plan := must(tr.rule.Bind(record.Schema()))(t)
	tr.ids = sequence(rows, func(row int) uint32 {
		return must(routing.Of(plan).StartingAt(tr.first + uint64(row)).Route(reference.Key(record, plan.Columns(), row)...))(t)
	})
	return tr
}

// runTrials has every subject route and partition each trial.
func runTrials(t *testing.T, trials []trial) {
	known := answers{}
	forEach(t, func(s *subject) {
		for i, tr := range trials {
			name := fmt.Sprintf("%d (%T of %d rows)", i, tr.rule, len(tr.ids))
			if ids := s.route(tr.rule, tr.record, cleave.StartingAt(tr.first)); !slices.Equal(ids, tr.ids) {
				plan := must(tr.rule.Bind(tr.record.Schema()))(s)
				s.Fatalf("trial %s, %s: %v", name, tr.record.Schema(), reference.CheckIDs(plan, tr.first, tr.record, ids, nil, 1))
			}
			s.verify(known, name, tr.record, tr.ids, must(s.tryPartition(tr.rule, tr.record, cleave.StartingAt(tr.first)))(s))
		}
	})
}

// scaled returns full, or a fifth of it under -short.
func scaled(full int) int {
	if testing.Short() {
		return max(1, full/5)
	}
	return full
}

func TestEveryTypeAsKey(t *testing.T) {
	var trials []trial
	for _, key := range arrowgen.FlatTypes {
		for _, makeScheme := range slices.Repeat([]schemeMaker{randomHash, randomRange}, scaled(2)) {
			g := generator(t, len(trials)/2)
			trials = append(trials, newTrial(t, g, 100+g.IntN(scaled(1200)), []arrow.DataType{key}, nil, makeScheme))
		}
	}
	runTrials(t, trials)
}

func TestRandomBatches(t *testing.T) {
	runTrials(t, sequence(scaled(60), func(i int) trial {
		g := generator(t, 1000+i)
		someType := func(int) arrow.DataType { return arrowgen.Pick(g, arrowgen.FlatTypes...) }
		rows := arrowgen.Pick(g, 0, 1, 31, 64, 1024, 1025, 4097, g.IntN(3000))
		makeScheme := arrowgen.Pick[schemeMaker](g, randomHash, randomHash, randomRange, randomRange, randomRoundRobin)
		return newTrial(t, g, rows, sequence(1+g.IntN(4), someType), sequence(g.IntN(8), someType), makeScheme)
	}))
}

// These batches are large enough to be shared among threads.
func TestLargeBatches(t *testing.T) {
	keys := []arrow.DataType{arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String}
	payload := []arrow.DataType{arrow.FixedWidthTypes.Boolean, arrow.BinaryTypes.LargeBinary, arrow.PrimitiveTypes.Int16}
	runTrials(t, sequence(scaled(6), func(i int) trial {
		g := generator(t, 2000+i)
		return newTrial(t, g, 50_000+g.IntN(999), keys[i%2:][:1], payload, []schemeMaker{randomHash, randomRange, randomRoundRobin}[i%3])
	}))
}

func TestRoutingPastTheLimitOfMoving(t *testing.T) {
	record := arrowgen.New(1).Record(200, arrow.PrimitiveTypes.Int64)
	forEach(t, func(s *subject) {
		for _, rule := range []scheme.Scheme{
			scheme.Hash{Keys: []string{"c0"}, Partitions: routing.MaxPartitions},
			scheme.RoundRobin{Partitions: routing.MaxPartitions},
		} {
			const first = routing.MaxPartitions - 50
			plan := must(rule.Bind(record.Schema()))(s)
			s.check(reference.CheckIDs(plan, first, record, s.route(rule, record, cleave.StartingAt(first)), nil, 1))
		}
	})
}

// The CPU treats these apart from other strings.
func TestStringsOfOneLength(t *testing.T) {
	const rows = 40_000
	ids, known := sequence(rows, func(i int) uint32 { return uint32(i * i % 7) }), answers{}
	var records []arrow.RecordBatch
	for _, lengths := range [][]int{{0}, {1}, {2}, {3}, {1, 3}} {
		text := sequence(rows+5, func(i int) any { return fmt.Sprintf("%03d", i%1000)[3-lengths[i%len(lengths)]:] })
		records = append(records, column(t, "utf8", text...).NewSlice(5, rows+5))
	}
	forEach(t, func(s *subject) {
		for i, record := range records {
			s.verify(known, i, record, ids, must(s.tryMove(record, ids, 7))(s))
		}
	})
}
