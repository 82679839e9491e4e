package parquet

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
)

// blockBytes is how much of something large is moved at a time.
const blockBytes = 64 << 10

// A cursor reads the body of a page, from memory or a block at a time from a file. It panics if that ends too soon.
type cursor struct {
	data []byte // what comes next
	// What comes after that is in the file.
	file    io.ReaderAt
	at, end int64
	buffer  []byte
}

func cursorOver(file *io.SectionReader) cursor { return cursor{file: file, end: file.Size()} }

func (c *cursor) len() int { return len(c.data) + int(c.end-c.at) }

// peek returns at least the next n bytes, or all that are left. They last until the cursor is used again.
func (c *cursor) peek(n int) []byte {
	if len(c.data) < n && c.at < c.end {
		c.load(n)
	}
	return c.data
}

func (c *cursor) load(n int) {
	c.at -= int64(len(c.data))
	c.buffer = resize(c.buffer, min(max(n, blockBytes), int(c.end-c.at)))
	must(c.file.ReadAt(c.buffer, c.at))
	c.data, c.at = c.buffer, c.at+int64(len(c.buffer))
}

// take moves past n bytes, and returns them as peek does.
func (c *cursor) take(n int) []byte {
	data := c.peek(min(n, c.len()))
	c.data = data[n:]
	return data[:n]
}

// keep is take for bytes that last as long as the page.
func (c *cursor) keep(n int) []byte {
	if c.file == nil {
		return c.take(n)
	}
	own := c.fork()
	c.skip(n)
	return slices.Clip(own.take(n))
}

func (c *cursor) skip(n int) {
	if n > c.len() {
		panic("a page ends too soon")
	}
	near := min(n, len(c.data))
	c.data, c.at = c.data[near:], c.at+int64(n-near)
}

// fork returns a cursor at the same place.
func (c *cursor) fork() cursor {
	if c.file == nil {
		return *c
	}
	return cursor{file: c.file, at: c.at - int64(len(c.data)), end: c.end}
}

// rest returns what is left of a cursor over a file.
func (c *cursor) rest() *io.SectionReader {
	return io.NewSectionReader(c.file, c.at-int64(len(c.data)), int64(c.len()))
}

func (c *cursor) size() int { return int(binary.LittleEndian.Uint32(c.take(4))) }

// count reads a varint of up to 31 bits.
func (c *cursor) count() int {
	v, n := binary.Uvarint(c.peek(binary.MaxVarintLen64))
	if n <= 0 || v > math.MaxInt32 {
		panic("a page has an impossible count")
	}
	c.data = c.data[n:]
	return int(v)
}

func (c *cursor) varint() int64 {
	v, n := binary.Varint(c.peek(binary.MaxVarintLen64))
	if n <= 0 {
		panic("a page has an impossible number")
	}
	c.data = c.data[n:]
	return v
}
