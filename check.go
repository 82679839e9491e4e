package cleave

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/scheme"
)

// openChecked opens a GPU and has it partition a known batch. The driver compiles the kernels for whatever card it
// finds, so this is the first time that this very machine code runs, and a fault in it would misplace rows silently.
func openChecked(options gpu.Options, reference backend) (*gpu.Backend, error) {
	device, err := gpu.Open(options)
	if err != nil {
		return nil, err
	}
	if err := compare(roundTrip{device, memory.NewGoAllocator()}, reference); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", device.Name(), err), device.Close())
	}
	return device, nil
}

func compare(device, reference backend) error {
	known, err := knownBatch()
	if err != nil {
		return err
	}
	defer known.Release()
	boundaries, err := scheme.BoundariesOf(
		[]arrow.DataType{arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64},
		[]any{nil, 0}, []any{"1", 0}, []any{"5", -1 << 62}, []any{"5", 1 << 62}, []any{"77", nil},
	)
	if err != nil {
		return err
	}
	for _, s := range []scheme.Scheme{
		scheme.Hash{Keys: []string{"number"}, Partitions: 200},
		scheme.Hash{Keys: []string{"text"}, Partitions: 7},
		scheme.Hash{Keys: []string{"flag", "text", "number"}, Partitions: 70_000},
		scheme.Hash{Keys: []string{"number"}, Partitions: 200, Like: scheme.Spark},
		scheme.Hash{Keys: []string{"text", "number"}, Partitions: 30, Like: scheme.Picodata},
		scheme.Range{Keys: []scheme.SortKey{{Column: "text"}, {Column: "number"}}, Boundaries: boundaries},
	} {
		if err := compareOn(device, reference, s, known); err != nil {
			return err
		}
	}
	return nil
}

func compareOn(device, reference backend, s scheme.Scheme, known *batch.Batch) error {
	plan, err := s.Bind(known.Schema)
	if err != nil {
		return err
	}
	want, err := reference.Partition(context.Background(), plan, known)
	if err != nil {
		return err
	}
	defer want.Release()
	got, err := device.Partition(context.Background(), plan, known)
	if err != nil {
		return err
	}
	defer got.Release()
	if !slices.Equal(got.Offsets, want.Offsets) || !slices.EqualFunc(got.Batch.Columns, want.Batch.Columns, sameBytes) {
		return fmt.Errorf("%w: its result for a %T differs from the CPU's", ErrDeviceCheck, s)
	}
	return nil
}

func sameBytes(a, b batch.Column) bool {
	for i, buffer := range a.Buffers() {
		if !bytes.Equal(batch.Bytes(*buffer), batch.Bytes(*b.Buffers()[i])) {
			return false
		}
	}
	return true
}

// knownBatch has each layout, with nulls, and enough rows for more than one block of threads.
func knownBatch() (*batch.Batch, error) {
	const rows = 9001
	builder := array.NewRecordBuilder(memory.NewGoAllocator(), arrow.NewSchema([]arrow.Field{
		{Name: "number", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "flag", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
	}, nil))
	defer builder.Release()
	for i := range uint64(rows) {
		if i%11 == 0 {
			for _, field := range builder.Fields() {
				field.AppendNull()
			}
			continue
		}
		mixed := i * 0x9E3779B97F4A7C15
		builder.Field(0).(*array.Int64Builder).Append(int64(mixed))
		builder.Field(1).(*array.StringBuilder).Append(strconv.FormatUint(mixed>>(i%64), 10))
		builder.Field(2).(*array.BooleanBuilder).Append(mixed>>40&1 == 1)
	}
	record := builder.NewRecordBatch()
	defer record.Release()
	return batch.FromRecord(record)
}
