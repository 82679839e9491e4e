package dataset

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
	"github.com/cleave-go/cleave/dataset/internal/parquet"
	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// encoderBytes is how much memory a split needs for each thread that encodes Parquet, which keeps a part of that.
const encoderBytes = 64 << 20

// An encoding writes the files of one schema, format and compression.
type encoding struct {
	format      Format
	compression string
	newWriter   func(io.Writer) tableWriter
	// takesSlices is set where a writer stores only what its rows use of their buffers and dictionaries.
	takesSlices bool
	// learns is set where a writer is a [learner].
	learns bool
}

// A tableWriter writes one file. Each call of Write makes one row group.
type tableWriter interface {
	Write(...arrow.RecordBatch) error
	Close() error
}

// A learner must see every record before it writes the first.
type learner interface {
	Learn(arrow.RecordBatch) error
	DictionaryBytes() int
}

func newEncoding(ctx context.Context, in *Input, c contents, format Format, compression string) (*encoding, error) {
	e, schema := &encoding{format: format}, c.schema
	switch format {
	case Parquet:
		e.compression, e.takesSlices = cmp.Or(compression, "snappy"), !ipcfile.HasDictionaries(schema)
		vectors, err := in.nullVectors(ctx, c)
		if err != nil {
			return nil, err
		}
		threads := min(in.options.Threads, max(stash.BudgetOf(in.options.Allocator).Total/encoderBytes, 2))
		options := parquet.WriteOptions{
			Codec: e.compression, Threads: threads, NullVectors: vectors, DecimalBytes: c.decimalBytes,
		}
		own, err := parquet.NewTemplate(schema, options)
		e.newWriter = func(out io.Writer) tableWriter { return own.NewWriter(out) }
		return e, err
	case Arrow:
		e.compression, e.learns = cmp.Or(compression, "none"), ipcfile.HasDictionaries(schema)
		own, err := newIPCLayout(schema, e.compression)
		e.newWriter = func(out io.Writer) tableWriter { return own.NewFile(out) }
		return e, err
	default:
		return nil, fmt.Errorf("unknown format %q; it must be %q or %q", format, Parquet, Arrow)
	}
}

func newIPCLayout(schema *arrow.Schema, compression string) (*ipcfile.Template, error) {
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
func (in *Input) nullVectors(ctx context.Context, c contents) (map[int]bool, error) {
	mayAddNulls := func(f *file) bool {
		return f.container != parquetFile || in.notes[f].signature != in.notes[in.files[0]].signature
	}
	if !slices.ContainsFunc(in.files, mayAddNulls) || !slices.ContainsFunc(c.schema.Fields(), parquet.HasVectors) {
		return nil, nil
	}
	found := map[int]bool{}
	return found, in.preview(ctx, func(record arrow.RecordBatch) error {
		for i, column := range c.columns {
			found[i] = found[i] || parquet.HasNullVectors(record.Column(column).Data())
		}
		return nil
	})
}
