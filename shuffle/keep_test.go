package shuffle_test

import (
	"context"
	"errors"
	"testing"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

func TestKeptPiecesAreFramedAfterTheirStream(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		engine := openEngine(t, v.backend)
		c := trial{
			options: shuffle.Options{Engine: engine, Target: 5000},
			records: inBatches(v.table(1000, scrambled), 700), upload: v.upload,
		}
		stage := newStage(t, scheme.RoundRobin{Partitions: 2}, c.records[0].Schema(), c.options)
		var pieces []shuffle.Piece
		_, err := stage.Run(t.Context(), c.stream(t), func(_ context.Context, p shuffle.Piece) error {
			kept, release := p.Keep()
			t.Cleanup(release)
			pieces = append(pieces, kept)
			return nil
		})
		check(t, err)

		j, rows := newJudge(engine, stage.Plan(), c.records), 0
		for _, p := range pieces {
			f := must(p.Frame())
			packed := must(f.Packed())
			b := must(engine.Unpack(t.Context(), packed))
			check(t, j.sink(t.Context(), shuffle.Piece{Label: p.Label, Batch: b}))
			rows += b.Rows
			f.Header[len(f.Header)-1]++
			if _, err := f.Packed(); !errors.Is(err, shuffle.ErrFrame) {
				t.Errorf("got %v for a damaged frame", err)
			}
			b.Release()
			packed.Release()
			f.Release()
		}
		if rows != 1000 {
			t.Errorf("got %d rows of 1000", rows)
		}
	})
}
