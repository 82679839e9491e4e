package spill

import (
	"bufio"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A piece is encoded as the size of its numbers, the numbers as varints, and then its buffers, each at a multiple of
// word. A packed batch would repeat the schema and pad further, which can outweigh the rows of a wide table.
const word = 8

func padding(size int) int { return -size & (word - 1) }

type encoder struct {
	numbers []byte
	buffers [][]byte
}

func (e *encoder) number(n int) { e.numbers = binary.AppendVarint(e.numbers, int64(n)) }

func (e *encoder) buffer(b batch.Buffer) {
	if b == nil {
		e.number(-1)
		return
	}
	e.number(b.Len())
	e.buffers = append(e.buffers, batch.Bytes(b))
}

func (e *encoder) batch(b *batch.Batch) {
	e.number(b.Rows)
	for i := range b.Columns {
		e.column(&b.Columns[i], false)
	}
}

// column leaves out ordered dictionaries, unless it is to be whole.
func (e *encoder) column(c *batch.Column, whole bool) {
	e.number(c.Offset)
	e.number(c.Nulls)
	for _, buffer := range reshape.Buffers(c) {
		e.buffer(*buffer)
	}
	e.number(len(c.Data))
	for _, data := range c.Data {
		e.buffer(data)
	}
	for i := 0; i < len(c.Children) && (whole || !reshape.IsOrdered(c)); i++ {
		e.number(c.Children[i].Len)
		e.column(&c.Children[i].Column, whole)
	}
}

// flush writes all that has been encoded, and returns its size.
func (e *encoder) flush(to *bufio.Writer) (size int64, err error) {
	var zeros [word]byte
	write := func(b []byte) {
		_, _ = to.Write(b) // the last write repeats any error
		_, err = to.Write(zeros[:padding(len(b))])
		size += int64(len(b) + padding(len(b)))
	}
	write(binary.LittleEndian.AppendUint64(nil, uint64(len(e.numbers))))
	write(e.numbers)
	for _, b := range e.buffers {
		write(b)
	}
	clear(e.buffers)
	e.numbers, e.buffers = e.numbers[:0], e.buffers[:0]
	return size, err
}

// A decoder makes columns whose buffers are slices of its content.
type decoder struct {
	content      *memory.Buffer
	numbers      []byte
	at           int
	dictionaries []batch.Child // the ordered ones that are yet to be used
}

func newDecoder(content *memory.Buffer) *decoder {
	size := int(binary.LittleEndian.Uint64(content.Bytes()))
	return &decoder{content: content, numbers: content.Bytes()[word:][:size], at: word + size + padding(size)}
}

func (d *decoder) number() int {
	n, size := binary.Varint(d.numbers)
	d.numbers = d.numbers[size:]
	return int(n)
}

func (d *decoder) buffer() batch.Buffer {
	at, size := d.at, d.number()
	if size < 0 {
		return nil
	}
	d.at += size + padding(size)
	return memory.SliceBuffer(d.content, at, size)
}

// likenessOf returns a batch with the columns and children of another, and none of its buffers.
func likenessOf(b *batch.Batch) *batch.Batch {
	like := &batch.Batch{Schema: b.Schema}
	for _, c := range b.Columns {
		like.Columns = append(like.Columns, reshape.Mapped(c, func(batch.Buffer) batch.Buffer { return nil }))
	}
	return like
}

// batch takes the ordered dictionaries from those of a legend.
func (d *decoder) batch(like *batch.Batch, dictionaries batch.Column) *batch.Batch {
	b := &batch.Batch{Schema: like.Schema, Rows: d.number(), Columns: make([]batch.Column, len(like.Columns))}
	d.dictionaries = reshape.Retained(dictionaries).Children
	for i := range b.Columns {
		b.Columns[i] = reshape.Retained(like.Columns[i])
		d.column(&b.Columns[i], false)
	}
	return b
}

func (d *decoder) column(c *batch.Column, whole bool) {
	c.Offset, c.Nulls = d.number(), d.number()
	for _, buffer := range reshape.Buffers(c) {
		*buffer = d.buffer()
	}
	c.Data = nil
	for range d.number() {
		c.Data = append(c.Data, d.buffer())
	}
	if !whole && reshape.IsOrdered(c) {
		c.Children[0], d.dictionaries = d.dictionaries[0], d.dictionaries[1:]
		return
	}
	for i := range c.Children {
		c.Children[i].Len = d.number()
		d.column(&c.Children[i].Column, whole)
	}
}
