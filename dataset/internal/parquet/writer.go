package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// A Writer writes one file. Between row groups it holds only their part of the footer, so there can be very many.
type Writer struct {
	// Stash, if it is set, holds that instead.
	Stash *stash.Stash

	template      *Template
	out           io.Writer
	written, rows int64
	groups        []*io.SectionReader // as the footer has them
	err           error               // the first failure
}

// NewWriter starts a file.
func (t *Template) NewWriter(out io.Writer) *Writer { return &Writer{template: t, out: out} }

// Write adds the records as one row group, or more if their dictionaries need that. They must have the template's
// schema, and be valid Arrow. After a failure or a panic nothing more is written, so the file gets no footer.
func (w *Writer) Write(records ...arrow.RecordBatch) error {
	if w.err == nil {
		w.err = errors.New("an earlier write was interrupted by a panic")
		w.err = w.writeGroup(records)
	}
	return w.err
}

func (w *Writer) writeGroup(records []arrow.RecordBatch) error {
	t := w.template
	group := format.RowGroup{Ordinal: int16(min(len(w.groups), math.MaxInt16))}
	for _, record := range records {
		group.NumRows += record.NumRows()
	}
	if group.NumRows == 0 {
		return nil
	}
	chunks := make([]chunk, len(t.columns))
	err := parallel(len(chunks), cap(t.encoders), func(i int) (err error) {
		e := <-t.encoders
		defer func() { t.encoders <- e }()
		if chunks[i], err = e.encode(&t.columns[i], t.codec, records, int(group.NumRows)); err != nil {
			return columnError(t.columns[i].leaf, err)
		}
		return nil
	})
	if half := len(records) / 2; half > 0 && errors.Is(err, errTooManyEntries) {
		return errors.Join(w.writeGroup(records[:half]), w.writeGroup(records[half:]))
	}
	if err != nil {
		return err
	}
	group.FileOffset = max(w.written, int64(len(magic)))
	group.Columns = make([]format.ColumnChunk, 0, len(chunks))
	for _, c := range chunks {
		at := group.FileOffset + group.TotalCompressedSize
		if c.meta.DataPageOffset > 0 {
			c.meta.DictionaryPageOffset = at
		}
		c.meta.DataPageOffset += at
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: c.meta})
		group.TotalByteSize += c.meta.TotalUncompressedSize
		group.TotalCompressedSize += c.meta.TotalCompressedSize
		if err := w.write(c.pages...); err != nil {
			return err
		}
	}
	w.rows += group.NumRows
	return w.note(marshal(&group))
}

// note keeps a row group's part of the footer.
func (w *Writer) note(group []byte) (err error) {
	var holder io.ReaderAt = bytes.NewReader(group)
	extent := stash.Extent{Size: int64(len(group))}
	if w.Stash != nil {
		holder = w.Stash
		extent, err = w.Stash.Add(group)
	}
	w.groups = append(w.groups, io.NewSectionReader(holder, extent.At, extent.Size))
	return err
}

func (w *Writer) write(parts ...[]byte) error {
	if w.written == 0 {
		parts = append([][]byte{[]byte(magic)}, parts...)
	}
	for _, part := range parts {
		w.written += int64(len(part))
		if _, err := w.out.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// Close writes the footer, with one row group at a time in the place of an empty list of them.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	const emptyListAndEnd, structs, longList = 2, 0x0C, 0xF0 // in Thrift's compact protocol
	start := func(footer *fileMetaData) []byte {
		encoded := marshal(footer)
		return encoded[:len(encoded)-emptyListAndEnd]
	}
	rest := w.template.footer
	head := start(&fileMetaData{Version: rest.Version, Schema: rest.Schema, NumRows: w.rows})
	if n := len(w.groups); n < longList>>4 {
		head = append(head, byte(n<<4|structs))
	} else {
		head = binary.AppendUvarint(append(head, longList|structs), uint64(n))
	}
	rest.Schema = nil
	tail := marshal(&rest)[len(start(&fileMetaData{Version: rest.Version}))+1:]

	err, size := w.write(head), len(head)+len(tail)
	var group []byte
	for i := 0; i < len(w.groups) && err == nil; i++ {
		group = resize(group, int(w.groups[i].Size()))
		if _, err = w.groups[i].ReadAt(group, 0); err == nil {
			err, size = w.write(group), size+len(group)
		}
	}
	if err != nil {
		return err
	}
	if int64(size) > math.MaxInt32 {
		return errors.New("a file's footer would pass 2 GiB; allow more memory, which makes fewer row groups")
	}
	return w.write(tail, binary.LittleEndian.AppendUint32(nil, uint32(size)), []byte(magic))
}
