package ipcfile

import (
	"encoding/binary"
	"io"
	"math"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/scalar"
)

// Here a cutter follows offsets, views and run ends to the spans that they refer to, and changes them to suit an array
// that has only those spans, end to end.

// itemGap is the most unused items that are read to save a read.
const itemGap = 64

// offsets returns the offsets of some spans of strings or lists, and the spans of their bytes or items.
func (c *cutter) offsets(buffer *io.SectionReader, spans []span, width int64) (*memory.Buffer, []span) {
	b := c.buffer(width * (count(spans, buffer.Size()/width) + 1))
	rest, items := b.Bytes(), make([]span, 0, len(spans))
	clear(rest[:width])
	var before int64
	for _, s := range spans {
		if s.Size == 0 { // an empty array may have no offsets
			continue
		}
		offsets := rest[:(s.Size+1)*width]
		readAt(offsets, buffer, s.At*width)
		if width == 4 {
			items = append(items, rebase(mem.View[int32](offsets), before))
		} else {
			items = append(items, rebase(mem.View[int64](offsets), before))
		}
		before += items[len(items)-1].Size
		rest = rest[s.Size*width:] // the next span's first offset is this one's last
	}
	require(width == 8 || before <= math.MaxInt32)
	return b, items
}

// rebase shifts offsets to a new start, and returns the span that they had.
func rebase[T int32 | int64](offsets []T, start int64) span {
	first, last := offsets[0], offsets[len(offsets)-1]
	for i := range offsets {
		offsets[i] += T(start) - first
	}
	return span{int64(first), int64(last) - int64(first)}
}

// viewedItems returns the spans that some list views use of so many items. Views that were sorted or sampled can lie
// all over those.
func viewedItems(offsets, sizes ints, limit int64) []span {
	items := cover{gap: itemGap}
	for i := range offsets.len() {
		at, size := offsets.at(i), sizes.at(i)
		if size == 0 {
			offsets.set(i, 0)
		} else {
			require(at >= 0 && size > 0 && size <= limit-at)
			offsets.set(i, items.add(at, size))
		}
	}
	return items.spans
}

// members returns the spans that a dense union uses of the child with a code.
func members(code byte, codes []byte, offsets []int32) []span {
	members := cover{gap: itemGap}
	for i, own := range codes {
		if own == code {
			offsets[i] = int32(members.add(int64(offsets[i]), 1))
		}
	}
	return members.spans
}

// runsHolding returns, for each span of values, that of the runs that hold them.
func runsHolding(ends *stored, spans []span, width int) []span {
	one := ints{make([]byte, width), width}
	holding := func(position int64) int64 {
		return int64(sort.Search(int(ends.Len), func(run int) bool {
			readAt(one.bytes, ends.buffers[1], int64(run)*int64(width))
			return one.at(0) > position
		}))
	}
	runs := make([]span, len(spans))
	for k, s := range spans {
		if s.Size > 0 {
			first := holding(s.At)
			runs[k] = span{first, holding(s.At+s.Size-1) + 1 - first}
		}
	}
	return runs
}

// rebaseEnds changes the ends of the runs that [runsHolding] has found.
func rebaseEnds(ends ints, spans, runs []span) {
	i, before := 0, int64(0)
	for k, s := range spans {
		for range runs[k].Size {
			ends.set(i, before+min(ends.at(i)-s.At, s.Size))
			i++
		}
		before += s.Size
	}
}

// longStrings returns one buffer with the strings that some views have in the data buffers.
func (c *cutter) longStrings(data []*io.SectionReader, validity *memory.Buffer, viewBytes []byte) *memory.Buffer {
	const stride = 1 << 33 // the buffers are covered as one, in which each starts so far after the last
	views, strings := mem.View[arrow.ViewHeader](viewBytes), cover{gap: 256}
	for i := range views {
		view := &views[i]
		if validity != nil && !bitutil.BitIsSet(validity.Bytes(), i) {
			*view = arrow.ViewHeader{}
		}
		if !view.IsInline() {
			buffer, at, size := int64(view.BufferIndex()), int64(view.BufferOffset()), int64(view.Len())
			require(0 <= buffer && buffer < int64(len(data)) && at >= 0 && size <= data[buffer].Size()-at)
			view.SetIndexOffset(0, int32(strings.add(buffer*stride+at, size)))
		}
	}
	b := c.buffer(strings.size)
	require(strings.size <= math.MaxInt32)
	rest := b.Bytes()
	for _, s := range strings.spans {
		readAt(rest[:s.Size], data[s.At/stride], s.At%stride)
		rest = rest[s.Size:]
	}
	return b
}

// A cover is spans that hold some scattered stretches of an array or a buffer. One that starts within a gap after the
// last span joins that, so that they are read at once.
type cover struct {
	gap   int64
	spans []span
	size  int64 // of them all
}

// add returns where a stretch starts once the spans lie end to end.
func (v *cover) add(at, size int64) int64 {
	if n := len(v.spans); n == 0 || at < v.spans[n-1].At || at-v.spans[n-1].At-v.spans[n-1].Size > v.gap {
		v.spans = append(v.spans, span{At: at})
	}
	last := &v.spans[len(v.spans)-1]
	before := v.size - last.Size
	last.Size = max(last.Size, at-last.At+size)
	v.size = before + last.Size
	return before + at - last.At
}

// ints are signed integers of up to 8 bytes.
type ints struct {
	bytes []byte
	width int
}

func (v ints) len() int { return len(v.bytes) / v.width }

func (v ints) at(i int) int64 { return scalar.SignExtend(v.bytes[i*v.width:][:v.width]) }

func (v ints) set(i int, value int64) {
	copy(v.bytes[i*v.width:][:v.width], binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(value)))
}
