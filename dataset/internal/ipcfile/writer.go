package ipcfile

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

var codecs = map[string][]ipc.Option{"none": nil, "lz4": {ipc.WithLZ4()}, "zstd": {ipc.WithZstd()}}

// A Template is what all the files of one schema and codec share.
type Template struct {
	schema  *arrow.Schema
	options []ipc.Option
}

// NewTemplate refuses a codec that the format lacks.
func NewTemplate(schema *arrow.Schema, codec string) (*Template, error) {
	options, ok := codecs[codec]
	if !ok {
		return nil, fmt.Errorf("the compression of Arrow IPC is lz4, zstd or none, not %q", codec)
	}
	return &Template{schema, append([]ipc.Option{ipc.WithSchema(schema)}, options...)}, nil
}

// HasDictionaries reports whether a schema has any, so that a writer must learn every record before the first is written.
func HasDictionaries(schema *arrow.Schema) bool { return len(newUnifiers(schema.Fields())) > 0 }

// A Writer writes one file or stream, with one dictionary for each field. After a failure or a panic it writes no
// more, so that what it has written never ends as a valid file or stream.
type Writer struct {
	schema   *arrow.Schema
	unifiers map[int]*unifier
	out      recordWriter
	err      error // the first failure
}

type recordWriter interface {
	Write(arrow.RecordBatch) error
	Close() error
}

// NewFile starts a file.
func (t *Template) NewFile(out io.Writer) *Writer {
	w, err := ipc.NewFileWriter(out, t.options...) // which writes nothing yet
	return &Writer{t.schema, newUnifiers(t.schema.Fields()), w, err}
}

// NewStream starts a stream.
func (t *Template) NewStream(out io.Writer) *Writer {
	return &Writer{t.schema, newUnifiers(t.schema.Fields()), ipc.NewWriter(out, t.options...), nil}
}

var errInterrupted = errors.New("an earlier write was interrupted by a panic")

// do runs a step unless one has failed.
func (w *Writer) do(step func() error) error {
	if w.err == nil {
		w.err = errInterrupted
		w.err = step()
	}
	return w.err
}

// Learn takes note of the dictionaries of a record that will be written. It keeps nothing of the record's memory.
func (w *Writer) Learn(record arrow.RecordBatch) error {
	return w.do(func() (err error) {
		for i := 0; i < w.schema.NumFields() && err == nil; i++ {
			if u := w.unifiers[i]; u != nil {
				err = w.catch(i, func() { u.learn(record.Column(i).Data()) })
			}
		}
		return err
	})
}

// Write adds records of the template's schema.
func (w *Writer) Write(records ...arrow.RecordBatch) error {
	return w.do(func() (err error) {
		for i := 0; i < len(records) && err == nil; i++ {
			err = w.write(records[i])
		}
		return err
	})
}

func (w *Writer) write(record arrow.RecordBatch) error {
	columns := slices.Clone(record.Columns())
	for i, u := range w.unifiers {
		if err := w.catch(i, func() { columns[i] = arrayOf(u.apply(columns[i].Data())) }); err != nil {
			return err
		}
		defer columns[i].Release()
	}
	record = array.NewRecordBatchWithMetadata(w.schema, columns, record.NumRows(), arrowtype.MetadataOf(record))
	defer record.Release()
	return w.out.Write(record)
}

// arrayOf takes over the reference to some data.
func arrayOf(data arrow.ArrayData) arrow.Array {
	defer data.Release()
	return array.MakeFromData(data)
}

// Close ends the file or the stream.
func (w *Writer) Close() error { return w.do(w.out.Close) }

// catch makes an error of the panic of a column's unifier on what it reads: arrow-go's on offsets and indices that
// point outside their buffers, or its own. A unifier calls nothing of the caller's. Other runtime errors are bugs.
func (w *Writer) catch(column int, unify func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
			return
		case runtime.Error:
			if !strings.Contains(cause.Error(), "out of range") {
				panic(cause)
			}
			err = fmt.Errorf("%w: %w", ErrCorrupt, cause)
		case error:
			err = cause
		default:
			err = fmt.Errorf("%w: %v", ErrCorrupt, cause)
		}
		err = fmt.Errorf("column %q: %w", w.schema.Field(column).Name, err)
	}()
	unify()
	return nil
}
