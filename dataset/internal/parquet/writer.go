package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/stash"
)

// A Writer writes one file. Between row groups it holds next to nothing, so there can be very many writers.
type Writer struct {
	stash     *stash.Stash
	template  *Template
	out       output
	rows      int64
	groups    []groupPlace
	described int64 // the bytes that those take in the footer
	err       error // the first failure
}

// An output counts the bytes of a file, and starts them with the magic.
type output struct {
	to      io.Writer
	written int64
}

func (o *output) at() int64 { return max(o.written, int64(len(magic))) }

func (o *output) Write(b []byte) (int, error) {
	if o.written == 0 {
		if _, err := io.WriteString(o.to, magic); err != nil {
			return 0, err
		}
	}
	o.written = o.at() + int64(len(b))
	return o.to.Write(b)
}

// NewWriter starts a file. The descriptions of its row groups wait in the stash until it is closed.
func (t *Template) NewWriter(out io.Writer, s *stash.Stash) *Writer {
	return &Writer{stash: s, template: t, out: output{to: out}}
}

// Write adds the records as one row group, or more if their dictionaries need that. They must have the template's
// schema, and be valid Arrow. After a failure or a panic nothing more is written, so the file gets no footer.
func (w *Writer) Write(records ...arrow.RecordBatch) error {
	_, err := w.Offer(records, math.MaxInt64)
	return err
}

// Offer returns the most bytes that the file would have if it ended with the records. It writes them, as [Writer.Write]
// does, unless that is above the limit.
func (w *Writer) Offer(records []arrow.RecordBatch, limit int64) (size int64, _ error) {
	if w.err == nil {
		w.err = errors.New("an earlier write was interrupted by a panic")
		size, w.err = w.offer(records, limit)
	}
	return size, w.err
}

func (w *Writer) offer(records []arrow.RecordBatch, limit int64) (size int64, _ error) {
	var a addition
	if err := w.encodeGroup(records, &a); err != nil {
		return 0, err
	}
	if size = w.out.at() + a.bytes + w.described + a.described + w.template.endBytes; size > limit {
		return size, nil
	}
	for _, page := range a.pages {
		if _, err := w.out.Write(page); err != nil {
			return 0, err
		}
	}
	for _, description := range a.descriptions {
		extent, err := w.stash.Add(description)
		if err != nil {
			return 0, err
		}
		w.groups = append(w.groups, groupPlace{Extent: extent, stash: w.stash})
	}
	w.rows, w.described = w.rows+a.rows, w.described+a.described
	return size, nil
}

// An addition is row groups that have been encoded for the end of a file.
type addition struct {
	pages, descriptions    [][]byte
	rows, bytes, described int64
}

func (w *Writer) encodeGroup(records []arrow.RecordBatch, to *addition) error {
	t := w.template
	group := format.RowGroup{Ordinal: int16(min(len(w.groups)+len(to.descriptions), math.MaxInt16))}
	for _, record := range records {
		group.NumRows += record.NumRows()
	}
	if group.NumRows == 0 {
		return nil
	}
	chunks := make([]chunk, len(t.columns))
	err := inParallel(len(chunks), cap(t.encoders), func(i int) (err error) {
		e := <-t.encoders
		defer func() { t.encoders <- e }()
		defer t.columns[i].explain(&err)
		chunks[i], err = e.encode(&t.columns[i], records, int(group.NumRows))
		return err
	})
	if half := len(records) / 2; half > 0 && errors.Is(err, errTooManyEntries) {
		return errors.Join(w.encodeGroup(records[:half], to), w.encodeGroup(records[half:], to))
	}
	if err != nil {
		return err
	}
	group.FileOffset = w.out.at() + to.bytes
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
		to.pages = append(to.pages, c.pages...)
	}
	description := marshal(&group)
	to.descriptions = append(to.descriptions, description)
	to.rows, to.bytes, to.described = to.rows+group.NumRows, to.bytes+group.TotalCompressedSize, to.described+int64(len(description))
	return nil
}

// Close writes the footer.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	footer := w.template.footer
	footer.NumRows, footer.RowGroups = w.rows, w.groups
	start, buffered := w.out.at(), bufio.NewWriter(&w.out)
	if err := cmp.Or(thrift.NewEncoder(protocol.NewWriter(buffered)).Encode(&footer), buffered.Flush()); err != nil {
		return err
	}
	size := w.out.at() - start
	if size > math.MaxInt32 {
		return errors.New("a file's footer would pass 2 GiB; allow more memory, which makes fewer row groups")
	}
	_, err := w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), magic...))
	return err
}

// bytesToEnd returns the most that Close writes beside the descriptions of the row groups.
func bytesToEnd(empty *footer) int64 {
	const counts = 2 * binary.MaxVarintLen64 // of the rows and the groups
	return int64(len(marshal(empty)) + counts + 4 + len(magic))
}
