package dataset

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/unify"
)

// Records yields the rows in order, and ends after an error. No record is empty. Each is released when its turn ends:
// retain it to keep it. A pipe can be read only once, unless [Input.Keep] was called.
func (in *Input) Records(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return in.records(ctx, in.schema, in.allColumns())
}

// Select is [Input.Records] for the columns that have any of the names, in the order of the input. Parquet's other
// columns are not decoded.
func (in *Input) Select(ctx context.Context, names ...string) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error]) {
	columns := in.columns(func(f arrow.Field) bool { return slices.Contains(names, f.Name) })
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = in.schema.Field(column)
	}
	schema := arrow.NewSchema(fields, nil)
	return schema, in.records(ctx, schema, columns)
}

// preview shows every record to visit, and leaves the input ready to be read again.
func (in *Input) preview(ctx context.Context, visit func(arrow.RecordBatch) error) error {
	if err := in.Keep(ctx); err != nil {
		return err
	}
	return in.each(ctx, visit)
}

func (in *Input) each(ctx context.Context, visit func(arrow.RecordBatch) error) error {
	for record, err := range in.Records(ctx) {
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) allColumns() []int { return in.columns(func(arrow.Field) bool { return true }) }

func (in *Input) columns(wanted func(arrow.Field) bool) (columns []int) {
	for i, field := range in.schema.Fields() {
		if wanted(field) {
			columns = append(columns, i)
		}
	}
	return columns
}

var errStopped = errors.New("the loop has ended")

func (in *Input) records(ctx context.Context, schema *arrow.Schema, columns []int) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		in.at.start(in.files)
		stopped, table, orders := false, in.schema.Fields(), unify.NewOrders(schema)
		err := in.eachFile(ctx, func(f *file) error {
			defer in.at.finish(f)
			c := newConformer(in, f, schema)
			defer c.close()
			choose := func(has []arrow.Field) ([]int, error) { return c.choose(has, table, columns) }
			return in.read(ctx, f, choose, func(arrays []arrow.Array, rows int, share float64) error {
				in.at.advance(f, share)
				return c.conform(arrays, rows, func(record arrow.RecordBatch) error {
					if len(in.files) > 1 {
						if err := orders.Check(f.path, record); err != nil {
							return markConflict(err)
						}
					}
					if stopped = !yield(record, nil); stopped {
						return errStopped
					}
					return ctx.Err()
				})
			})
		})
		if err != nil && !stopped {
			yield(nil, err)
		}
	}
}

// read passes the chosen columns of each record to visit, with the share of the file that has then been read.
func (in *Input) read(
	ctx context.Context, f *file, choose func([]arrow.Field) ([]int, error),
	visit func(arrays []arrow.Array, rows int, share float64) error,
) error {
	if f.container != parquetFile {
		return in.withIPC(f, f.pipe, func(r *ipcfile.Reader) error {
			columns, err := choose(r.Schema().Fields())
			if err != nil {
				return err
			}
			return lendAll(ctx, r.Next, func(record arrow.RecordBatch) error {
				arrays := make([]arrow.Array, len(columns))
				for i, column := range columns {
					arrays[i] = record.Column(column)
				}
				return visit(arrays, int(record.NumRows()), r.Progress())
			})
		})
	}
	return f.withParquet(func(p *parquet.File) error {
		r, err := p.NewReader(parquet.ReadOptions{
			Choose: choose, Survey: in.survey,
			BatchBytes: in.options.BatchBytes, Threads: in.options.Threads, Allocator: in.options.Allocator,
		})
		if err != nil {
			return err
		}
		defer r.Close()
		done, total := 0.0, float64(p.Rows())
		return lendAll(ctx, r.Next, func(record arrow.RecordBatch) error {
			done += float64(record.NumRows())
			return visit(record.Columns(), int(record.NumRows()), done/total)
		})
	})
}

// lendAll lends visit the records from next that have rows, until [io.EOF].
func lendAll(ctx context.Context, next func() (arrow.RecordBatch, error), visit func(arrow.RecordBatch) error) error {
	for {
		record, err := next()
		if err == io.EOF { //nolint:errorlint // one that is wrapped is a file that ends too soon
			return nil
		}
		if err != nil {
			return err
		}
		if err = ctx.Err(); err == nil && record.NumRows() > 0 {
			err = visit(record)
		}
		if record.Release(); err != nil {
			return err
		}
	}
}

func (f *file) withParquet(use func(*parquet.File) error) error {
	return f.with(func(content *io.SectionReader) error {
		p, err := parquet.Open(content)
		if err != nil {
			return err
		}
		return use(p)
	})
}

// withIPC reads from the pipe if there is one, and else from the file.
func (in *Input) withIPC(f *file, pipe io.Reader, use func(*ipcfile.Reader) error) error {
	lend := func(r *ipcfile.Reader, err error) error {
		if err != nil {
			return err
		}
		defer r.Close()
		return use(r)
	}
	if pipe != nil {
		return lend(ipcfile.OpenStream(pipe, 0, in.options.Allocator))
	}
	return f.with(func(content *io.SectionReader) error {
		if f.container == ipcFile {
			return lend(ipcfile.OpenFile(content, in.options.Allocator))
		}
		return lend(ipcfile.OpenStream(content, content.Size(), in.options.Allocator))
	})
}

// A position is how far a pass over the input has come, in bytes.
type position struct {
	finished    int64
	done, total atomic.Int64
}

func (p *position) start(files []*file) {
	var total int64
	for _, f := range files {
		if total += f.size; f.pipe != nil {
			total = math.MinInt64
		}
	}
	p.finished = 0
	p.done.Store(0)
	p.total.Store(total)
}

func (p *position) advance(f *file, share float64) {
	p.done.Store(p.finished + int64(share*float64(f.size)))
}

func (p *position) finish(f *file) { p.finished += f.size }

// Progress returns the share of the input that the current pass has read, which for a pipe is not known. It may be
// called from any goroutine.
func (in *Input) Progress() (share float64, known bool) {
	total := in.at.total.Load()
	if total <= 0 {
		return 0, false
	}
	return float64(in.at.done.Load()) / float64(total), true
}
