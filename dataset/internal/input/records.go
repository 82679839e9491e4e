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
	in.at.start(in.files)
	orders := unify.NewOrders(in.Schema)
	var visitErr error
	err := in.eachFile(ctx, func(f *file) error {
		defer in.at.finish(f)
		c := &conformer{in: in, file: f, caster: cast.Caster{Allocator: in.Options.Allocator}}
		defer c.caster.Release()
		return in.read(ctx, f, c.choose, func(arrays []arrow.Array, rows int, fraction float64) error {
			in.at.advance(f, fraction)
			return c.conform(arrays, rows, func(record arrow.RecordBatch) error {
				if len(in.files) > 1 {
					if err := orders.Check(f.path, record); err != nil {
						return markConflict(err)
					}
				}
				visitErr = visit(record)
				return cmp.Or(visitErr, ctx.Err())
			})
		})
	})
	return cmp.Or(visitErr, err)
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
func (in *Input) withIPC(f *file, pipe io.Reader, use func(*ipcfile.Reader) error) error {
	lend := func(r *ipcfile.Reader, err error) error {
		if err != nil {
			return err
		}
		defer r.Close()
		return use(r)
	}
	if pipe != nil {
		return lend(ipcfile.OpenStream(pipe, 0, in.Options.Allocator))
	}
	return f.with(func(content *io.SectionReader) error {
		if f.container == ipcFile {
			return lend(ipcfile.OpenFile(content, in.Options.Allocator))
		}
		return lend(ipcfile.OpenStream(content, content.Size(), in.Options.Allocator))
	})
}

// A position is how far a pass over the input has come, in bytes.
type position struct {
	finished    int64
	done, total atomic.Int64 // total is 0 if a pipe leaves it unknown
}

func (p *position) start(files []*file) {
	var total int64
	for _, f := range files {
		if f.pipe != nil {
			total = 0
			break
		}
		total += f.size
	}
	p.finished = 0
	p.done.Store(0)
	p.total.Store(total)
}

func (p *position) advance(f *file, fraction float64) {
	p.done.Store(p.finished + int64(fraction*float64(f.size)))
}

func (p *position) finish(f *file) { p.finished += f.size }

// Progress returns the fraction of the input that the current pass has read, which for a pipe is not known. It may be
// called from any goroutine.
func (in *Input) Progress() (fraction float64, known bool) {
	total := in.at.total.Load()
	if total == 0 {
		return 0, false
	}
	return float64(in.at.done.Load()) / float64(total), true
}
