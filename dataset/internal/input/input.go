// Package input finds the files of a table and reads them as one, in one schema.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/governed"
	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/unify"
)

// Package dataset exports these, and says what they mark.
var (
	ErrFormat  = errors.New("not a Parquet or Arrow IPC file")
	ErrSchema  = errors.New("the schemas disagree")
	ErrChanged = errors.New("it has changed since it was opened")
)

// DefaultBatchBytes is the default of [Options.BatchBytes].
const DefaultBatchBytes = 16 << 20

// Options are those of package dataset, which describes them.
type Options struct {
	Allocator     memory.Allocator
	Threads       int
	BatchBytes    int
	IgnoreFolders bool
	TempDir       string
}

// An Input is one table, held in any number of files. It is not safe for concurrent use.
type Input struct {
	Options Options       // with their defaults filled in
	Schema  *arrow.Schema // of every record

	files  []*file
	survey parquet.Survey
	table  *unify.Table
	fields []arrow.Field // the columns that any file has, then those that only their folders add
	at     *position
	narrow map[string]bool // the columns whose types in the schema are narrower than those
}

// Open finds the files at paths, and their schema. Close the input.
func Open(ctx context.Context, paths []string, options Options) (*Input, error) {
	claim := findSplits
	if options.IgnoreFolders {
		claim = func([]*file) error { return nil }
	}
	return openChecked(ctx, paths, options, governed.NewSurvey().Check, claim)
}

// OpenParts opens the files of a split as one input, so that its columns have the types that they were split with.
func OpenParts(ctx context.Context, dir string, m *manifest.Manifest, parts []manifest.Part) (*Input, error) {
	paths := make([]string, len(parts))
	for i, part := range parts {
		paths[i] = filepath.Join(dir, part.Name)
		if !part.IsInside() {
			return nil, fmt.Errorf("%w: %q is not the name of a file", manifest.Err, part.Name)
		}
	}
	listed := func(string) error { return nil } // the manifest says that they count, whatever log lies above them
	split, err := newRestoration(dir, m)
	if err != nil {
		return nil, err
	}
	return openChecked(ctx, paths, Options{Threads: 1, IgnoreFolders: true}, listed, func(files []*file) error {
		for _, f := range files {
			split.claim(f, f.folders[max(len(f.folders)-len(m.Folders), 0):])
		}
		return nil
	})
}

// openChecked is [Open] for files that pass a check, as in [findFiles]. Claim finds those that lie in a split's folders.
func openChecked(
	ctx context.Context, paths []string, options Options, check func(path string) error, claim func([]*file) error,
) (*Input, error) {
	if options.Threads < 0 || options.BatchBytes < 0 {
		return nil, errors.New("the threads and the bytes in a batch cannot be negative")
	}
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	options.BatchBytes = cmp.Or(options.BatchBytes, DefaultBatchBytes)
	if options.Allocator == nil {
		options.Allocator = memory.NewGoAllocator()
	}
	files, err := findFiles(paths, check)
	if err == nil {
		err = claim(files)
	}
	if err != nil {
		return nil, err
	}
	in := &Input{Options: options, files: files, survey: parquet.Survey{}, at: new(position)}
	if err := in.inspect(ctx); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// eachFile names the file in any error but that of ctx. If a file fails as ctx ends, the error is both.
func (in *Input) eachFile(ctx context.Context, visit func(*file) error) error {
	for _, f := range in.files {
		err := visit(f)
		cause := context.Cause(ctx)
		switch {
		case cause == nil && err == nil:
		case cause == nil:
			return &local.Error{Path: f.path, Err: err}
		case err == nil || errors.Is(err, cause) || errors.Is(err, ctx.Err()):
			return cause
		default:
			return fmt.Errorf("%w (%w)", &local.Error{Path: f.path, Err: err}, cause)
		}
	}
	return nil
}

// Only returns an input of one of the files, which can be read beside the others.
func (in *Input) Only(i int) *Input {
	one := *in
	one.files = in.files[i : i+1]
	return &one
}

// Select returns an input of the columns that have any of the names, in the order of the table. Parquet's other columns
// are not decoded.
func (in *Input) Select(names ...string) *Input {
	unwanted := func(f arrow.Field) bool { return !slices.Contains(names, f.Name) }
	some := *in
	some.Schema = arrow.NewSchema(slices.DeleteFunc(slices.Clone(in.fields), unwanted), nil)
	return &some
}

// Narrowed returns an input whose decimals take less memory where they can, as [parquet.Narrowed] has it, but for those of
// some columns.
func (in *Input) Narrowed(spared []string) *Input {
	if !in.IsUniformParquet() {
		return in
	}
	narrowed, fields := *in, in.Schema.Fields()
	narrowed.narrow = map[string]bool{}
	for i, field := range fields {
		t := parquet.Narrowed(field.Type)
		if t.ID() != field.Type.ID() && len(in.Schema.FieldIndices(field.Name)) == 1 && !slices.Contains(spared, field.Name) {
			fields[i].Type, narrowed.narrow[field.Name] = t, true
		}
	}
	narrowed.Schema = arrow.NewSchema(fields, new(in.Schema.Metadata()))
	return &narrowed
}

// Format returns that of the first file.
func (in *Input) Format() manifest.Format {
	if in.files[0].isParquet() {
		return manifest.Parquet
	}
	return manifest.Arrow
}

// HasParquet reports whether any of the files is Parquet.
func (in *Input) HasParquet() bool { return slices.ContainsFunc(in.files, (*file).isParquet) }

// IsUniformParquet reports whether all the files are Parquet, and have the same columns.
func (in *Input) IsUniformParquet() bool {
	return !slices.ContainsFunc(in.files, func(f *file) bool { return !f.isParquet() || f.signature != in.files[0].signature })
}

// DecimalBytes returns the most bytes in which any Parquet file stores the values of a column of decimals.
func (in *Input) DecimalBytes(ctx context.Context, column string) (most int, err error) {
	err = in.eachFile(ctx, func(f *file) error {
		if !f.isParquet() {
			return nil
		}
		return f.withParquet(func(p *parquet.File) error {
			stored, err := p.DecimalBytes(column)
			most = max(most, stored)
			return err
		})
	})
	return most, err
}

// FindAny returns the first of the paths that is one of the files, by whatever name, or "".
func (in *Input) FindAny(paths ...string) string {
	bySize := map[int64][]*file{}
	for _, f := range in.files {
		if !f.isPipe() {
			bySize[f.info.Size()] = append(bySize[f.info.Size()], f)
		}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && slices.ContainsFunc(bySize[info.Size()], func(f *file) bool { return os.SameFile(info, f.info) }) {
			return path
		}
	}
	return ""
}

// Close lets go of pipes and their copies. Records stay valid.
func (in *Input) Close() {
	for _, f := range in.files {
		f.close()
	}
}
