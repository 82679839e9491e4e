package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/scheme"
)

// damaged packs a record, and changes a few of the bytes that its buffers hold.
func damaged(t testing.TB, g arrowgen.Generator, record arrow.RecordBatch) (header, body []byte) {
	packed := must(cleave.Default().Pack(t.Context(), must(batch.FromRecord(record))(t)))(t)
	var buffers [][]byte
	for _, c := range must(reshape.Open(packed))(t).Columns {
		c.EachBuffer(func(slot *batch.Buffer) { buffers = append(buffers, batch.Bytes(*slot)) })
	}
	for i := 0; i < 3 && len(buffers) > 0; i++ {
		if data := buffers[g.IntN(len(buffers))]; len(data) > 0 {
			data[g.IntN(len(data))] += []byte{1, 0x40, 0x80, 0xFF}[g.IntN(4)]
		}
	}
	return packed.Header, batch.Bytes(packed.Body)
}

// outcome returns the bytes of some packed parts, or nil if their input was refused.
func (s *subject) outcome(parts *batch.PackedParts, err error) []byte {
	s.Helper()
	if errors.Is(err, batch.ErrMalformed) || errors.Is(err, batch.ErrOverflow) {
		return nil
	}
	s.check(err)
	defer parts.Release()
	all := []byte{}
	for i := range parts.Len() {
		if parts.Rows(i) > 0 {
			piece := parts.Packed(i)
			host := must(s.engine.DownloadPacked(s.Context(), piece))(s)
			all = slices.Concat(all, host.Header, batch.Bytes(host.Body))
			host.Release()
			piece.Release()
		}
	}
	return all
}

func (s *subject) outcomeOfJoin(joined *batch.Batch, err error) []byte {
	s.Helper()
	if err != nil {
		return s.outcome(nil, err)
	}
	defer joined.Release()
	return s.outcome(s.engine.PackParts(s.Context(), &batch.Parts{Batch: joined, Offsets: []int32{0, int32(joined.Rows)}}))
}

// A device hears of a fault only at its next wait. Until then it must follow no bad position, and afterwards it must
// have refused just what the host does.
func TestDamagedBodies(t *testing.T) {
	known := map[string][]byte{}
	forEachMachine(t, func(s *subject) {
		ctx, refusals := s.Context(), 0
		for seed, dataType := range slices.Repeat(everyType(), scaled(2)) {
			agree := func(call string, got []byte) {
				name := fmt.Sprintf("%s of %s, seed %d", call, dataType, seed)
				if want, seen := known[name]; seen && !bytes.Equal(got, want) {
					s.Errorf("%s: got %d bytes, which differ from the host's %d", name, len(got), len(want))
				}
				if known[name] = got; got == nil {
					refusals++
				}
			}
			g := arrowgen.New(uint64(seed))
			piece := s.received(damaged(s, g, g.Record(4+g.IntN(12), dataType)))
			b := must(reshape.Open(piece))(s)

			joined := s.outcomeOfJoin(s.engine.UnpackAll(ctx, piece, piece))
			if alone := s.outcomeOfJoin(s.engine.Unpack(ctx, piece)); (alone == nil) != (joined == nil) {
				s.Errorf("%s, seed %d: only one of Unpack and UnpackAll refuses it", dataType, seed)
			}
			agree("UnpackAll", joined)
			agree("Concat", s.outcomeOfJoin(s.engine.Concat(ctx, b, b)))
			agree("PackParts", s.outcome(s.engine.PackParts(ctx, &batch.Parts{Batch: b, Offsets: []int32{1, 2, 2, int32(b.Rows)}})))
			for _, rule := range []scheme.Scheme{scheme.RoundRobin{Partitions: 3}, hashOfFirst(1500)} {
				if p, err := s.engine.New(rule, b.Schema); err == nil { // not every type is a key
					agree(fmt.Sprint(rule), s.outcome(p.PartitionPacked(ctx, b)))
					s.check(p.Close())
				}
			}
			b.Release()
		}
		if refusals == 0 {
			s.Error("nothing was refused")
		}
	})
}
