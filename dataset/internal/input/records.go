package input

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/unify"
)

// Each lends visit the records in order, none of them empty, and returns any error of visit as it is. A pipe can be read
// only once, unless by [Input.Preview].
func (in *Input) Each(ctx context.Context, visit func(arrow.RecordBatch) error) error {
	in.at.done.Store(0)
	in.at.total.Store(in.size())
	var finished int64 // bytes, of whole files
	orders := unify.NewOrders(in.Schema)
	var visitErr error
	err := in.eachFile(ctx, func(f *file) error {
		defer func() { finished += f.size }()
		c := &conformer{in: in, file: f, caster: cast.Caster{Allocator: in.Options.Allocator}, step: 1 + in.Options.BatchBytes/8}
		defer c.caster.Release()
		return in.read(ctx, f, c.choose, func(arrays []arrow.Array, rows int, fraction float64) error {
			in.at.done.Store(finished + int64(fraction*float64(f.size)))
			return c.conform(arrays, rows, func(record arrow.RecordBatch) error {
				if len(in.files) > 1 {
					if err := orders.Check(f.path, record); err != nil {
						return err
					}
				}
				visitErr = visit(record)
				return cmp.Or(visitErr, ctx.Err())
			})
		})
	})
	return cmp.Or(visitErr, schemaError(err))
}

// Preview is [Input.Each], and leaves the input ready to be read again. It copies any pipes into temporary files.
func (in *Input) Preview(ctx context.Context, visit func(arrow.RecordBatch) error) error {
	if err := in.eachFile(ctx, func(f *file) error { return f.keep(in.Options.TempDir) }); err != nil {
		return err
	}
	return in.Each(ctx, visit)
}

// read passes the chosen columns of each record to visit, with the fraction of the file that has then been read.
func (in *Input) read(
	ctx context.Context, f *file, choose func([]arrow.Field) ([]int, error),
	visit func(arrays []arrow.Array, rows int, fraction float64) error,
) error {
	if !f.isParquet() {
		return in.withIPC(f, func(r *ipcfile.Reader) error {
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
			Choose: choose, Survey: in.survey, Narrow: in.narrow,
			BatchBytes: in.Options.BatchBytes, Threads: in.Options.Threads, Allocator: in.Options.Allocator,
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
		err = ctx.Err()
		if err == nil && record.NumRows() > 0 {
			err = visit(record)
		}
		record.Release()
		if err != nil {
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
func (in *Input) withIPC(f *file, use func(*ipcfile.Reader) error) error {
	lend := func(r *ipcfile.Reader, err error) error {
		if err != nil {
			return err
		}
		defer r.Close()
		return use(r)
	}
	if f.pipe != nil {
		return lend(ipcfile.OpenStream(f.pipe, 0, in.Options.Allocator))
	}
	return f.with(func(content *io.SectionReader) error {
		if f.container == ipcFile {
			return lend(ipcfile.OpenFile(content, in.Options.Allocator))
		}
		return lend(ipcfile.OpenStream(content, content.Size(), in.Options.Allocator))
	})
}

// A position is how far a pass over the input has come, in bytes.
type position struct{ done, total atomic.Int64 }

// size returns the bytes of all the files, or 0 if a pipe leaves that unknown.
func (in *Input) size() (total int64) {
	for _, f := range in.files {
		if f.pipe != nil {
			return 0
		}
		total += f.size
	}
	return total
}

// Progress returns the fraction of the input that the current pass has read, which for a pipe is not known. It may be
// called from any goroutine.
func (in *Input) Progress() (fraction float64, known bool) {
	total := in.at.total.Load()
	if total == 0 {
		return 0, false
	}
	return float64(in.at.done.Load()) / float64(total), true
}
