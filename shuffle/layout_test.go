package shuffle_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/distribution"
	"github.com/cleave-go/cleave/scheme/placement"
	"github.com/cleave-go/cleave/shuffle"
)

func rangeAt(boundary int) scheme.Range {
	return scheme.Range{Keys: byKey, Boundaries: must(scheme.BoundariesOf([]arrow.DataType{int64Type}, []any{boundary}))}
}

// distinctSchemes each place some key of a narrow record elsewhere than the others do.
var distinctSchemes = []scheme.Scheme{
	hashInto(4), hashInto(8), rangeAt(0), rangeAt(1),
	scheme.Hash{Keys: []string{"key"}, Partitions: 4, Seed: 1},
	scheme.Hash{Keys: []string{"key"}, Partitions: 4, Like: scheme.CuDF},
	scheme.Hash{Keys: []string{"key"}, Partitions: 4, Like: scheme.Picodata},
	scheme.Mapped{Scheme: hashInto(4), Mapping: must(placement.RoundRobin(4, []placement.Worker{70, 30}))},
}

func sent(layout shuffle.Layout) (received shuffle.Layout) {
	must(0, json.Unmarshal(must(json.Marshal(layout)), &received))
	return received
}

func valuesAddress(record arrow.RecordBatch) *byte {
	return &record.Column(0).Data().Buffers()[1].Bytes()[0]
}

func TestOnlyACoPartitionedStreamPassesThrough(t *testing.T) {
	record := narrow(100, scrambled)
	for i, first := range distinctSchemes {
		var pieces []arrow.RecordBatch
		upstream := newStage(t, first, record.Schema(), shuffle.Options{Target: 160})
		must(upstream.Run(t.Context(), streamOf(record), func(_ context.Context, p shuffle.Piece) error {
			pieces = append(pieces, must(p.Batch.Record()))
			return nil
		}))
		for k, second := range distinctSchemes {
			c := trial{scheme: second, records: pieces, layout: sent(upstream.Layout())}
			c.watch = func(p shuffle.Piece) {
				isInput := func(in arrow.RecordBatch) bool {
					return valuesAddress(in) == &batch.Bytes(p.Batch.Columns[0].Values)[0]
				}
				if shared := slices.ContainsFunc(pieces, isInput); shared != (i == k) {
					t.Errorf("scheme %d after %d: a piece shares its input's memory: %v", k, i, shared)
				}
			}
			stats, downstream := c.run(t), newStage(t, second, record.Schema(), shuffle.Options{})
			if stats.PassedThrough != (i == k) || c.layout.CoPartitionedWith(downstream.Layout()) != (i == k) {
				t.Errorf("scheme %d after %d: passed through: %v", k, i, stats.PassedThrough)
			}
		}
	}
}

func TestWhatALayoutProves(t *testing.T) {
	schema := narrow(0, ascending).Schema()
	for name, c := range map[string]struct {
		scheme scheme.Scheme
		edit   func(*shuffle.Layout)
		passes bool
	}{
		"columns and a modulus alone": {hashInto(4), func(l *shuffle.Layout) { l.InterRank.Fingerprint = "" }, false},
		"another column":              {hashInto(4), func(l *shuffle.Layout) { l.InterRank.Columns[0] = 1 }, false},
		"only across ranks":           {hashInto(4), func(l *shuffle.Layout) { l.Local = shuffle.Spec{} }, false},
		"only within the rank": {hashInto(4), func(l *shuffle.Layout) {
			l.Local, l.InterRank = l.InterRank,
				shuffle.Spec{}
		}, true},
		"an order that is not strict": {rangeAt(0), func(l *shuffle.Layout) { l.InterRank.Order.Strict = false }, false},
		"round-robin":                 {scheme.RoundRobin{Partitions: 4}, func(*shuffle.Layout) {}, false},
	} {
		stage := newStage(t, c.scheme, schema, shuffle.Options{})
		layout := stage.Layout()
		c.edit(&layout)
		if stage.Passes(layout) != c.passes {
			t.Errorf("%s: passes is %v", name, !c.passes)
		}
		if name != "another column" && layout.CoPartitionedWith(stage.Layout()) {
			t.Errorf("%s counts as co-partitioned", name)
		}
	}
}

