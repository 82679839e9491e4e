package cast

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/encoded"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// A selection says where each row of a result comes from.
type selection []span

// A span is n consecutive rows, or n nulls.
type span struct{ first, n int }

// null is the first row of a span of nulls.
const null = -1

func nulls(n int) selection { return selection{}.with(null, n) }

// with appends a span.
func (rows selection) with(first, n int) selection {
	if n == 0 {
		return rows
	}
	if len(rows) > 0 {
		last := &rows[len(rows)-1]
		if last.first == null && first == null || last.first != null && last.first+last.n == first {
			last.n += n
			return rows
		}
	}
	return append(rows, span{first, n})
}

func (rows selection) len() (n int) {
	for _, s := range rows {
		n += s.n
	}
	return n
}

// spans yields those that are not null, with their place in the result.
func (rows selection) spans() iter.Seq2[int, span] {
	return func(yield func(int, span) bool) {
		at := 0
		for _, s := range rows {
			if s.first != null && !yield(at, s) {
				return
			}
			at += s.n
		}
	}
}

// all yields the place in the result and in the source of each row that is not null.
func (rows selection) all() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at, s := range rows.spans() {
			for i := range s.n {
				if !yield(at+i, s.first+i) {
					return
				}
			}
		}
	}
}

// each yields the place in the source of every row, or null.
func (rows selection) each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, s := range rows {
			for i := range s.n {
				row := null
				if s.first != null {
					row = s.first + i
				}
				if !yield(row) {
					return
				}
			}
		}
	}
}

// mapped replaces each row that is not null by another, or by a null.
func (rows selection) mapped(replace func(row int) int) (out selection) {
	for _, s := range rows {
		if s.first == null {
			out = out.with(null, s.n)
			continue
		}
		for i := range s.n {
			out = out.with(replace(s.first+i), 1)
		}
	}
	return out
}

// shifted adds an offset to each row.
func (rows selection) shifted(offset int) selection {
	out := slices.Clone(rows)
	for i, s := range rows {
		if s.first != null {
			out[i].first += offset
		}
	}
	return out
}

// masked makes nulls of the rows that are null in data.
func (rows selection) masked(data arrow.ArrayData) selection {
	validity, offset := layout.BytesOf(data, 0), data.Offset()
	switch {
	case arrowtype.Storage(data.DataType()).ID() == arrow.NULL:
		return nulls(rows.len())
	case len(validity) == 0:
		return rows
	}
	return rows.mapped(func(row int) int {
		if bitutil.BitIsSet(validity, offset+row) {
			return row
		}
		return null
	})
}

// entries returns where the rows of a dictionary array are in its dictionary.
func (rows selection) entries(data arrow.ArrayData) selection {
	indices, _ := numberOf(arrowtype.Storage(data.DataType()).(*arrow.DictionaryType).IndexType)
	index := reader(indices, data)
	return rows.mapped(func(row int) int { i, _ := index(row); return int(i) })
}

// runs returns where the rows of a run-end encoded array are among its values.
func (rows selection) runs(data arrow.ArrayData) selection {
	return rows.mapped(func(row int) int { return encoded.FindPhysicalIndex(data, data.Offset()+row) })
}
