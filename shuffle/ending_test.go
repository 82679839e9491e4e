package shuffle_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/shuffle"
)

func TestClosingAStageSaysWhenAWriterHoldsRows(t *testing.T) {
	record := narrow(10, ascending)
	stage := newStage(t, hashInto(3), record.Schema(), shuffle.Options{})
	w := stage.Start(t.Context(), shuffle.Layout{}, discard)
	defer w.Abort()
	if check(t, w.Write(record)); stage.Close() == nil {
		t.Error("ten rows are held, and nothing says so")
	}
}

func TestASourceThatEndsWithItsContextIsNoWholeStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	source := shuffle.Stream{Batches: func(func(*batch.Batch, error) bool) { cancel() }}
	stage := newStage(t, hashInto(3), narrow(1, ascending).Schema(), shuffle.Options{})
	if _, err := stage.Run(ctx, source, discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := stage.Run(t.Context(), streamOf(nil), discard); !errors.Is(err, batch.ErrMalformed) {
		t.Errorf("a nil record gives %v", err)
	}
}

func TestAPieceHasOnlyMetadataThatAllItsRecordsHad(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		from := func(origin string) arrow.RecordBatch {
			r := v.table(10, ascending)
			own := arrow.MetadataFrom(map[string]string{"from": origin})
			return array.NewRecordBatchWithMetadata(r.Schema(), r.Columns(), 10, own)
		}
		for second, want := range map[string][]string{"a": {"a"}, "b": nil} {
			trial{
				scheme: hashInto(2), options: shuffle.Options{Engine: openEngine(t, v.backend)},
				records: []arrow.RecordBatch{from("a"), from(second)}, upload: v.upload,
				watch: func(p shuffle.Piece) {
					var wire bytes.Buffer
					must(p.WriteTo(&wire))
					packed := must(batch.ReadPacked(bufio.NewReader(&wire), memory.DefaultAllocator, math.MaxInt))
					sent := must(reshape.Open(packed))
					if !slices.Equal(p.Batch.Metadata.Values(), want) || !slices.Equal(sent.Metadata.Values(), want) {
						t.Errorf("a and %s give %v, and send %v", second, p.Batch.Metadata, sent.Metadata)
					}
				},
			}.run(t)
		}
	})
}
