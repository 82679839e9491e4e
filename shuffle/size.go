package shuffle

import (
	"math"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A sizer gives the bytes that any span of a checked batch's rows uses, in time that does not grow with the rows. Where
// that would take reading each row, or reading the device, it goes by averages. It stays within the buffers even where
// their offsets are wrong, which whoever moves the rows reports.
type sizer struct {
	onHost bool
	spread int // the pieces into which each run of a run-end column may be broken
	perRow float64
	extras []func(from, to int) float64
}

// bytesOf returns the size of all of a batch's rows.
func bytesOf(b *batch.Batch) int {
	size := measure(b, 1)
	return size.bytes(0, b.Rows)
}

// measure sizes the rows as they will be in so many partitions, each of which may get its own copy of a run.
func measure(b *batch.Batch, partitions int) sizer {
	s := sizer{onHost: b.Device == nil, spread: max(partitions, 1)}
	for i := range b.Columns {
		s.add(&b.Columns[i], b.Rows)
	}
	return s
}

func (s *sizer) measureChild(c *batch.Column, rows int) *sizer {
	child := &sizer{onHost: s.onHost, spread: s.spread}
	child.add(c, rows)
	return child
}

func (s *sizer) add(c *batch.Column, rows int) {
	const bit = 1.0 / 8
	if rows == 0 {
		return
	}
	if c.Validity != nil {
		s.perRow += bit
	}
	switch c.Shape {
	case layout.Bits:
		s.perRow += bit
	case layout.Fixed:
		s.perRow += float64(c.Width)
	case layout.Variable, layout.List:
		s.addSpans(c)
	case layout.Viewed:
		s.perRow += float64(c.Width) + meanLongString(c, rows, s.onHost)
	case layout.Indexed:
		s.perRow += float64(c.Width)
		if !reshape.IsOrdered(c) { // which is shared, not copied
			s.addEntries(c, 1)
		}
	case layout.Runs:
		s.addEntries(c, s.spread)
	case layout.ListView, layout.DenseUnion:
		if c.Shape == layout.ListView && s.onHost {
			s.perRow += float64(2*c.Width) + s.meanListView(c, rows)
			break
		}
		all := float64(mem.Len(c.Offsets)+mem.Len(c.Values)) + s.childBytes(c)
		s.perRow += all / float64(mem.Len(c.Values)/c.Width)
	case layout.FixedList:
		items := s.measureChild(reshape.Aligned(c, 0), rows*c.Width)
		s.extras = append(s.extras, func(from, to int) float64 { return items.of(from*c.Width, to*c.Width) })
	case layout.Struct, layout.SparseUnion:
		s.perRow += float64(c.Width)
		for k := range c.Children {
			s.add(reshape.Aligned(c, k), rows)
		}
	}
}

// addSpans counts a column whose offsets cut up its bytes or its child.
func (s *sizer) addSpans(c *batch.Column) {
	items, count := &sizer{perRow: 1}, mem.Len(c.Values)
	if c.Shape == layout.List {
		count = c.Children[0].Len
		items = s.measureChild(&c.Children[0].Column, count)
	}
	s.perRow += float64(c.Width)
	if !s.onHost {
		s.perRow += items.of(0, count) / float64(mem.Len(c.Offsets)/c.Width-1)
		return
	}
	s.extras = append(s.extras, func(from, to int) float64 {
		start := min(max(reshape.OffsetAt(c, from), 0), int64(count))
		return items.of(int(start), int(min(max(reshape.OffsetAt(c, to), start), int64(count))))
	})
}

// addEntries counts a column whose rows share the entries of its children. It assumes that each row uses another entry,
// until all have been used so many times.
func (s *sizer) addEntries(c *batch.Column, copies int) {
	if entries := c.Children[0].Len; entries > 0 {
		mean, most := s.childBytes(c)/float64(entries), float64(entries)*float64(copies)
		s.extras = append(s.extras, func(from, to int) float64 { return mean * min(float64(to-from), most) })
	}
}

func (s *sizer) childBytes(c *batch.Column) (bytes float64) {
	for k := range c.Children {
		child := &c.Children[k]
		bytes += s.measureChild(&child.Column, child.Len).of(0, child.Len)
	}
	return bytes
}

// meanLongString returns the bytes that a row of a view column has outside its view.
func meanLongString(c *batch.Column, rows int, onHost bool) float64 {
	if !onHost {
		var bytes int64
		for _, data := range c.Data {
			bytes += int64(mem.Len(data))
		}
		return float64(bytes) / float64(c.Values.Len()/c.Width)
	}
	views := mem.View[arrow.ViewHeader](batch.Bytes(c.Values))[c.Offset:]
	return sampledMean(rows, func(row int) float64 {
		valid := c.Validity == nil || bitutil.BitIsSet(batch.Bytes(c.Validity), c.Offset+row)
		if view := &views[row]; valid && !view.IsInline() {
			return float64(view.Len())
		}
		return 0
	})
}

// meanListView returns the bytes of a row's items, on the host. The child's size is no guide: rows may share items, and
// a piece has them once for each.
func (s *sizer) meanListView(c *batch.Column, rows int) float64 {
	count := c.Children[0].Len
	if count == 0 {
		return 0
	}
	sizes := *c
	sizes.Offsets = c.Values
	items := sampledMean(rows, func(row int) float64 { return float64(min(max(reshape.OffsetAt(&sizes, row), 0), int64(count))) })
	return items * s.childBytes(c) / float64(count)
}

// sampledMean reads only some rows, so that a large dictionary is not read once for each batch that shares it.
func sampledMean(rows int, of func(row int) float64) (sum float64) {
	const mostSampled = 1 << 10
	sampled := min(rows, mostSampled)
	for i := range sampled {
		sum += of(int(int64(i) * int64(rows) / int64(sampled)))
	}
	return sum / float64(sampled)
}

func (s *sizer) of(from, to int) float64 {
	bytes := float64(to-from) * s.perRow
	for _, extra := range s.extras {
		bytes += extra(from, to)
	}
	return bytes
}

func (s *sizer) bytes(from, to int) int {
	const most = min(math.MaxInt>>2, 1<<46) // leaves room to add them up
	return int(math.Ceil(min(s.of(from, to), most)))
}

// fit returns the end of the longest span of rows that starts at from, ends by to and uses at most room bytes.
func (s *sizer) fit(from, to, room int) int {
	if s.bytes(from, to) <= room {
		return to
	}
	return from + sort.Search(to-from, func(n int) bool { return s.bytes(from, from+n+1) > room })
}
