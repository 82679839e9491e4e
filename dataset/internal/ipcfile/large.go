package ipcfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// A largeBatch is a record batch whose buffers stay on disk, from where it is read some rows at a time.
type largeBatch struct {
	budget     stash.Budget
	columns    []*stored
	rows, done int64
	step       int64 // the rows that the next record is expected to have
}

func newLargeBatch(schema *arrow.Schema, rows int64, c *contents, all *dictionaries, budget stash.Budget) *largeBatch {
	const guessedEntryBytes = 256
	b := &largeBatch{budget: budget, rows: rows}
	b.expect(rows, c.size()+guessedEntryBytes*min(rows, layout.MaxRows)*int64(all.onDisk))
	c.dictionaries = all.byField
	for _, field := range schema.Fields() {
		b.columns = append(b.columns, c.take(field.Type))
	}
	return b
}

// expect sets the step from the size of some rows.
func (b *largeBatch) expect(rows, size int64) {
	const mostRows = 1 << 20
	b.step = int64(min(1+float64(rows)*float64(b.budget.Record)/float64(size+1), mostRows))
}

// next returns the next rows, trying fewer while they take too much memory. Their dictionaries and metadata come from
// like, which is the batch as the decoder saw it.
func (b *largeBatch) next(like arrow.RecordBatch) arrow.RecordBatch {
	for rows := min(b.step, b.rows-b.done); ; rows = (rows + 3) / 4 {
		c := cutter{budget: b.budget, alone: rows == 1}
		if record := c.record(like, b.columns, span{b.done, rows}); record != nil {
			b.done += rows
			b.expect(rows, c.size)
			return record
		}
	}
}

// A stored array is one whose buffers stay on disk.
type stored struct {
	node
	buffers    []*io.SectionReader // in Arrow's order, and always with a place for the validity bitmap
	children   []*stored
	dictionary *dictionary
}

// contents are the nodes and buffers of a batch that no array has taken yet, depth first.
type contents struct {
	nodes        []node
	buffers      []*io.SectionReader
	dataCounts   []int64
	dictionaries []*dictionary
	old          bool // unions and runs have a validity bitmap
	bigEndian    bool
}

// contentsIn returns those of a batch. It inflates compressed buffers into the stash.
func contentsIn(h header, body *io.SectionReader, s *stash.Stash, bigEndian bool) *contents {
	t := h.batch()
	c := &contents{
		nodes: slices.Clone(structs[node](t, batchNodes)), dataCounts: structs[int64](t, batchDataCounts),
		old: h.number(messageVersion, 2) < version5, bigEndian: bigEndian,
	}
	for _, b := range structs[span](t, batchBuffers) {
		if b.At < 0 || b.Size < 0 || b.Size > body.Size()-b.At {
			panic("a buffer lies outside its record batch")
		}
		c.buffers = append(c.buffers, io.NewSectionReader(body, b.At, b.Size))
	}
	if h.compressed() {
		inflate(c.buffers, t.child(batchCompression).number(compressionCodec, 1), s)
	}
	return c
}

func (c *contents) size() (size int64) {
	for _, b := range c.buffers {
		size += b.Size()
	}
	return size
}

// take returns the next array, which has the given type.
func (c *contents) take(t arrow.DataType) *stored {
	s := &stored{node: c.nodes[0]}
	c.nodes, t = c.nodes[1:], arrowtype.Storage(t)
	own, _ := layout.Of(t) // cutting refuses an unknown one
	var validity *io.SectionReader
	if own.Shape.Nullable() || c.old && own.Shape != layout.Empty {
		validity = c.takeBuffer(t, 0)
	}
	s.buffers = append(s.buffers, validity)
	offsetWidth, valueWidth := own.RowSizes()
	for _, width := range layout.InArrowOrder(own.Shape, offsetWidth, valueWidth) {
		s.buffers = append(s.buffers, c.takeBuffer(t, width))
	}
	switch own.Shape {
	case layout.Viewed:
		for range c.dataCounts[0] {
			s.buffers = append(s.buffers, c.takeBuffer(t, 0))
		}
		c.dataCounts = c.dataCounts[1:]
	case layout.Indexed:
		s.dictionary, c.dictionaries = c.dictionaries[0], c.dictionaries[1:]
	default:
		for _, field := range arrowtype.Children(t) {
			s.children = append(s.children, c.take(field.Type))
		}
	}
	return s
}

// takeBuffer returns the next buffer, which has numbers or values of a width, or else 0.
func (c *contents) takeBuffer(t arrow.DataType, width int) *io.SectionReader {
	b := c.buffers[0]
	c.buffers = c.buffers[1:]
	if c.bigEndian && width > 1 {
		return io.NewSectionReader(swapped{b, t.ID(), width}, 0, b.Size())
	}
	return b
}

// inflate replaces compressed buffers with their contents, in the stash.
func inflate(buffers []*io.SectionReader, codec int64, to *stash.Stash) {
	buffered := bufio.NewReaderSize(nil, 64<<10)
	var start func() io.Reader // a decoder of what is buffered
	switch codec {
	case lz4Codec:
		d := lz4.NewReader(nil)
		start = func() io.Reader { d.Reset(buffered); return d }
	case zstdCodec:
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // only a bad option could fail it, or Reset
		defer d.Close()
		start = func() io.Reader { _ = d.Reset(buffered); return d }
	default:
		panic(fmt.Sprintf("the codec %d is unknown", codec))
	}
	for i, b := range buffers {
		if b.Size() == 0 {
			continue
		}
		var size int64
		buffered.Reset(b)
		check(binary.Read(buffered, binary.LittleEndian, &size))
		var from io.Reader
		switch {
		case size == -1: // it was left as it is
			from, size = buffered, b.Size()-8
		case size < 0:
			panic(errBodySize)
		default:
			from = start()
		}
		buffers[i] = copyTo(to, from, size)
		if _, err := io.ReadFull(from, make([]byte, 1)); size > 0 && !errors.Is(err, io.EOF) {
			panic("a compressed buffer does not end where it should")
		}
	}
}

// copyTo moves the next bytes of a reader to a stash.
func copyTo(s *stash.Stash, from io.Reader, size int64) *io.SectionReader {
	extent, err := s.Copy(from, size)
	check(err)
	return s.Open(extent)
}

// errBigEndian is for what arrow-go leaves as it is, with no error, or panics on.
var errBigEndian = errors.New("it is big-endian, and has views, run-end encoding or an empty array of decimals, " +
	"which cannot be converted; write it again without those, or as Parquet")

// swapped shows a big-endian buffer of an array in little-endian order, since arrow-go swaps only whole arrays in
// memory. It must be read in whole values.
type swapped struct {
	*io.SectionReader
	id    arrow.Type
	width int // of a value
}

func (s swapped) ReadAt(b []byte, at int64) (int, error) {
	n, err := s.SectionReader.ReadAt(b, at)
	for value := range slices.Chunk(b[:n-n%s.width], s.width) {
		switch s.id {
		case arrow.FIXED_SIZE_BINARY:
		case arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO:
			slices.Reverse(value[:4])
			slices.Reverse(value[4:8])
			slices.Reverse(value[8:])
		default:
			slices.Reverse(value)
		}
	}
	return n, err
}
