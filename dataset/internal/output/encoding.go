package output

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// encoderBytes is the memory that a split must have for each thread that encodes Parquet. A thread's buffers take some of it.
const encoderBytes = 64 << 20

// An encoding writes the files of one schema, format and compression.
type encoding struct {
	compression string
	newWriter   func(out io.Writer, footers *stash.Stash) tableWriter
	// takesSlices is set where a writer stores only what its rows use of their buffers and dictionaries.
	takesSlices bool
	// learns is set where a writer is a [learner].
	learns bool
	// emptyBytes is the size of a file with no rows.
	emptyBytes int64
}

// A tableWriter writes one file.
type tableWriter interface {
	// Offer returns the most bytes that the file would have if it ended with the records, or 0 if it can have any number.
	// Unless that is above the limit it accepts them, as one row group.
	Offer(records []arrow.RecordBatch, limit int64) (size int64, _ error)
	Close() error
}

// A learner must be offered all the records of its file before it is given any to write.
type learner interface {
	Write([]arrow.RecordBatch) error
	DictionaryBytes() int
}

func newEncoding(ctx context.Context, in *input.Input, c contents, o Options) (*encoding, error) {
	e, schema := new(encoding), c.schema
	switch o.Format {
	case manifest.Parquet:
		e.compression = cmp.Or(o.Compression, "snappy")
		e.takesSlices = !ipcfile.HasDictionaries(schema)
		vectors, err := nullVectors(ctx, in, c)
		if err != nil {
			return nil, err
		}
		threads := min(in.Options.Threads, max(stash.BudgetOf(in.Options.Allocator).Total/encoderBytes, 2))
		options := parquet.WriteOptions{
			Codec: e.compression, Threads: threads, NullVectors: vectors, DecimalBytes: c.decimalBytes,
		}
		own, err := parquet.NewTemplate(schema, options)
		if err != nil {
			return nil, err
		}
		e.newWriter = func(out io.Writer, footers *stash.Stash) tableWriter { return own.NewWriter(out, footers) }
	case manifest.Arrow:
		e.compression = cmp.Or(o.Compression, "none")
		e.learns = ipcfile.HasDictionaries(schema)
		own, err := newIPCTemplate(schema, e.compression)
		if err != nil {
			return nil, err
		}
		e.newWriter = func(out io.Writer, _ *stash.Stash) tableWriter {
			return &arrowWriter{Writer: own.NewFile(out), template: own, learns: e.learns, measures: o.MaxFileSize > 0, empty: e.emptyBytes}
		}
	default:
		return nil, fmt.Errorf("unknown format %q; it must be %q or %q", o.Format, manifest.Parquet, manifest.Arrow)
	}
	return e, e.newWriter((*byteCounter)(&e.emptyBytes), nil).Close()
}

func newIPCTemplate(schema *arrow.Schema, compression string) (*ipcfile.Template, error) {
	for _, field := range schema.Fields() {
		if parquet.HasRawTimestamps(field) {
			return nil, fmt.Errorf("column %q has INT96 timestamps with nanoseconds and others beyond their range, "+
				"which no Arrow timestamp can hold together; split it into Parquet", field.Name)
		}
	}
	return ipcfile.NewTemplate(schema, compression)
}

// nullVectors reads an input that has fixed-size lists to find [parquet.WriteOptions.NullVectors]. Parquet files that
// are all alike keep their types, which their readers must already accept.
func nullVectors(ctx context.Context, in *input.Input, c contents) (map[int]bool, error) {
	if in.IsUniformParquet() || !slices.ContainsFunc(c.schema.Fields(), parquet.HasVectors) {
		return nil, nil
	}
	found := map[int]bool{}
	return found, in.Preview(ctx, func(record arrow.RecordBatch) error {
		for i, column := range c.columns {
			found[i] = found[i] || parquet.HasNullVectors(record.Column(column).Data())
		}
		return nil
	})
}
