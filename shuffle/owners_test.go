package shuffle_test

import (
	"context"
	"maps"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
	"github.com/cleave-go/cleave/shuffle"
)

func owners(workers ...placement.Worker) placement.Mapping { return must(placement.New(workers)) }

func hashLike(system scheme.System, n int) scheme.Hash {
	return scheme.Hash{Keys: []string{"key"}, Partitions: n, Like: system}
}

func TestAPieceKnowsItsPlace(t *testing.T) {
	type place struct{ partition, owner int }
	type places = map[scheme.Label]place
	records := []arrow.RecordBatch{narrow(1000, ascending), recordOf(fromJSON(t, int64Type, "[null]"), ints(1, ascending))}
	for name, c := range map[string]struct {
		scheme  scheme.Scheme
		options shuffle.Options
		want    places
	}{
		"a hash":   {hashInto(3), shuffle.Options{Ranks: 2}, places{0: {0, 0}, 1: {1, 1}, 2: {2, 0}}},
		"Picodata": {hashLike(scheme.Picodata, 3), shuffle.Options{Ranks: 2}, places{1: {0, 0}, 2: {1, 1}, 3: {2, 0}}},
		"nulls":    {hashLike(scheme.Iceberg, 2), shuffle.Options{Ranks: 3}, places{0: {0, 0}, 1: {1, 1}, scheme.NullLabel: {2, 2}}},
		"owners":   {hashLike(scheme.Picodata, 3), shuffle.Options{Owners: owners(4, 4, 0)}, places{1: {0, 4}, 2: {1, 4}, 3: {2, 0}}},
		"workers that are ranks": {
			&scheme.Mapped{Scheme: hashInto(3), Mapping: owners(3, 1, 3)}, shuffle.Options{Ranks: 4}, places{1: {0, 1}, 3: {1, 3}},
		},
		"other workers": {
			scheme.Mapped{Scheme: hashInto(3), Mapping: owners(30, 10, 30)}, shuffle.Options{Ranks: 2}, places{10: {0, 0}, 30: {1, 1}},
		},
	} {
		c.options.Rank, c.options.Target = 1, 500
		got, pieces := places{}, map[int]int64{}
		stage := newStage(t, c.scheme, records[0].Schema(), c.options)
		must(stage.Run(t.Context(), streamOf(records...), func(_ context.Context, p shuffle.Piece) error {
			if p.Sender != 1 || p.Number != pieces[p.Owner] {
				t.Errorf("%s: piece %d of sender 1 says it is piece %d of sender %d", name, pieces[p.Owner], p.Number, p.Sender)
			}
			got[p.Label] = place{p.Partition, p.Owner}
			pieces[p.Owner]++
			return nil
		}))
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestOwnersMustFit(t *testing.T) {
	schema := schemaOf(int64Type, arrow.FixedWidthTypes.Date32)
	for _, c := range []struct {
		scheme  scheme.Scheme
		options shuffle.Options
		says    string
	}{
		{hashInto(3), shuffle.Options{Owners: owners(0, 1)}, "Owners has 2 partitions, but the scheme has 3"},
		{hashLike(scheme.Kafka, 2), shuffle.Options{Owners: owners(0, 1)}, "one of them for nulls"},
		{hashInto(2), shuffle.Options{Owners: owners(0, 2), Ranks: 2}, "worker 2, but the ranks go from 0 to 1"},
		{hashInto(2), shuffle.Options{Owners: owners(0, 1<<63)}, "ranks"},
		{scheme.Time{Key: "b", Period: scheme.Day}, shuffle.Options{Owners: owners(0, 1)}, "no fixed number"},
		{hashInto(2), shuffle.Options{Senders: -1}, "senders"},
	} {
		_, err := shuffle.New(c.scheme, schema, c.options)
		wantError(t, err, shuffle.ErrOptions, c.says)
	}
}
