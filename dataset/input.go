// Package dataset reads tables from Parquet and Arrow IPC files, and writes their partitions back as files.
//
// [Open] makes one [Input] of files, folders and pipes. [Route] adds each row's partition to it, [Split] writes the
// files of each partition with a [Manifest], and [Verify] checks such a folder. What they write appears whole or not
// at all.
package dataset

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/dataset/internal/governed"
	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/output"
	"github.com/cleave-go/cleave/internal/cmdinput"
)

// Errors of this package, for [errors.Is]. Their messages name the file.
var (
	// ErrFormat marks a file that is neither Parquet nor Arrow IPC.
	ErrFormat = input.ErrFormat
	// ErrSchema marks a file that cannot be in one table with the files before it.
	ErrSchema = input.ErrSchema
	// ErrGoverned marks a file that a log governs, such as one of a Delta table, or that its writer has not committed.
	ErrGoverned = governed.Err
	// ErrChanged marks a file that was replaced, altered or removed after [Open] had found it.
	ErrChanged = input.ErrChanged
	// ErrOutput marks an output path that cannot be used, or holds something which must not be replaced.
	ErrOutput = output.ErrOutput
	// ErrManifest marks a manifest that is damaged, or of a version that this release cannot read.
	ErrManifest = manifest.Err
)

// Options configure an [Input]. The zero value is the default.
type Options struct {
	// Allocator provides the records. The default is garbage-collected memory.
	Allocator memory.Allocator
	// Threads is the most that decode at once. The default is GOMAXPROCS.
	Threads int
	// BatchBytes is about the size of the records that are read from Parquet, 16 MiB by default. Those of Arrow IPC come
	// as they are, unless they pass the limit of [Memory.Options], or their added and converted columns would take more.
	BatchBytes int
	// IgnoreFolders leaves out the columns that folders named key=value, or a pandas index, would add.
	IgnoreFolders bool
	// TempDir takes the copies of pipes. The default is [os.TempDir].
	TempDir string
}

// An Input is one table, held in any number of files. It has at most one of them open, apart from pipes. It is not
// safe for concurrent use.
type Input struct {
	files *input.Input
	handle
}

// Open finds the files at paths, in that order. A path is a file, a pipe, "-" for standard input, or a folder, which is
// read in the order of its names, without those that start with "_" or ".". Pipes are read for as long as ctx lasts.
//
// Columns are matched by name, are null where a file lacks them, and have a type that holds those of all the files.
// Files that cannot be one table are an [ErrSchema], as is, when it is read, a value that its new type would change.
func Open(ctx context.Context, paths []string, options Options) (*Input, error) {
	files, err := input.Open(ctx, paths, input.Options(options))
	if err != nil {
		return nil, err
	}
	return &Input{files, cmdinput.HandleOf(&forCommands{Input: files})}, nil
}

// Schema returns the columns of every record.
func (in *Input) Schema() *arrow.Schema { return in.files.Schema }

var errStopped = errors.New("the loop has ended")

// Records yields the rows in order, and ends after an error. No record is empty. Each is released when its turn ends:
// retain it to keep it. A pipe can be read only once.
func (in *Input) Records(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		err := in.files.Each(ctx, func(record arrow.RecordBatch) error {
			if !yield(record, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// Close lets go of pipes and their copies. Records stay valid.
func (in *Input) Close() { in.files.Close() }
