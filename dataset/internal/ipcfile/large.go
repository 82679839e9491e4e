package ipcfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// A largeBatch is a record batch whose buffers stay on disk, from where it is read some rows at a time.
type largeBatch struct {
	progress
	columns []*stored
}

// progress is how far a batch has been given out as records that fit a budget.
type progress struct {
	budget     stash.Budget
	rows, done int64
	step       int64 // the rows that the next record is expected to have
}

// A stored array is one of a large batch.
type stored struct {
	node
	buffers  []*io.SectionReader // in Arrow's order, and always with a place for the validity bitmap
	children []*stored
}

// cut sets r.large to a record batch, and leaves its header with no rows and no buffers.
func (r *Reader) cut(h header, body *io.SectionReader) error {
	t := h.child(messageHeader)
	nodes, spans := structs[node](t, batchNodes), structs[span](t, batchBuffers)
	parts := parts{
		nodes: nodes, dataCounts: structs[int64](t, batchDataCounts), old: h.number(messageVersion, 2) < version5,
	}
	for _, s := range spans {
		if s.At < 0 || s.Size < 0 || s.Size > body.Size()-s.At {
			return errors.New("a buffer lies outside its record batch")
		}
		parts.buffers = append(parts.buffers, io.NewSectionReader(body, s.At, s.Size))
	}
	if h.compressed() {
		if err := inflate(parts.buffers, t.child(batchCompression).number(compressionCodec, 1), r.stash); err != nil {
			return err
		}
	}
	size := int64(1)
	for _, b := range parts.buffers {
		size += b.Size()
	}
	large := &largeBatch{progress: progress{budget: r.budget, rows: h.rows()}}
	large.expect(large.rows, size)
	for _, field := range r.Schema().Fields() {
		large.columns = append(large.columns, parts.take(field.Type))
	}
	r.large = large
	clear(t.field(batchRows, 8))
	clear(nodes)
	clear(spans)
	return nil
}

// inflate replaces compressed buffers with their contents, in the stash.
func inflate(buffers []*io.SectionReader, codec int64, to *stash.Stash) error {
	buffered, scratch := bufio.NewReaderSize(nil, 64<<10), make([]byte, copyBytes)
	var decoder io.Reader
	var reset func()
	switch codec {
	case lz4Codec:
		d := lz4.NewReader(nil)
		decoder, reset = d, func() { d.Reset(buffered) }
	case zstdCodec:
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // only a bad option could fail it, or Reset
		defer d.Close()
		decoder, reset = d, func() { _ = d.Reset(buffered) }
	default:
		return fmt.Errorf("the codec %d is unknown", codec)
	}
	for i, b := range buffers {
		if b.Size() == 0 {
			continue
		}
		var size int64
		buffered.Reset(b)
		if err := binary.Read(buffered, binary.LittleEndian, &size); err != nil {
			return unexpected(err)
		}
		var from io.Reader = buffered
		if size == -1 { // it was left as it is
			size = b.Size() - 8
		} else if reset(); size < 0 {
			return errBodySize
		} else {
			from = decoder
		}
		extent, err := to.Copy(from, size, scratch)
		if err != nil {
			return err
		}
		if _, err := io.ReadFull(from, scratch[:1]); size > 0 && !errors.Is(err, io.EOF) {
			return errors.New("a compressed buffer does not end where it should")
		}
		buffers[i] = to.Open(extent)
	}
	return nil
}

// parts are the nodes and buffers of a record batch that no array has taken yet, in depth-first order.
type parts struct {
	nodes      []node
	buffers    []*io.SectionReader
	dataCounts []int64
	old        bool // unions and runs have a validity bitmap
}

func (p *parts) take(t arrow.DataType) *stored {
	s := &stored{node: p.nodes[0]}
	p.nodes = p.nodes[1:]
	own, _ := layout.Of(t) // cutting refuses an unknown one
	column := batch.Column{Layout: own}
	n := 1 + len(layout.InArrowOrder(column.Shape, &column.Offsets, &column.Values))
	switch own.Shape {
	case layout.Empty:
		s.buffers, n = append(s.buffers, nil), 0
	case layout.Runs, layout.SparseUnion, layout.DenseUnion:
		if !p.old {
			s.buffers, n = append(s.buffers, nil), n-1
		}
	case layout.Viewed:
		n, p.dataCounts = n+int(p.dataCounts[0]), p.dataCounts[1:]
	}
	s.buffers, p.buffers = append(s.buffers, slices.Clip(p.buffers)[:n]...), p.buffers[n:]
	if nested, ok := arrowtype.Storage(t).(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			s.children = append(s.children, p.take(field.Type))
		}
	}
	return s
}

// expect sets the step from the size of some rows.
func (p *progress) expect(rows, size int64) {
	const mostRows = 1 << 20
	p.step = int64(min(1+float64(rows)*float64(p.budget.Record)/float64(size+1), mostRows))
}

// advance returns the record that cut makes of the next rows. It tries fewer while they take too much memory.
func (p *progress) advance(cut func(c *cutter, from, to int64) (arrow.RecordBatch, error)) (arrow.RecordBatch, error) {
	for rows := min(p.step, p.rows-p.done); ; rows = (rows + 3) / 4 {
		c := cutter{budget: p.budget, alone: rows == 1}
		record, err := cut(&c, p.done, p.done+rows)
		if !errors.Is(err, errTooManyRows) {
			p.done += rows
			p.expect(rows, c.size)
			return record, err
		}
	}
}

// next returns the next rows. Their dictionaries and metadata come from like, which is the batch without its rows.
func (b *largeBatch) next(like arrow.RecordBatch) (arrow.RecordBatch, error) {
	return b.advance(func(c *cutter, from, to int64) (arrow.RecordBatch, error) {
		defer c.release()
		arrays := make([]arrow.Array, len(b.columns))
		for i, column := range b.columns {
			data := c.cut(like.Column(i).Data(), column, from, to)
			if c.err != nil {
				return nil, c.err
			}
			arrays[i] = array.MakeFromData(data)
			c.made = append(c.made, arrays[i])
		}
		return recordLike(like, arrays, to-from), nil
	})
}

func recordLike(like arrow.RecordBatch, arrays []arrow.Array, rows int64) arrow.RecordBatch {
	metadata := like.(arrow.RecordBatchWithMetadata).Metadata()
	return array.NewRecordBatchWithMetadata(like.Schema(), arrays, rows, metadata)
}
