package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/unify"
)

// inspect finds the schema of the table.
func (in *Input) inspect(ctx context.Context) error {
	if err := in.identify(ctx); err != nil {
		return err
	}
	// The type of an INT96 column or of a map depends on its values in all the files. It is nearly always the default, so
	// the schemas are gathered a second time only if the survey of those values has found otherwise.
	err := in.gather(ctx, true)
	if err == nil && hasNonZero(in.survey) {
		err = in.gather(ctx, false)
	}
	if err != nil {
		return err
	}
	if in.fields, err = in.table.Fields(); err != nil {
		return schemaError(err)
	}
	if err := in.addFolders(); err != nil {
		return err
	}
	metadata, err := in.table.Metadata(in.fields, func(i int) (unify.Early, error) { return in.Only(i).findEarly(ctx) })
	in.Schema = arrow.NewSchema(in.fields, &metadata)
	return schemaError(err)
}

// identify finds the container of each file. The first pipe starts them all.
func (in *Input) identify(ctx context.Context) error {
	pipes, err := pipesOf(in.files)
	if err != nil {
		return err
	}
	return in.eachFile(ctx, func(f *file) error {
		if !f.isPipe() {
			return f.identifyRegular()
		}
		if f == pipes[0] {
			for _, pipe := range pipes {
				pipe.startPipe(ctx, in.Options.TempDir, len(pipes) == 1)
			}
		}
		f.starting.Wait()
		return f.startErr
	})
}

// schemaError makes a conflict an [ErrSchema] that names its file.
func schemaError(err error) error {
	if c, ok := errors.AsType[*unify.Conflict](err); ok {
		return local.At(c.Path, fmt.Errorf("%w: %w", ErrSchema, c))
	}
	return err
}

// gather takes in the schema of every file, and with survey set the values that its types depend on.
func (in *Input) gather(ctx context.Context, survey bool) error {
	in.table = new(unify.Table)
	return in.eachFile(ctx, func(f *file) error {
		if !f.isParquet() {
			schema, err := in.ipcSchema(f)
			if err != nil {
				return err
			}
			return in.add(f, schema, func() (int64, error) { return in.countRows(ctx, f) })
		}
		return f.withParquet(func(p *parquet.File) error {
			schema, err := p.Schema(in.survey)
			if err == nil && survey && slices.ContainsFunc(schema.Fields(), parquet.NeedsSurvey) {
				err = in.survey.Add(ctx, p)
			}
			if err != nil {
				return err
			}
			return in.add(f, schema, func() (int64, error) { return p.Rows(), nil })
		})
	})
}

func hasNonZero[V comparable](m map[string]V) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m)), func(v V) bool { return v != *new(V) })
}

func (in *Input) add(f *file, schema *arrow.Schema, rows func() (int64, error)) (err error) {
	if in.Options.IgnoreFolders { // which leaves out a pandas index too
		f.folders, rows = nil, nil
	}
	if schema, err = f.split.restore(schema); err != nil {
		return local.At(f.path, err)
	}
	f.repeated = nil
	fields := schema.Fields()
	f.signature, f.index, err = in.table.Add(f.path, schema, rows)
	if f.index != nil && !f.index.Positions {
		fields = append(fields, f.index.Field)
	}
	for _, v := range f.folders {
		key := cast.Fold(v.Key)
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return cast.Fold(f.Name) == key }) {
			f.repeated = append(f.repeated, key)
		}
	}
	return err
}

// ipcSchema puts back what it has read of a pipe.
func (in *Input) ipcSchema(f *file) (schema *arrow.Schema, err error) {
	if pipe := f.pipe; pipe != nil {
		seen := new(bytes.Buffer)
		f.pipe = io.TeeReader(pipe, seen)
		defer func() { f.pipe = io.MultiReader(seen, pipe) }()
	}
	err = in.withIPC(f, func(r *ipcfile.Reader) error {
		schema = r.Schema()
		return nil
	})
	return schema, err
}

// countRows reads all of an Arrow IPC file, whose footer has no count.
func (in *Input) countRows(ctx context.Context, f *file) (total int64, err error) {
	if err := f.keep(in.Options.TempDir); err != nil {
		return 0, err
	}
	none := func([]arrow.Field) ([]int, error) { return nil, nil }
	err = in.read(ctx, f, none, func(_ []arrow.Array, rows int, _ float64) error { total += int64(rows); return nil })
	return total, err
}

// findEarly is a [unify.EarlyFinder] for an input of one file.
func (in *Input) findEarly(ctx context.Context) (unify.Early, error) {
	found := unify.Early{}
	return found, in.eachFile(ctx, func(f *file) error {
		if err := f.keep(in.Options.TempDir); err != nil {
			return err
		}
		var dated []arrow.Field
		choose := func(fields []arrow.Field) (columns []int, _ error) {
			for i, field := range fields {
				if unify.IsDated(field) {
					columns, dated = append(columns, i), append(dated, field)
				}
			}
			return columns, nil
		}
		return in.read(ctx, f, choose, func(arrays []arrow.Array, _ int, _ float64) error {
			for i, a := range arrays {
				if err := found.Add(dated[i], a); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
