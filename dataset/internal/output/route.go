package output

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/keys"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/scheme"
)

// labelColumn is the one that [Route] adds.
const labelColumn = "partition"

// Route writes the rows in order to an Arrow IPC file, with their labels as one more column.
func Route(ctx context.Context, in *input.Input, s scheme.Scheme, path string, engine *cleave.Engine) error {
	return replaceFile(path, in, func(out io.Writer) error {
		return route(ctx, in, s, engine, out, (*ipcfile.Template).NewFile)
	})
}

// RouteStream is [Route] to an Arrow IPC stream.
func RouteStream(ctx context.Context, in *input.Input, s scheme.Scheme, out io.Writer, engine *cleave.Engine) error {
	return route(ctx, in, s, engine, out, (*ipcfile.Template).NewStream)
}

func route(
	ctx context.Context, in *input.Input, s scheme.Scheme, engine *cleave.Engine,
	out io.Writer, start func(*ipcfile.Template, io.Writer) *ipcfile.Writer,
) error {
	bound, err := keys.Bind(ctx, in, s, manifest.Arrow)
	if err != nil {
		return err
	}
	r, err := newRouter(engine, bound)
	if err != nil {
		return err
	}
	defer r.Close()
	for _, field := range in.Schema.Fields() {
		if cast.Fold(field.Name) == labelColumn {
			return fmt.Errorf("the input already has a column %q; rename it", field.Name)
		}
	}
	schema := unify.With(in.Schema, arrow.Field{Name: labelColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	template, err := newIPCTemplate(schema, "none")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 1<<16)
	w := start(template, buffered)
	if ipcfile.HasDictionaries(schema) {
		if err := in.Preview(ctx, w.Learn); err != nil {
			return err
		}
	}
	err = in.Each(ctx, func(record arrow.RecordBatch) error {
		ids, err := r.route(ctx, record.Columns(), record.NumRows(), in.Options.Allocator)
		if err != nil {
			return err
		}
		defer ids.Release()
		labels := labelsOf(bound.Plan, ids, in.Options.Allocator)
		defer labels.Release()
		routed := array.NewRecordBatch(schema, append(slices.Clip(record.Columns()), labels), record.NumRows())
		defer routed.Release()
		return writeChecked(ctx, w, routed)
	})
	if err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// writeChecked writes a compact copy, since arrow-go would pass on a damaged column, and trips over some sound ones.
func writeChecked(ctx context.Context, w *ipcfile.Writer, record arrow.RecordBatch) error {
	b, err := batch.FromRecord(record)
	if err != nil {
		return err
	}
	defer b.Release()
	compact, err := cleave.Default().Compact(ctx, b)
	if err != nil {
		return err
	}
	defer compact.Release()
	if record, err = compact.Record(); err != nil {
		return err
	}
	defer record.Release()
	return w.Write(record)
}

// A router routes the records of one table, in order. An error's row counts from the start of the table.
type router struct {
	*cleave.Partitioner
	bound *keys.Binding
	rows  int64 // so far
}

// newRouter takes a nil engine for the default. Close the router.
func newRouter(engine *cleave.Engine, bound *keys.Binding) (*router, error) {
	p, err := cmp.Or(engine, cleave.Default()).New(bound.Scheme, bound.Schema)
	return &router{Partitioner: p, bound: bound}, err
}

// route takes the table's own columns.
func (r *router) route(ctx context.Context, columns []arrow.Array, rows int64, allocator memory.Allocator) (*batch.IDs, error) {
	first := r.rows
	r.rows += rows
	keyed, err := r.bound.Convert(columns, rows, first, allocator)
	if err != nil {
		return nil, err
	}
	defer keyed.Release()
	ids, err := r.Route(ctx, keyed, cleave.StartingAt(uint64(first)))
	return ids, rebatch.Locate(err, r.bound.Schema, first, int(rows))
}

func labelsOf(plan *scheme.Plan, ids *batch.IDs, allocator memory.Allocator) arrow.Array {
	builder := array.NewInt64Builder(allocator)
	defer builder.Release()
	builder.Reserve(ids.Rows)
	for _, id := range ids.Values() {
		if label := plan.Label(int(id), ids.Slots); label == scheme.NullLabel {
			builder.AppendNull()
		} else {
			builder.UnsafeAppend(int64(label))
		}
	}
	return builder.NewArray()
}
