package ipcfile

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// thin gives indices that have been cut a dictionary of only the entries that they use, in their order. The whole
// dictionary has the entries that the decoder holds, and then those on disk.
func (c *cutter) thin(data *array.Data, held arrow.ArrayData, coded *stored) {
	indexType := arrowtype.Storage(data.DataType()).(*arrow.DictionaryType).IndexType
	indices := ints{data.Buffers()[1].Bytes(), indexType.(arrow.FixedWidthDataType).Bytes()}
	mask := int64(-1)
	if arrow.IsUnsignedInteger(indexType.ID()) {
		mask = 1<<(8*indices.width) - 1
	}
	var used []int64
	for i := range data.Len() {
		if data.NullN() == 0 || bitutil.BitIsSet(data.Buffers()[0].Bytes(), i) {
			used = append(used, indices.at(i)&mask)
		}
	}
	slices.Sort(used)
	used = slices.Compact(used)
	for i := range data.Len() {
		index, found := slices.BinarySearch(used, indices.at(i)&mask)
		if !found { // it lies under a null
			index = 0
		}
		indices.set(i, int64(index))
	}

	var entries []arrow.ArrayData
	head, first := storedOf(held), int64(0)
	head.Len = coded.heldEntries // without the rows of any blank batches
	for _, s := range slices.Concat([]*stored{head}, coded.entries) {
		n, _ := slices.BinarySearch(used, first+s.Len)
		for i := range n {
			used[i] -= first
		}
		if n > 0 {
			entries = append(entries, c.pick(held, s, used[:n]))
		}
		used, first = used[n:], first+s.Len
	}
	if entries == nil {
		entries = append(entries, c.cut(held, coded.entries[0], 0, 0))
	}
	joined := c.join(entries)
	if c.require(len(used) == 0) {
		data.SetDictionary(joined)
	}
}

// storedOf lets a cutter read an array that is in memory, at offset 0.
func storedOf(data arrow.ArrayData) *stored {
	s := &stored{node: node{Len: int64(data.Len()), Nulls: int64(data.NullN())}}
	for _, buffer := range data.Buffers() {
		s.buffers = append(s.buffers, sectionOf(contentsOf(buffer)))
	}
	if len(s.buffers) == 0 || s.buffers[0].Size() == 0 {
		s.Nulls = 0 // it has no validity bitmap to read
	}
	for _, child := range data.Children() {
		s.children = append(s.children, storedOf(child))
	}
	return s
}

// pick returns the values of an array at some positions, which had best ascend.
func (c *cutter) pick(like arrow.ArrayData, s *stored, positions []int64) arrow.ArrayData {
	own, _ := layout.Of(like.DataType()) // cutting refuses an unknown one
	if len(positions) == 0 {
		return c.cut(like, s, 0, 0)
	}
	c.require(slices.Min(positions) >= 0 && slices.Max(positions) < s.Len)
	width, buffers := int64(own.Width), []*memory.Buffer{nil}
	if s.Nulls != 0 && s.buffers[0] != nil {
		buffers[0] = c.pickBits(s.buffers[0], positions)
	}
	var children []arrow.ArrayData
	switch own.Shape {
	case layout.Fixed:
		buffers = append(buffers, c.gather(s.buffers[1], spansAt(positions, width, width)))
	case layout.Viewed:
		views := c.gather(s.buffers[1], spansAt(positions, width, width))
		buffers = append(buffers, views, c.longStrings(s, buffers[0], views))
	case layout.Variable:
		offsets, spans := c.pickOffsets(s.buffers[1], positions, width)
		buffers = append(buffers, offsets, c.gather(s.buffers[2], spans))
	case layout.List:
		offsets, spans := c.pickOffsets(s.buffers[1], positions, width)
		buffers = append(buffers, offsets)
		children = append(children, c.pick(like.Children()[0], s.children[0], c.positionsIn(spans)))
	case layout.Struct:
		for k, child := range s.children {
			children = append(children, c.pick(like.Children()[k], child, positions))
		}
	default: // which is rare among the entries of a dictionary, and goes one value at a time
		singles := make([]arrow.ArrayData, len(positions))
		for k, i := range positions {
			c.charge(arrayBytes)
			singles[k] = c.cut(like, s, i, i+1)
		}
		return c.join(singles)
	}
	return c.data(like, len(positions), buffers, children)
}

// spansAt returns size bytes from each position, in a buffer of values of a width.
func spansAt(positions []int64, width, size int64) []span {
	spans := make([]span, len(positions))
	for k, i := range positions {
		spans[k] = span{i * width, size}
	}
	return spans
}

func (c *cutter) positionsIn(spans []span) (positions []int64) {
	const positionBytes = 24 // with its span
	for _, s := range spans {
		c.charge(positionBytes * min(max(s.Size, 0), layout.MaxOffset))
		for i := int64(0); i < s.Size && c.err == nil; i++ {
			positions = append(positions, s.At+i)
		}
	}
	return positions
}

// pickOffsets returns the offsets of some values once they lie end to end, and where they lie now.
func (c *cutter) pickOffsets(buffer *io.SectionReader, positions []int64, width int64) (*memory.Buffer, []span) {
	spans := spansAt(positions, width, 2*width)
	b := c.gather(buffer, spans)
	if c.err != nil {
		return nil, nil
	}
	offsets, end := ints{b.Bytes(), int(width)}, int64(0)
	for k := range spans { // a new offset takes the place of old ones that have been read
		spans[k] = span{offsets.at(2 * k), offsets.at(2*k+1) - offsets.at(2*k)}
		offsets.set(k, end)
		end += spans[k].Size
	}
	offsets.set(len(spans), end)
	c.require(offsets.at(len(spans)) == end)
	return b, spans
}

func (c *cutter) pickBits(buffer *io.SectionReader, positions []int64) *memory.Buffer {
	spans := make([]span, len(positions))
	for k, i := range positions {
		spans[k] = span{i / 8, 1}
	}
	octets, bitmap := c.gather(buffer, spans), c.buffer(bitutil.BytesForBits(int64(len(spans))))
	for k := 0; k < len(positions) && c.err == nil; k++ {
		bitutil.SetBitTo(bitmap.Bytes(), k, bitutil.BitIsSet(octets.Bytes()[k:], int(positions[k]%8)))
	}
	return bitmap
}

// gather returns some spans of a buffer, end to end.
func (c *cutter) gather(buffer *io.SectionReader, spans []span) *memory.Buffer {
	size := int64(0)
	for _, s := range spans {
		c.require(0 <= s.Size && s.Size <= buffer.Size())
		size += s.Size
	}
	b := c.buffer(size)
	for k, done := 0, int64(0); k < len(spans) && c.err == nil; k++ {
		c.readAt(b.Bytes()[done:][:spans[k].Size], buffer, spans[k].At)
		done += spans[k].Size
	}
	return b
}
