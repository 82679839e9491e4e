package sample

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// leastKept is the bytes of a string that are kept beyond those that tell it from its neighbours in a sample. They
// tell it from most rows that were not sampled too, and leave short keys as they are.
const leastKept = 64

// shortened returns a value that shares about n bytes with c, or more, and does not come after it in the key's order.
// It is UTF-8 if c is, and may share c's memory. Only strings that are longer than that change.
func shortened(k *routing.Key, c scalar.Cell, n int) scalar.Cell {
	if k.Type.Class != scalar.Bytes {
		return c
	}
	for end := n + utf8.UTFMax; n < min(len(c), end) && !utf8.RuneStart(c[n]); {
		n++
	}
	if !k.Descending {
		return c[:min(n, len(c))]
	}
	for n+utf8.UTFMax < len(c) { // look for a character that has a next
		r, size := utf8.DecodeRune(c[n:])
		switch {
		case size > 1 && utf8.ValidRune(r+1):
			return utf8.AppendRune(slices.Clip(c[:n]), r+1)
		case size == 1 && c[n] != utf8.RuneSelf-1 && c[n] != math.MaxUint8:
			return append(slices.Clip(c[:n]), c[n]+1)
		}
		n += size
	}
	return c
}

// tellApart raises the bytes to keep of each of a row's keys, so that it keeps its place beside a neighbour.
func tellApart(o routing.Order, lengths []int, row, neighbour routing.Row) {
	for k := range neighbour {
		if neighbour[k] != nil {
			lengths[k] = max(lengths[k], len(routing.SharedBytes([]scalar.Cell{row[k], neighbour[k]}))+leastKept)
		}
		if o.Keys[k].Compare(row[k], neighbour[k]) != 0 {
			return
		}
	}
}

// Between returns a short boundary that comes after one row and not after the next. With no row before, give nil.
func Between(o routing.Order, before, next routing.Row) routing.Row {
	boundary, lengths := make(routing.Row, len(next)), slices.Repeat([]int{leastKept}, len(next))
	tellApart(o, lengths, next, before)
	for k, c := range next {
		boundary[k] = slices.Clone(shortened(&o.Keys[k], c, lengths[k]))
	}
	return boundary
}

// Shorten drops the ends of the strings of long rows, as far as all rows keep their order without them. It does nothing
// where long rows have under a quarter of the bytes.
func (r *Rows) Shorten() {
	const longRow = 1 << 10
	if !slices.ContainsFunc(r.order.Keys, func(k routing.Key) bool { return k.Type.Class == scalar.Bytes }) {
		return
	}
	kept, bytes := map[int][]int{}, 0 // by where a long row starts, the bytes to keep of each key
	for start, row := range r.stored() {
		if len(row) >= longRow {
			kept[start] = slices.Repeat([]int{leastKept}, len(r.order.Keys))
			bytes += len(row)
		}
	}
	if bytes <= len(r.data)/4 {
		return
	}
	entries := r.sorted()
	for i, e := range entries {
		for _, beside := range []int{i - 1, i + 1} {
			if lengths := kept[int(e.start)]; lengths != nil && beside >= 0 && beside < len(entries) {
				tellApart(r.order, lengths, r.rowAt(int(e.start)), r.rowAt(int(entries[beside].start)))
			}
		}
	}
	before := *r
	r.data, r.count = r.data[:0], 0 // no row grows, so none is overwritten before it is read
	for start, row := range before.stored() {
		if lengths := kept[start]; lengths != nil {
			r.append(before.rowAt(start), func(k int) int { return lengths[k] })
		} else {
			r.data = append(r.data, row...)
			r.count++
		}
	}
}
