// Package devicecheck runs every kernel on known rows, and compares the results with the CPU's. The driver compiles the
// kernels for whatever card it finds, so their machine code has never run before, and a fault in it would misplace rows
// silently.
package devicecheck

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// ErrFailed marks a GPU that treated the known rows differently from the CPU.
var ErrFailed = errors.New("the device failed its check")

// A trial is work whose result must be the same on the device as on the host.
type trial struct {
	scheme  scheme.Scheme
	columns string // of the known rows
	rows    int
	packed  bool // whether the partitions are packed and joined again
}

const (
	manyRows = launch.TileRows + 105 // a whole tile and a short one, for which kernels have different code
	fewRows  = 75
)

// trials returns enough to launch every kernel. It is paid for by each program that opens a device, so keep it small.
func trials() (all []trial, err error) {
	hash := func(like scheme.System, partitions int, keys ...string) scheme.Scheme {
		return scheme.Hash{Keys: keys, Partitions: partitions, Like: like}
	}
	ranges := func(keys string, boundaries ...[]any) scheme.Scheme {
		var r scheme.Range
		var types []arrow.DataType
		for _, key := range strings.Fields(keys) {
			r.Keys = append(r.Keys, scheme.SortKey{Column: key})
			types = append(types, knownSchema.Field(knownSchema.FieldIndices(key)[0]).Type)
		}
		if err == nil {
			r.Boundaries, err = scheme.BoundariesOf(types, boundaries...)
		}
		return r
	}
	// Null is the one key that has many of the known rows.
	spread := func(like scheme.System, keys ...string) scheme.Scheme {
		h := scheme.Hash{Keys: keys, Partitions: 7, Like: like}
		var null uint32
		plan, failure := h.Bind(knownSchema)
		if failure == nil {
			null, failure = plan.Hash(make([]any, len(keys))...)
		}
		err = cmp.Or(err, failure)
		return scheme.Spread{Hash: h, Hot: []scheme.HotKey{{Hash: null, Partitions: []int{1, 2, 6}}}}
	}
	months := scheme.Time{Key: "day", Period: scheme.Month}
	all = []trial{
		{scheme: hash("", 200, "number"), columns: "number text flag", rows: manyRows},
		{scheme: hash("", 7, "small"), columns: "small", rows: manyRows},
		{scheme: hash("", 7, "text"), columns: "text", rows: manyRows},
		{scheme: hash("", 70_000, "flag", "text", "number"), columns: "number text flag", rows: fewRows},
		{scheme: hash(scheme.Spark, 7, "number"), columns: "number", rows: fewRows},
		{scheme: hash(scheme.Kafka, 7, "small"), columns: "small", rows: fewRows},
		{scheme: hash(scheme.Spark, 7, "text"), columns: "text", rows: fewRows},
		{scheme: hash(scheme.Picodata, 7, "text", "number"), columns: "number text", rows: fewRows},
		{scheme: spread("", "number"), columns: "number", rows: manyRows},
		{scheme: spread("", "small"), columns: "small", rows: fewRows},
		{scheme: spread(scheme.Kafka, "text"), columns: "text", rows: fewRows},
		{scheme: spread("", "text", "number"), columns: "number text", rows: fewRows},
		{scheme: spread(scheme.Picodata, "text", "number"), columns: "number text", rows: fewRows},
		{scheme: ranges("number", []any{-1 << 62}, []any{0}, []any{1 << 62}), columns: "number", rows: manyRows},
		{scheme: ranges("small", []any{-1 << 30}, []any{0}, []any{1 << 30}), columns: "small", rows: manyRows},
		{scheme: ranges("text", []any{"1"}, []any{"5"}, []any{"77"}), columns: "text", rows: manyRows},
		{
			scheme:  ranges("text number", []any{nil, 0}, []any{"1", 0}, []any{"5", -1 << 62}, []any{"77", nil}),
			columns: "number text", rows: fewRows,
		},
		{scheme: months, columns: "day", rows: manyRows},
		{scheme: scheme.Composed{months, hash("", 7, "small")}, columns: "day small", rows: fewRows},
		{scheme: scheme.Composed{scheme.Value{Key: "text", Truncate: 1}, scheme.Value{Key: "flag"}}, columns: "text flag", rows: manyRows},
		{scheme: scheme.Composed{months, scheme.Value{Key: "small", Truncate: 1e9}}, columns: "day small", rows: fewRows},
		{scheme: scheme.RoundRobin{Partitions: 3}, columns: "long list", rows: fewRows},
		{scheme: scheme.RoundRobin{Partitions: 2}, columns: "number text flag", rows: manyRows, packed: true},
		{scheme: hash("", launch.MaxRadix+1, "text"), columns: "text flag", rows: fewRows, packed: true},
		{scheme: scheme.RoundRobin{Partitions: 1}, columns: "view", rows: fewRows, packed: true},
	}
	return all, err
}

