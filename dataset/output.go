package dataset

import (
	"cmp"
	"context"
	"io"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/output"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/scheme"
)

// Format is a kind of file. It is also the extension of the files written in it.
type Format string

// The formats. Arrow is read as an IPC file or stream, and written as a file.
const (
	Parquet Format = "parquet"
	Arrow   Format = "arrow"
)

// Memory is the bytes that a split may use.
type Memory int

// The default, 1 GiB, and the least, 64 MiB.
const (
	DefaultMemory Memory = 1 << 30
	MinMemory     Memory = Memory(output.MinMemory)
)

// Options returns those with which to open the input of a split into dir. Its records then keep to their portion of the
// memory, and must all be released. Its temporary files are on the file system of dir.
func (m Memory) Options(dir string) Options { return Options(output.Memory(m).Options(dir)) }

// A Layout says where a split puts the files of a partition.
type Layout string

// The layouts.
const (
	// Flat puts all the files side by side, each named for its partition's label.
	Flat Layout = "flat"
	// Folders puts them in a folder for each term, such as created_day=2024-05-01/country=DE, by which readers prune. A value
	// that some reader could not get back from such a name is a [scheme.ErrValue].
	Folders Layout = "folders"
)

// DefaultMaxFolders is the default of [SplitOptions.MaxFolders].
const DefaultMaxFolders = 100_000

// SplitOptions configure [Split]. The zero value is the default.
type SplitOptions struct {
	// Engine partitions the rows. The default is [cleave.Default].
	Engine *cleave.Engine
	// Format is that of the input's first file by default.
	Format Format
	// Compression is snappy (the default), zstd, gzip, brotli, lz4 or none for Parquet, and none (the default), lz4 or
	// zstd for Arrow.
	Compression string
	// Memory is [DefaultMemory] by default. It holds for an input that was opened with [Memory.Options].
	Memory Memory
	// Overwrite lets the split replace an earlier one.
	Overwrite bool
	// Columns, unless it is empty, has the only ones to keep, in their new order. No others are read, apart from the keys.
	// A key that is left out is listed in [Manifest.OmittedKeys], unless folders give its values.
	Columns []string
	// MaxFileSize, unless it is 0, is the bytes that a file may have. A partition then has as many files as it needs, and a
	// row that is too large for any gets one to itself.
	MaxFileSize int64
	// Layout is [Folders] by default for a scheme that has a [scheme.Value], or is composed of Iceberg's terms, as those of
	// [scheme.ParseTerms] are. For the scheme of an earlier split it is that split's, and for any other [Flat].
	Layout Layout
	// MaxFolders is the most partitions that a split in folders or by value may have. More are a [scheme.ErrLimit].
	MaxFolders int
}

// Split writes a folder with a file, or several, for each partition that has rows, in which they keep their order, and a
// manifest. A table with no rows gets one empty file. The folder appears when it is complete; until then, and after any
// failure, dir is as it was or missing.
func Split(ctx context.Context, in *Input, s scheme.Scheme, dir string, options SplitOptions) (*Manifest, error) {
	m, err := output.Split(ctx, in.files, s, dir, output.Options{
		Engine: options.Engine, Format: manifest.Format(options.Format), Compression: options.Compression,
		Memory: output.Memory(cmp.Or(options.Memory, DefaultMemory)), Overwrite: options.Overwrite,
		Columns: options.Columns, MaxFileSize: options.MaxFileSize, Layout: output.Layout(options.Layout),
		MaxFolders: cmp.Or(options.MaxFolders, DefaultMaxFolders), Report: cmdinput.Of(in).Report(),
	})
	return manifestOf(m), err
}

// Route writes the rows in order to an Arrow IPC file, with their labels in one more column, the int64 "partition". The
// file appears when it is complete, in the place of any other but an input. A nil engine is the default.
func Route(ctx context.Context, in *Input, s scheme.Scheme, path string, engine *cleave.Engine) error {
	return output.Route(ctx, in.files, s, path, engine)
}

// RouteStream is [Route] to an Arrow IPC stream. After an error the stream has no end marker.
func RouteStream(ctx context.Context, in *Input, s scheme.Scheme, out io.Writer, engine *cleave.Engine) error {
	return output.RouteStream(ctx, in.files, s, out, engine)
}

// A Problem is a way in which a split differs from its manifest.
type Problem struct {
	File  string `json:"file"`
	Cause string `json:"cause"`
}

// Verify checks a split against its manifest: that the folder has just the files listed, each with its checksum and
// its rows, and that the engine puts every row in the partition of its file. An error means that it could not tell.
// A nil engine is the default, and threads is as in [Options].
func Verify(ctx context.Context, dir string, engine *cleave.Engine, threads int) (*Manifest, []Problem, error) {
	var problems []Problem
	m, err := output.Verify(ctx, dir, engine, threads, func(file, cause string) {
		problems = append(problems, Problem{file, cause})
	})
	return manifestOf(m), problems, err
}
