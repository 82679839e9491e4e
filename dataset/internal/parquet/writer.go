package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A Writer writes one file. Between row groups it holds only their part of the footer, so there can be very many.
type Writer struct {
	layout  *Layout
	out     io.Writer
	written int64
	groups  [][]byte // encoded, which takes a tenth of the memory
}

// NewWriter starts a file.
func (l *Layout) NewWriter(out io.Writer) *Writer { return &Writer{layout: l, out: out} }

// Write adds the records as one row group, or more if their dictionaries need that. They must have the layout's
// schema, and be valid Arrow.
func (w *Writer) Write(records ...arrow.RecordBatch) error {
	l := w.layout
	group := format.RowGroup{Ordinal: int16(min(len(w.groups), math.MaxInt16))}
	for _, record := range records {
		group.NumRows += record.NumRows()
	}
	if group.NumRows == 0 {
		return nil
	}
	chunks := make([]chunk, len(l.columns))
	err := parallel(len(chunks), cap(l.encoders), func(i int) (err error) {
		e := <-l.encoders
		defer func() { l.encoders <- e }()
		if chunks[i], err = e.encode(&l.columns[i], l.codec, records, int(group.NumRows)); err != nil {
			return columnError(l.columns[i].leaf, err)
		}
		return nil
	})
	if half := len(records) / 2; half > 0 && errors.Is(err, errTooManyEntries) {
		return errors.Join(w.Write(records[:half]...), w.Write(records[half:]...))
	}
	if err != nil {
		return err
	}
	group.FileOffset = max(w.written, int64(len(magic)))
	for _, c := range chunks {
		at := group.FileOffset + group.TotalCompressedSize
		if c.meta.DataPageOffset > 0 {
			c.meta.DictionaryPageOffset = at
		}
		c.meta.DataPageOffset += at
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: c.meta})
		group.TotalByteSize += c.meta.TotalUncompressedSize
		group.TotalCompressedSize += c.meta.TotalCompressedSize
		if err := w.write(c.data); err != nil {
			return err
		}
	}
	w.groups = append(w.groups, marshal(&group))
	return nil
}

func (w *Writer) write(data []byte) error {
	if w.written == 0 {
		data = append([]byte(magic), data...)
	}
	w.written += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// Close writes the footer.
func (w *Writer) Close() error {
	footer := w.layout.footer
	footer.RowGroups = make([]format.RowGroup, len(w.groups))
	for i, encoded := range w.groups {
		if err := thrift.Unmarshal(protocol, encoded, &footer.RowGroups[i]); err != nil {
			return err
		}
		footer.NumRows += footer.RowGroups[i].NumRows
	}
	encoded := marshal(&footer)
	return w.write(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), magic...))
}
