// Package parquet turns Parquet files into Arrow records and back.
//
// It reads a file as pyarrow does, and keeps what Arrow's types cannot say, such as INT96, in field metadata, so that
// a column goes out as it came in. arrow-go's own bridge loses or refuses several such types, and is slow. parquet-go
// supplies the format's structures, Thrift, bit-packing and the run-length encoder. Its reader holds whole pages and
// footers, which may be larger than the memory.
package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/blame"
)

const (
	magic     = "PAR1"
	createdBy = "cleave version 1.0.0" // of this writer; some readers distrust statistics without a version
)

// Errors of this package, for [errors.Is].
var (
	ErrCorrupt     = errors.New("damaged Parquet file")
	ErrUnsupported = errors.New("unsupported in Parquet")
)

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), ErrUnsupported)
}

// A refusal is the panic with which the code that decodes pages gives up on a file that is sound.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// catchDamage, when deferred, makes [ErrCorrupt] of a panic that is no refusal. The code that decodes pages acts on
// sizes from the file that nobody has checked, so it reports all damage by panicking. If it was a read or a write that
// failed, the file's witness later restores that error.
func catchDamage(err *error) {
	switch cause := recover().(type) {
	case nil:
	case refusal:
		*err = cause.error
	default:
		*err = corrupt("%v", cause)
	}
}

// must is for the reads and writes of that code, and for calls that cannot fail.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

var protocol = new(thrift.CompactProtocol)

// A File is a Parquet file whose footer has been read.
type File struct {
	witness       blame.Witness // of the content, and of its readers' allocators and stashes
	content       *io.SectionReader
	encodedFooter *io.SectionReader
	footer        footer
}

// Open reads the footer.
func Open(content *io.SectionReader) (_ *File, err error) {
	f := new(File)
	defer f.witness.Explain(&err)
	defer blame.Catch(&err)
	f.content = f.witness.Content(content)
	var tail [8]byte
	end := content.Size() - int64(len(tail))
	if _, err := f.content.ReadAt(tail[:], max(end, 0)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) != magic || size > end {
		return nil, corrupt("it has no footer; it was cut short, or is still being written")
	}
	f.encodedFooter = io.NewSectionReader(f.content, end-size, size)
	if err := f.decodeFooter(0, size, &f.footer); err != nil {
		return nil, err
	}
	if f.footer.EncryptionAlgorithm.Value != nil {
		return nil, errors.New("it is encrypted; decrypt it first")
	}
	return f, nil
}

// Schema returns the file's columns, with its INT96 timestamps in the units that the survey allows.
func (f *File) Schema(survey Survey) (*arrow.Schema, error) {
	t, err := f.tree(survey)
	if err != nil {
		return nil, err
	}
	return t.schema, nil
}

// Rows returns the number of rows.
func (f *File) Rows() (rows int64) {
	for _, group := range f.footer.RowGroups {
		rows += group.rows
	}
	return rows
}

// DecimalBytes returns the bytes in which the file stores each decimal of a column. It is 0 if that varies, or if the
// file has no decimals of that name, in either case.
func (f *File) DecimalBytes(column string) (int, error) {
	t, err := f.tree(nil)
	if err != nil {
		return 0, err
	}
	at := slices.IndexFunc(t.roots, func(n *node) bool { return n.field.Name == column })
	if at < 0 {
		at = slices.IndexFunc(t.roots, func(n *node) bool { return strings.EqualFold(n.field.Name, column) })
	}
	if at < 0 || t.roots[at].children != nil || !is[*format.DecimalType](t.roots[at].leaves[0].element.logical()) {
		return 0, nil
	}
	return t.roots[at].leaves[0].element.width(), nil
}

func (f *File) tree(survey Survey) (_ *tree, err error) {
	defer blame.Catch(&err)
	t, err := newTree(&f.footer, func(l *leaf) misfits { return survey[l.name()] })
	if err != nil {
		return nil, err
	}
	for i, group := range f.footer.RowGroups {
		if group.columns != len(t.leaves) || group.rows < 0 {
			return nil, corrupt("row group %d does not match the schema", i)
		}
	}
	return t, nil
}
