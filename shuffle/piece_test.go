package shuffle_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

func TestPiecesCrossAConnection(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		c := trial{
			options: shuffle.Options{Engine: openEngine(t, v.backend), Target: 5000},
			records: inBatches(v.table(2000, scrambled), 700), upload: v.upload,
		}
		stage := newStage(t, scheme.RoundRobin{Partitions: 1}, c.records[0].Schema(), c.options)
		sender, receiver := net.Pipe()
		defer receiver.Close()
		var stats shuffle.Stats
		sent := make(chan error, 1)
		go func() {
			var err error
			stats, err = stage.Run(t.Context(), c.stream(t), func(_ context.Context, p shuffle.Piece) error {
				_, err := p.WriteTo(sender)
				return err
			})
			sent <- errors.Join(err, sender.Close())
		}()
		j, in := newJudge(cleave.Default(), stage.Plan(), c.records), bufio.NewReader(receiver)
		for {
			packed, err := batch.ReadPacked(in, memory.DefaultAllocator, 1<<20)
			if errors.Is(err, io.EOF) {
				break
			}
			check(t, err)
			check(t, j.sink(t.Context(), shuffle.Piece{Batch: must(cleave.Default().Unpack(t.Context(), packed))}))
		}
		check(t, <-sent)
		j.conclude(t, stats)
	})
}

// addresses is a writer that notes where its bytes lie.
type addresses []*byte

func (a *addresses) Write(p []byte) (int, error) {
	*a = append(*a, &p[0])
	return len(p), nil
}

func TestWriteToCopiesNothingOnTheHost(t *testing.T) {
	inVenues(t, hostVenues, func(t *testing.T, v venue) {
		trial{
			scheme: hashInto(3), options: shuffle.Options{Engine: openEngine(t, v.backend)},
			records: inBatches(v.table(1000, scrambled), 300),
			watch: func(p shuffle.Piece) {
				var written addresses
				if must(p.WriteTo(&written)); !slices.Contains(written, &batch.Bytes(p.Batch.Columns[0].Values)[0]) {
					t.Error("the writer gets a copy of the keys")
				}
			},
		}.run(t)
	})
}

func TestASinkMayWriteOtherRowsThanItWasGiven(t *testing.T) {
	inVenues(t, venues, func(t *testing.T, v venue) {
		engine := openEngine(t, v.backend)
		trial{
			scheme: scheme.RoundRobin{Partitions: 1}, options: shuffle.Options{Engine: engine},
			records: inBatches(v.table(8, ascending), 8), upload: v.upload,
			watch: func(p shuffle.Piece) {
				p.Batch = p.Batch.Slice(5, 8)
				defer p.Batch.Release()
				packed := must(batch.ReadPacked(bufio.NewReader(bytes.NewReader(wireOf(p))), memory.DefaultAllocator, 1<<20))
				if got := must(must(reshape.Open(packed)).Record()).Column(0).String(); got != "[5 6 7]" {
					t.Errorf("the keys are %s", got)
				}
			},
		}.run(t)
	})
}
