package conformance

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/scheme"
)

func (s *subject) wantFault(err, kind error, column string, row int) {
	s.Helper()
	fault, ok := errors.AsType[*batch.ColumnError](err)
	if !ok || !errors.Is(err, kind) || fault.Column != column || fault.Row != row {
		s.Errorf("got %v; want %q in column %s, row %d", err, kind, column, row)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestIDOutOfRange(t *testing.T) {
	const rows = 40_000
	record := integers(rows, func(i int) int64 { return int64(i) })
	forEach(t, func(s *subject) {
		for row, id := range map[int]uint32{0: 3, 20_001: 1 << 31, rows - 1: 1<<32 - 1} {
			ids := make([]uint32, rows)
			ids[rows-1], ids[row] = 3, id
			s.wantFault(errorOf(s.tryMove(record, ids, 3)), batch.ErrIDs, "ids", row)
		}
		if _, err := s.tryMove(record, make([]uint32, rows-1), 3); !errors.Is(err, batch.ErrIDs) {
			s.Errorf("too few ids: %v", err)
		}
	})
}

func TestStringOffsetsOutsideTheirData(t *testing.T) {
	const rows = 5000
	forEach(t, func(s *subject) {
		for _, bad := range []struct{ at, offset, row int }{{0, -1, 0}, {70, 3, 69}, {4500, 1 << 30, 4499}, {rows, -5, rows - 1}} {
			offsets := sequence(rows+1, func(i int) int32 { return int32(i) })
			buffers := []*memory.Buffer{nil, bufferOf(offsets...), memory.NewBufferBytes(make([]byte, rows))}
			record := recordOf(array.NewData(arrow.BinaryTypes.Binary, rows, buffers, nil, 0, 0))
			offsets[bad.at] = int32(bad.offset)
			for _, rule := range []scheme.Scheme{hashInto(5), rangeOver(s, scheme.SortKey{}, arrow.BinaryTypes.Binary, "m")} {
				s.wantFault(errorOf(s.tryRoute(rule, record)), batch.ErrMalformed, "k0", bad.row)
			}
			s.wantFault(errorOf(s.tryPartition(scheme.RoundRobin{Partitions: 5}, record)), batch.ErrMalformed, "k0", bad.row)
			for _, partitions := range []int{5, 2000} {
				p := must(s.engine.New(scheme.RoundRobin{Partitions: partitions}, record.Schema()))(s)
				b := must(s.batchOf(record))(s)
				s.wantFault(errorOf(p.PartitionPacked(s.Context(), b)), batch.ErrMalformed, "k0", bad.row)
				b.Release()
			}
		}
	})
}

func TestBuffersTooShort(t *testing.T) {
	forEach(t, func(s *subject) {
		for slot := range 2 {
			buffers := []*memory.Buffer{bufferOf[uint8](0xFE, 0xFF), bufferOf(make([]int64, 16)...)}
			record := recordOf(array.NewData(int64s, 16, buffers, nil, 1, 0))
			buffers[slot].Reset(buffers[slot].Bytes()[1:])
			s.wantFault(errorOf(s.tryMove(record, make([]uint32, 16), 1)), batch.ErrMalformed, "k0", batch.NoRow)
		}
	})
}

func TestTooManyPartitionsToMove(t *testing.T) {
	forEach(t, func(s *subject) {
		if _, err := s.tryPartition(hashInto(layout.MaxPartitions+1), column(s, "int64", "1")); !errors.Is(err, batch.ErrLimit) {
			s.Errorf("got %v", err)
		}
	})
}

func TestCancelled(t *testing.T) {
	record := column(t, "utf8", slices.Repeat([]any{"a"}, 100)...)
	forEach(t, func(s *subject) {
		p, b := must(s.engine.New(hashInto(4), record.Schema()))(s), must(s.batchOf(record))(s)
		defer b.Release()
		ctx, cancel := context.WithCancel(s.Context())
		cancel()
		for _, err := range []error{errorOf(p.RouteBatch(ctx, b)), errorOf(p.PartitionBatch(ctx, b))} {
			if !errors.Is(err, context.Canceled) {
				s.Errorf("got %v", err)
			}
		}
	})
}