func TestEqualPartitionsOnOtherRanksAreNotCoPartitioned(t *testing.T) {
	contiguous, err := placement.Contiguous(4, []placement.Worker{0, 1})
	if err != nil {
		t.Fatal(err)
	}
	rule := scheme.Hash{Keys: []string{"key"}, Partitions: 4}
	all := []shuffle.Options{{Ranks: 2}, {Ranks: 3}, {Ranks: 2, Owners: contiguous}}
	for i, first := range all {
		for k, second := range all {
			schema := narrow(0, ascending).Schema()
			if got := newStage(t, rule, schema, first).Layout().CoPartitionedWith(newStage(t, &rule, schema, second).Layout()); got != (i == k) {
				t.Errorf("%+v and %+v: %v", first, second, got)
			}
		}
	}
}

func TestAFalseLayoutIsAnError(t *testing.T) {
	record := narrow(10, ascending)
	stage, in := newStage(t, rangeAt(5), record.Schema(), shuffle.Options{}), streamOf(record)
	in.Layout = stage.Layout()
	if stats, err := stage.Run(t.Context(), in, discard); !errors.Is(err, shuffle.ErrLayout) || stats.Rows != 0 {
		t.Errorf("%d rows, %v", stats.Rows, err)
	}

	good := string(must(json.Marshal(in.Layout)))
	for _, edit := range [][2]string{
		{`"version":1`, `"version":2`},
		{"inherit", "INHERIT"},
		{"duplicated", "replicated"},
		{"duplicated", "Duplicated"},
		{`"version":1`, `"version":2,"version":1`},
	} {
		if err := json.Unmarshal([]byte(strings.Replace(good, edit[0], edit[1], 1)), &in.Layout); !errors.Is(err,
			shuffle.ErrLayout) {
			t.Errorf("%s: %v", edit[1], err)
		}
	}
}

func TestOnlyRankZeroSendsDuplicatedRows(t *testing.T) {
	record := narrow(10, ascending)
	in := streamOf(record)
	in.Layout.Duplicated = true
	for rank, want := range []int64{10, 0} {
		stage := newStage(t, hashInto(8), record.Schema(), shuffle.Options{Rank: rank, Ranks: 2})
		stats, out := must(stage.Run(t.Context(), in, discard)), stage.Layout()
		if stats.Rows != want || out.Duplicated || out.LocalCount != 4 {
			t.Errorf("rank %d sends %d rows, laid out as %+v", rank, stats.Rows, out)
		}
	}
}

func TestExchanges(t *testing.T) {
	record := narrow(100, scrambled)
	options := shuffle.Options{Engine: openEngine(t, cleave.CPU)}
	to := distribution.Target{Mapping: must(placement.Uniform(256, []placement.Worker{9, 8, 7}))}

	stage := must(shuffle.NewExchange(must(distribution.Broadcast().StreamExchange(record.Schema(), to)), options))
	var outputs []scheme.Label
	stats := must(stage.Run(t.Context(), streamOf(record, record), func(_ context.Context, p shuffle.Piece) error {
		outputs = append(outputs, p.Label)
		if p.Batch.Rows != 100 || &batch.Bytes(p.Batch.Columns[0].Values)[0] != valuesAddress(record) {
			t.Errorf("output %d does not get the input batch", p.Label)
		}
		return nil
	}))
	if !slices.Equal(outputs, []scheme.Label{0, 1, 2, 0, 1, 2}) || stats.Rows != 600 || !stage.Layout().Duplicated {
		t.Errorf("a broadcast reaches %v with %d rows", outputs, stats.Rows)
	}

	stage = must(shuffle.NewExchange(must(distribution.HashShard(0).StreamExchange(record.Schema(), to)), options))
	j := newJudge(options.Engine, stage.Plan(), []arrow.RecordBatch{record})
	j.conclude(t, must(stage.Run(t.Context(), streamOf(record), j.sink)))
}

func TestTimeSlotsGoByLabel(t *testing.T) {
	g := arrowgen.New(1)
	c := trial{scheme: scheme.Time{Key: "key", Period: scheme.Hour}, options: shuffle.Options{Budget: shuffle.MinBudget}}
	for range 30 {
		times := array.NewTimestampBuilder(memory.DefaultAllocator, &arrow.TimestampType{Unit: arrow.Microsecond})
		for range 200 {
			if times.Append(arrow.Timestamp(3600e6 * arrowgen.Pick(g, -900_000, 0, 900_000, g.Int64N(1000)))); g.IntN(50) == 0 {
				times.AppendNull()
			}
		}
		c.records = append(c.records, recordOf(times.NewArray()))
	}
	partitions := c.run(t).Partitions
	first, last := partitions[0].Label, partitions[len(partitions)-1].Label
	if first != -900_000 || last != scheme.NullLabel {
		t.Errorf("the partitions go from %v to %v", first, last)
	}
}