// Run returns an error unless the device does what the host does.
func Run(ctx context.Context, device backend.Device, host backend.Host) error {
	all, err := trials()
	if err != nil {
		return err
	}
	record := knownRows()
	defer record.Release()
	known, err := batch.FromRecord(record)
	if err != nil {
		return err
	}
	defer known.Release()
	for _, t := range all {
		if err := t.compare(ctx, device, host, known); err != nil {
			return err
		}
	}
	return nil
}

func (t trial) compare(ctx context.Context, device backend.Device, host backend.Host, known *batch.Batch) error {
	var columns []int
	for _, name := range strings.Fields(t.columns) {
		columns = append(columns, knownSchema.FieldIndices(name)...)
	}
	selected := known.Select(columns)
	defer selected.Release()
	rows := selected.Slice(0, t.rows)
	defer rows.Release()
	resident, err := device.Upload(ctx, rows)
	if err != nil {
		return err
	}
	defer resident.Release()
	got, err := t.partition(ctx, device, resident)
	if err != nil {
		return err
	}
	defer got.Release()
	downloaded, err := device.Download(ctx, got.Batch, memory.NewGoAllocator())
	if err != nil {
		return err
	}
	defer downloaded.Release()
	want, err := t.partition(ctx, host, rows)
	if err != nil {
		return err
	}
	defer want.Release()
	if !slices.Equal(got.Offsets, want.Offsets) || !slices.Equal(got.Slots, want.Slots) ||
		!slices.EqualFunc(buffersOf(downloaded), buffersOf(want.Batch), bytes.Equal) {
		return fmt.Errorf("%w: its result for a %T of (%s) differs from the CPU's", ErrFailed, t.scheme, t.columns)
	}
	return nil
}

// partition does the trial's work on one backend.
func (t trial) partition(ctx context.Context, on backend.Backend, b *batch.Batch) (*batch.Parts, error) {
	plan, err := t.scheme.Bind(b.Schema)
	if err != nil {
		return nil, err
	}
	if !t.packed {
		return on.Partition(ctx, routing.Of(plan), b)
	}
	packed, err := on.PartitionPacked(ctx, routing.Of(plan), b)
	if err != nil {
		return nil, err
	}
	defer packed.Release()
	var opener reshape.Opener
	parts, offsets := make([]*batch.Batch, packed.Len()), make([]int32, packed.Len()+1)
	for i := range parts {
		part := packed.Packed(i)
		defer part.Release()
		if parts[i], err = opener.Open(part); err != nil {
			return nil, err
		}
		defer parts[i].Release()
		offsets[i+1] = offsets[i] + int32(packed.Rows(i))
	}
	joined, err := backend.Reshape(ctx, on, reshape.ConcatTight, parts, parts...)
	return &batch.Parts{Batch: joined, Offsets: offsets}, err
}

func buffersOf(b *batch.Batch) (all [][]byte) {
	for i := range b.Columns {
		b.Columns[i].EachBuffer(func(buffer *batch.Buffer) { all = append(all, batch.Bytes(*buffer)) })
	}
	return all
}

var knownSchema = arrow.NewSchema([]arrow.Field{
	{Name: "number", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "small", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	{Name: "day", Type: arrow.FixedWidthTypes.Date32, Nullable: true},
	{Name: "flag", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
	{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "long", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "view", Type: arrow.BinaryTypes.StringView, Nullable: true},
	{Name: "list", Type: arrow.ListOf(arrow.PrimitiveTypes.Int64), Nullable: true},
}, nil)

// knownRows has nulls in each column, and one string that is too long for a block of threads to copy.
func knownRows() arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.NewGoAllocator(), knownSchema)
	defer builder.Release()
	for i := range uint64(manyRows) {
		if i%11 == 0 {
			for _, field := range builder.Fields() {
				field.AppendNull()
			}
			continue
		}
		mixed := i * 0x9E3779B97F4A7C15
		text := strconv.FormatUint(mixed>>(i%64), 10)
		builder.Field(0).(*array.Int64Builder).Append(int64(mixed))
		builder.Field(1).(*array.Int32Builder).Append(int32(mixed >> 32))
		builder.Field(2).(*array.Date32Builder).Append(arrow.Date32(int64(mixed) >> 55))
		builder.Field(3).(*array.BooleanBuilder).Append(mixed>>40&1 == 1)
		builder.Field(4).(*array.StringBuilder).Append(text)
		builder.Field(6).(*array.StringViewBuilder).Append(text)
		if i == 1 {
			text = strings.Repeat(text, launch.LongTileBytes/len(text)+1)
		}
		builder.Field(5).(*array.StringBuilder).Append(text)
		list := builder.Field(7).(*array.ListBuilder)
		list.Append(true)
		for item := range i % 3 {
			list.ValueBuilder().(*array.Int64Builder).Append(int64(mixed + item))
		}
	}
	return builder.NewRecordBatch()
}
