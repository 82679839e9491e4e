package parquet

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/encoded"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

var errNull = errors.New("it has nulls, but its field says that it has none")

// A shredder collects the levels and the stored values of one leaf from Arrow arrays.
type shredder struct {
	shredded
	target *target
	err    error // the first
}

func (s *shredder) empty() { s.restart(s.target.element.width()) }

// add takes the values from up to to of the array of the first node on a path. The first has the repetition level rep.
func (s *shredder) add(path []*node, data arrow.ArrayData, from, to int, rep uint8) {
	n, t := path[0], arrowtype.Storage(data.DataType())
	from, to = from+data.Offset(), to+data.Offset()
	validity := layout.BytesOf(data, 0)
	switch {
	case t.ID() == arrow.NULL:
		s.addNulls(n, to-from, rep)
	case validity == nil || data.NullN() == 0:
		s.addValid(path, t, data, from, to, rep)
	default:
		for start, end := range runsOf(validity, from, to) {
			if bitutil.BitIsSet(validity, start) {
				s.addValid(path, t, data, start, end, rep)
			} else {
				s.addNulls(n, end-start, rep)
			}
			rep = n.rep
		}
	}
}

func (s *shredder) addNulls(n *node, count int, rep uint8) {
	if !n.optional {
		s.err = errNull
	}
	s.addLevels(n, count, n.def-1, rep)
}

func (s *shredder) addLevels(n *node, count int, def, rep uint8) {
	fill(extend(&s.def, count), def)
	if s.target.rep > 0 {
		reps := extend(&s.rep, count)
		fill(reps, n.rep)
		reps[0] = rep
	}
}

// addValid is add for values that the bitmap calls valid, counted from the start of the buffers.
func (s *shredder) addValid(path []*node, t arrow.DataType, data arrow.ArrayData, from, to int, rep uint8) {
	n := path[0]
	switch t := t.(type) {
	case *arrow.DictionaryType:
		indices, width := layout.BytesOf(data, 1), widthOf(t.IndexType)
		for i := from; i < to; i, rep = i+1, n.rep {
			index := unsignedAt(indices, width, i)
			s.add(path, data.Dictionary(), index, index+1, rep)
		}
	case *arrow.RunEndEncodedType:
		ends := data.Children()[0]
		run, width := encoded.FindPhysicalIndex(data, from), widthOf(t.RunEnds())
		for i := from; i < to; i, rep = i+1, n.rep {
			if i == unsignedAt(layout.BytesOf(ends, 1), width, ends.Offset()+run) {
				run++
			}
			s.add(path, data.Children()[1], run, run+1, rep)
		}
	case arrow.ListLikeType:
		bounds := layout.BoundsOf(data)
		for i := from; i < to; i, rep = i+1, n.rep {
			if start, end := bounds(i); start == end {
				s.addLevels(n, 1, n.def, rep)
			} else {
				s.add(path[1:], data.Children()[0], start, end, rep)
			}
		}
	case *arrow.StructType:
		s.add(path[1:], data.Children()[path[1].position], from, to, rep)
	default:
		s.addLevels(n, to-from, n.def, rep)
		s.addValues(t, data, from, to)
	}
}

func unsignedAt(b []byte, width, i int) int {
	switch width {
	case 1:
		return int(b[i])
	case 2:
		return int(mem.View[uint16](b)[i])
	case 4:
		return int(mem.View[uint32](b)[i])
	default:
		return int(mem.View[uint64](b)[i])
	}
}

func (s *shredder) addValues(t arrow.DataType, data arrow.ArrayData, from, to int) {
	v, first := &s.values, layout.BytesOf(data, 1)
	switch t.ID() {
	case arrow.BOOL:
		unpackBits(v.extend(to-from), first, from)
	case arrow.STRING, arrow.BINARY:
		addStrings(v, layout.BytesOf(data, 2), mem.View[int32](first)[from:to+1])
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		addStrings(v, layout.BytesOf(data, 2), mem.View[int64](first)[from:to+1])
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		views := mem.View[arrow.ViewHeader](first)[from:to]
		for i := range views {
			if view := &views[i]; view.IsInline() {
				v.add(view.InlineBytes())
			} else {
				v.add(layout.BytesOf(data, 2+int(view.BufferIndex()))[view.BufferOffset():][:view.Len()])
			}
		}
	default:
		width := widthOf(t)
		dst, src := v.extend(to-from), first[from*width:to*width]
		conversion := s.target.conversion
		if t.ID() == arrow.DECIMAL64 {
			conversion = s.target.narrowed
		}
		if conversion == nil {
			copy(dst, src)
		} else if !conversion.write(dst, src) {
			s.err = errInexact
		}
	}
}

// follow goes down a path to the leaf's array. It returns that if it has a dictionary of byte arrays, and
// reports whether any array on the way lets many rows share a value.
func follow(path []*node, data arrow.ArrayData) (indexed arrow.ArrayData, shares bool) {
	for {
		switch t := arrowtype.Storage(data.DataType()); t.ID() {
		case arrow.DICTIONARY:
			if is[arrow.BinaryDataType](arrowtype.Storage(data.Dictionary().DataType())) {
				return data, true
			}
			data, shares = data.Dictionary(), true
		case arrow.RUN_END_ENCODED:
			data, shares = data.Children()[1], true
		default:
			isListView := t.ID() == arrow.LIST_VIEW || t.ID() == arrow.LARGE_LIST_VIEW
			shares = shares || isListView || is[arrow.BinaryViewDataType](t)
			path = path[1:]
			if len(path) == 0 {
				return nil, shares
			}
			data = data.Children()[path[0].position]
		}
	}
}
