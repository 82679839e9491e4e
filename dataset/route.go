package dataset

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/unify"
	"github.com/cleave-go/cleave/scheme"
)

// PartitionColumn is the column that [Route] adds.
const PartitionColumn = "partition"

// Route writes the rows in order to an Arrow IPC file, with their partition, as its system numbers it, in one more
// column. The file appears when it is complete, in the place of any other but an input. A nil engine is the default.
func Route(ctx context.Context, in *Input, s scheme.Scheme, path string, engine *cleave.Engine) error {
	return replaceFile(path, in, func(out io.Writer) error {
		return route(ctx, in, s, engine, out, (*ipcfile.Template).NewFile)
	})
}

// RouteStream is [Route] to an Arrow IPC stream. After an error the stream has no end marker.
func RouteStream(ctx context.Context, in *Input, s scheme.Scheme, out io.Writer, engine *cleave.Engine) error {
	return route(ctx, in, s, engine, out, (*ipcfile.Template).NewStream)
}

func route(
	ctx context.Context, in *Input, s scheme.Scheme, engine *cleave.Engine,
	out io.Writer, start func(*ipcfile.Template, io.Writer) *ipcfile.Writer,
) error {
	bound, err := in.bind(ctx, s, Arrow)
	if err != nil {
		return err
	}
	engine = cmp.Or(engine, cleave.Default())
	p, err := engine.New(bound.scheme, bound.schema)
	if err != nil {
		return err
	}
	defer p.Close()
	for _, field := range in.schema.Fields() {
		if cast.Fold(field.Name) == PartitionColumn {
			return fmt.Errorf("the input already has a column %q; rename it", field.Name)
		}
	}
	schema := unify.With(in.schema, arrow.Field{Name: PartitionColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	layout, err := newIPCLayout(schema, "none")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 1<<16)
	w := start(layout, buffered)
	if ipcfile.HasDictionaries(schema) {
		if err := in.preview(ctx, w.Learn); err != nil {
			return err
		}
	}
	var first uint64
	err = in.each(ctx, func(record arrow.RecordBatch) error {
		keyed, err := bound.convert(record.Columns(), record.NumRows(), int64(first), in.options.Allocator)
		if err != nil {
			return err
		}
		defer keyed.Release()
		partitions, err := partitionsOf(ctx, in, p, keyed, first)
		if err != nil {
			return err
		}
		first += uint64(record.NumRows())
		routed := withColumn(schema, record, partitions)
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

// withColumn returns a record with one more column, which it takes over.
func withColumn(schema *arrow.Schema, record arrow.RecordBatch, column arrow.Array) arrow.RecordBatch {
	defer column.Release()
	return array.NewRecordBatch(schema, append(slices.Clip(record.Columns()), column), record.NumRows())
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

// routeAt routes a record that starts at row first of its table, and counts the rows in an error from there.
func routeAt(ctx context.Context, p *cleave.Partitioner, record arrow.RecordBatch, first uint64) (*batch.IDs, error) {
	ids, err := p.Route(ctx, record, cleave.StartingAt(first))
	if e, ok := errors.AsType[*batch.ColumnError](err); ok && e.Row != batch.NoRow {
		err = &batch.ColumnError{Column: e.Column, Row: e.Row + int(first), Err: e.Err}
	}
	return ids, err
}

func partitionsOf(
	ctx context.Context, in *Input, p *cleave.Partitioner, record arrow.RecordBatch, first uint64,
) (arrow.Array, error) {
	ids, err := routeAt(ctx, p, record, first)
	if err != nil {
		return nil, err
	}
	defer ids.Release()
	builder := array.NewInt64Builder(in.options.Allocator)
	defer builder.Release()
	builder.Reserve(ids.Rows)
	for _, id := range ids.Values() {
		if label := p.Plan().Label(int(id), ids.Slots); label == scheme.NullLabel {
			builder.AppendNull()
		} else {
			builder.UnsafeAppend(int64(label))
		}
	}
	return builder.NewArray(), nil
}

// replaceFile writes beside path, and renames. What is no regular file, such as a device, it writes to directly.
func replaceFile(path string, spared *Input, write func(io.Writer) error) (err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		out, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(out), out.Close())
	}
	if path, err = resolve(path); err != nil {
		return err
	}
	if err := cmp.Or(checkUngoverned(path, path), spared.checkSpared(path)); err != nil {
		return err
	}
	removeAbandoned(path)
	out, err := os.OpenFile(besidePath(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return &FileError{path, errors.Unwrap(err)}
	}
	defer os.Remove(out.Name())
	defer out.Close()
	tryLock(out)
	if err := inheritMode(out.Name(), path); err != nil {
		return err
	}
	if err := write(out); err != nil {
		if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == out.Name() {
			return fmt.Errorf("writing %s: %w", path, e.Err)
		}
		return err
	}
	if err := errors.Join(out.Sync(), out.Close()); err != nil {
		return err
	}
	if err := os.Rename(out.Name(), path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}
