package shuffle_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// named returns a name for each row as its key, and then the columns of [venue.timed] but for theirs.
func (v venue) named(rows int, name func(row int) string) arrow.RecordBatch {
	names := array.NewStringBuilder(memory.DefaultAllocator)
	for row := range rows {
		if row%41 == 40 {
			names.AppendNull()
		} else {
			names.Append(name(row))
		}
	}
	timed := v.timed(rows, fewHours)
	return recordOf(names.NewArray(), timed.Column(1), timed.Column(2))
}

func oneOf(count int) func(int) string {
	return func(row int) string { return fmt.Sprint("é", row*7%count) }
}

func TestPiecesByValueHaveTheirTuples(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		rows := 3000                 // with more values than a stream is ready for at first
		if v.backend == cleave.GPU { // the test driver is slow
			rows = 150
		}
		records := inBatches(v.named(rows, oneOf(1500)), int64(rows/3))
		engine := openEngine(t, v.backend)
		for _, text := range []string{"key", "hour(b), truncate(2, key), bucket(2, key)", "day(b)", "bucket(3, key), void(b)"} {
			s := must(scheme.ParseTerms(text))
			plan := must(s.Bind(records[0].Schema()))
			options := shuffle.Options{Engine: engine, Budget: shuffle.MinBudget, Target: 1000}
			trial{scheme: s, options: options, records: records, upload: v.upload, watch: func(piece shuffle.Piece) {
				record := must(engine.Download(t.Context(), piece.Batch))
				defer record.Release()
				if want := must(plan.Tuple(reference.KeyOf(plan, record, 0)...)); !slices.Equal(piece.Tuple(), want) {
					t.Fatalf("%s: a piece has the tuple %v, and its first row %v", text, piece.Tuple(), want)
				}
			}}.run(t)
		}
	})
}

func TestACollisionBetweenBatchesEndsTheStream(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		records := inBatches(v.named(2, func(row int) string { return vectors.Colliding[row] }), 1)
		stage := newStage(t, scheme.Value{Key: "key"}, records[0].Schema(), shuffle.Options{Engine: openEngine(t, v.backend)})
		for _, layout := range []shuffle.Layout{{}, sent(stage.Layout())} {
			w := stage.Start(t.Context(), layout, discard)
			check(t, w.Write(records[0]))
			check(t, w.Flush())
			if err := errors.Join(w.Write(records[1]), w.Close()); !errors.Is(err, scheme.ErrCollision) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestRanksCollectEachValueOnce(t *testing.T) {
	const ranks = 3
	j := job{scheme: must(scheme.ParseTerms("hour(b), key")), options: shuffle.Options{Engine: openEngine(t, cleave.CPU), Ranks: ranks}}
	for sender := range ranks {
		j.inputs = append(j.inputs, inBatches(hostVenues[0].named(500, oneOf(10+5*sender)), 100))
	}
	var collectors []*shuffle.Collector
	for rank := range ranks {
		collectors = append(collectors, j.collector(t, rank, shuffle.CollectorOptions{}))
	}
	for sender := range ranks {
		for rank, frames := range j.send(t, sender) {
			check(t, receive(t, collectors[rank], frames))
		}
	}
	j.verify(t, collectors...)
}

// The two fields have one column and one fingerprint.
func TestALayoutByOneFieldProvesNothingOfAnother(t *testing.T) {
	pairs := must(array.NewStructArray([]arrow.Array{
		ints(4, func(int) int64 { return 1 }), ints(4, func(row int) int64 { return int64(row % 3) }),
	}, []string{"x", "y"}))
	record := recordOf(pairs)
	upstream := newStage(t, scheme.Value{Key: "key.x"}, record.Schema(), shuffle.Options{})
	trial{scheme: scheme.Value{Key: "key.y"}, records: []arrow.RecordBatch{record}, layout: sent(upstream.Layout())}.run(t)
}

func TestASamplerFindsTheHotKeysOfAField(t *testing.T) {
	keys := ints(4000, heavyHalf)
	record := recordOf(keys, must(array.NewStructArray([]arrow.Array{ints(4000, scrambled), keys}, []string{"x", "y"})))
	hotKeysOf := func(key string) []scheme.HotKey {
		spread, _ := spreadOf(t, scheme.Hash{Keys: []string{key}, Partitions: 16, Like: scheme.Iceberg}, record.NewSlice(5, 4000))
		for i, hot := range spread.Hot {
			spread.Hot[i].Key = strings.TrimPrefix(hot.Key, key)
		}
		return spread.Hot
	}
	if got, want := hotKeysOf("b.y"), hotKeysOf("key"); len(want) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnUnpartitionedTableHasOnePartition(t *testing.T) {
	s := must(scheme.ParseIceberg([]byte(`{"spec-id": 0, "fields": []}`), []byte(`{"fields": []}`)))
	record := narrow(100, scrambled)
	stage := newStage(t, s, record.Schema(), shuffle.Options{})
	stats := must(stage.Run(t.Context(), streamOf(record), func(_ context.Context, piece shuffle.Piece) error {
		if len(piece.Tuple()) != 0 || piece.Partition != 0 {
			t.Errorf("partition %d has the tuple %v", piece.Partition, piece.Tuple())
		}
		return nil
	}))
	if stats.Rows != 100 || len(stats.Partitions) != 1 {
		t.Errorf("got %+v", stats)
	}
}
