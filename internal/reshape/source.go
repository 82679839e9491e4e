package reshape

import "github.com/cleave-go/cleave/batch"

// A source is some rows, laid end to end in segments. Either each segment has a column of its own, as when batches are
// joined, or they share one, as when it is packed in parts. An operation takes all the segments at once, so a device's
// launches and waits do not grow with their number.
type source struct {
	columns []*batch.Column // none if there are no rows
	bounds  []int           // segment i is from bounds[i] up to bounds[i+1]. Of several columns, none is empty

	firsts []int     // if each column gives one span of its rows, where that starts
	rows   Selection // otherwise, the rows. No span has those of two columns
	spans  []int     // the bounds of the segments among those spans. An empty one may count for a neighbour
}

// spansOf returns a span of each column.
func spansOf(columns []*batch.Column, bounds, firsts []int) source {
	return source{columns: columns, bounds: bounds, firsts: firsts}.pruned()
}

func spanOf(c *batch.Column, first, n int) source {
	return spansOf([]*batch.Column{c}, []int{0, n}, []int{first})
}

func whole(children ...*batch.Child) source {
	n := len(children)
	columns := listOf(n, func(i int) *batch.Column { return &children[i].Column })
	return spansOf(columns, boundsOf(n, func(i int) int { return children[i].Len }), make([]int, n))
}

func selected(columns []*batch.Column, bounds []int, rows Selection, spans []int) source {
	if len(columns) == 1 && rows.IsSpan() {
		return spansOf(columns, bounds, []int{rows.Starts.Base})
	}
	return source{columns: columns, bounds: bounds, rows: rows, spans: spans}.pruned()
}

// picked returns single rows.
func picked(columns []*batch.Column, bounds []int, rows Ints) source {
	return selected(columns, bounds, Each(rows), bounds)
}

// pruned drops the columns that give no rows, and so may have no buffers.
func (s source) pruned() source {
	if s.len() == 0 {
		return source{bounds: s.bounds, firsts: []int{}}
	}
	if len(s.columns) == 1 {
		return s
	}
	kept := source{columns: make([]*batch.Column, 0, len(s.columns)), bounds: make([]int, 1, len(s.bounds)), rows: s.rows}
	for i, c := range s.columns {
		if s.size(i) == 0 {
			continue
		}
		if s.isSpans() {
			kept.firsts = append(kept.firsts, s.firsts[i])
		} else {
			kept.spans = append(kept.spans, s.spans[i])
		}
		kept.columns, kept.bounds = append(kept.columns, c), append(kept.bounds, s.bounds[i+1])
	}
	if !s.isSpans() {
		kept.spans = append(kept.spans, last(s.spans))
		kept.spans[0] = 0
	}
	return kept
}

func (s source) len() int       { return last(s.bounds) }
func (s source) segments() int  { return len(s.bounds) - 1 }
func (s source) size(i int) int { return s.bounds[i+1] - s.bounds[i] }
func (s source) isSpans() bool  { return s.firsts != nil }

func (s source) isOneSpan() bool { return s.isSpans() && len(s.columns) == 1 }

// column returns that of segment i.
func (s source) column(i int) *batch.Column { return s.columns[min(i, len(s.columns)-1)] }

// first returns the row at which segment i of spans starts.
func (s source) first(i int) int {
	if len(s.columns) == 1 {
		return s.firsts[0] + s.bounds[i]
	}
	return s.firsts[i]
}

// byColumn returns the same rows with one segment for each column.
func (s source) byColumn() source {
	if len(s.columns) < 2 && len(s.bounds) != len(s.columns)+1 {
		s.bounds, s.spans = []int{0, s.len()}[:len(s.columns)+1], []int{0, s.rows.Starts.Len}
	}
	return s
}

// within returns the same rows of other columns.
func (s source) within(other func(*batch.Column) *batch.Column) source {
	columns := s.columns
	s.columns = listOf(len(columns), func(i int) *batch.Column { return other(columns[i]) })
	return s
}

func childAt(k int) func(*batch.Column) *batch.Column {
	return func(c *batch.Column) *batch.Column { return &c.Children[k].Column }
}

// positions returns where each row of a selection lies in its column.
func (m vectors) positions(s source) Ints {
	if s.rows.IsEach() {
		return s.rows.Starts
	}
	positions := Temporary(m, s.len(), positionWidth)
	m.readInto(positions, s, func(*batch.Column) Ints { return Counting(0, 0) })
	return positions
}

// read returns the element that each row has in a vector of numbers of its column.
func (m vectors) read(s source, stored func(*batch.Column) Ints) Ints {
	switch {
	case len(s.columns) == 0:
		return Ints{}
	case s.isOneSpan():
		return stored(s.columns[0]).Slice(s.firsts[0], s.len())
	}
	dst := m.like(stored(s.columns[0]), s.len())
	m.readInto(dst, s, stored)
	return dst
}

// readWith is read, which uses room if it has to copy.
func (m vectors) readWith(room Ints, s source, stored func(*batch.Column) Ints) Ints {
	if s.isOneSpan() {
		return m.read(s, stored)
	}
	m.readInto(room, s, stored)
	return room
}

func (m vectors) readInto(dst Ints, s source, stored func(*batch.Column) Ints) {
	s = s.byColumn()
	vector := func(i int) Ints { return stored(s.columns[i]) }
	switch {
	case s.isSpans():
		m.computeEach(Add, dst, s.bounds, func(i int) Ints { return vector(i).Slice(s.firsts[i], s.size(i)) }, Ints{})
	case s.rows.IsEach():
		m.computeEach(Lookup, dst, s.bounds, vector, s.rows.Starts)
	default:
		m.Select(dst, listOf(len(s.columns), vector), s.bounds, s.rows, Ints{})
	}
}

// readBits is readInto for bitmaps. It fills whole bytes of dst, and returns that.
func (m vectors) readBits(dst batch.Buffer, s source, bitmap func(*batch.Column) Ints) batch.Buffer {
	s = s.byColumn()
	n, size := s.len(), bitmapSize(s.len())
	if s.isSpans() {
		m.Splice(dst, listOf(len(s.columns), func(i int) Stretch {
			return Stretch{From: bitmap(s.columns[i]).Slice(s.firsts[i], s.size(i)), To: s.bounds[i]}
		})...)
		m.Splice(dst, Stretch{From: Constant(0, 8*size-n), To: n})
	} else {
		m.Splice(dst, Stretch{From: Ints{Len: size, Width: 1}})
		m.readInto(Ints{Buffer: dst, Len: n}, s, bitmap)
	}
	return dst
}

func bitmapSize(bits int) int { return (bits + 7) / 8 }
