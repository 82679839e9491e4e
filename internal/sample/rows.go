// Package sample holds the rows from which a sampler chooses boundaries or hot keys.
package sample

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
	"github.com/cleave-go/cleave/scheme"
)

// The default and the limit for a sampler's memory.
const (
	DefaultBytes = 64 << 20
	MaxBytes     = 1 << 30
)

// OrderOf resolves keys in schema, by binding a range that has no boundaries.
func OrderOf(keys []scheme.SortKey, schema *arrow.Schema) (routing.Order, error) {
	none, err := scheme.BoundariesOf(slices.Repeat([]arrow.DataType{arrow.Null}, len(keys)))
	if err != nil {
		return routing.Order{}, err
	}
	plan, err := scheme.Range{Keys: keys, Boundaries: none}.Bind(schema)
	if err != nil {
		return routing.Order{}, err
	}
	return routing.Order{Keys: routing.Of(plan).Terms[0].Keys}, nil
}

// Rows is a list of a [routing.Order]'s rows in one slice of bytes, which takes a fraction of the memory of a []Row.
// It holds less than 4 GiB.
type Rows struct {
	order routing.Order
	count int
	data  []byte // for each cell a uvarint, 0 for null and otherwise its length plus 1, then its bytes
}

// sortEntry is a row of a list that is being sorted: the prefix of its first key, and where it starts.
type sortEntry struct{ high, low, start uint32 }

// NewRows returns a list of the rows in data, which is empty or came from [Rows.Bytes]. It checks and copies them.
func NewRows(o routing.Order, data []byte) (*Rows, error) {
	r := &Rows{order: o, data: slices.Clone(data)}
	for ; len(data) > 0; r.count++ {
		for k := range o.Keys {
			t := o.Keys[k].Type
			tag, n := binary.Uvarint(data)
			if n <= 0 || tag > uint64(len(data)-n)+1 {
				return nil, fmt.Errorf("%w: row %d is cut short", routing.ErrInvalid, r.count)
			}
			var c scalar.Cell
			c, data = nextCell(data)
			if c != nil && !t.CanStore(c) {
				return nil, fmt.Errorf("%w: row %d holds no value of type %s", routing.ErrInvalid, r.count, t)
			}
		}
	}
	return r, nil
}

func nextCell(data []byte) (c scalar.Cell, rest []byte) {
	tag, n := binary.Uvarint(data)
	if tag == 0 {
		return nil, data[n:]
	}
	end := n + int(tag) - 1
	return data[n:end:end], data[end:]
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.count }

// Size returns the most bytes that the rows take: with room to grow, and while they are sorted or copied.
func (r *Rows) Size() int {
	const perSortedRow = 12 + 4 // its entry and its count
	return roomFor(len(r.data)) + max(len(r.data), perSortedRow*r.count)
}

// roomFor returns the most capacity that appending gives to so many bytes, unless they are few.
func roomFor(bytes int) int { return bytes + bytes/3 }

// Bytes returns the rows in a stored form. It is valid until the list changes.
func (r *Rows) Bytes() []byte { return r.data }

// Append adds a row, of whose strings it keeps about longest bytes each.
func (r *Rows) Append(row routing.Row, longest int) { r.append(row, func(int) int { return longest }) }

func (r *Rows) append(row routing.Row, longest func(key int) int) {
	for k, c := range row {
		if c == nil {
			r.data = append(r.data, 0)
			continue
		}
		c = shortened(&r.order.Keys[k], c, longest(k))
		r.data = append(binary.AppendUvarint(r.data, uint64(len(c))+1), c...)
	}
	r.count++
}

// rowAt returns the row at a position, which shares the list's memory.
func (r *Rows) rowAt(start int) routing.Row {
	row, rest := make(routing.Row, len(r.order.Keys)), r.data[start:]
	for k := range row {
		row[k], rest = nextCell(rest)
	}
	return row
}

// stored yields each row's position and bytes.
func (r *Rows) stored() iter.Seq2[int, []byte] {
	data := r.data
	return func(yield func(int, []byte) bool) {
		for start := 0; start < len(data); {
			rest := data[start:]
			for range r.order.Keys {
				_, rest = nextCell(rest)
			}
			end := len(data) - len(rest)
			if !yield(start, data[start:end]) {
				return
			}
			start = end
		}
	}
}

// AppendSome adds the rows of other for which keep returns true. Keep may change r, unless r is other.
func (r *Rows) AppendSome(other *Rows, keep func() bool) {
	for _, row := range other.stored() {
		if keep() {
			r.data = append(r.data, row...)
			r.count++
		}
	}
}

// Filter drops the rows for which keep returns false.
func (r *Rows) Filter(keep func() bool) {
	before := *r
	r.data, r.count = r.data[:0], 0
	r.AppendSome(&before, keep)
}

// Distinct sorts the rows. It returns how often each distinct row occurs, in order, and a function that gives the
// one with an index. That shares the list's memory, and lasts for as long as the list is unchanged.
func (r *Rows) Distinct() (counts []int32, row func(i int) routing.Row) {
	if cap(r.data) > roomFor(len(r.data)) {
		r.data = slices.Clone(r.data)
	}
	entries := r.sorted()
	distinct, counts := entries[:0], make([]int32, 0, len(entries))
	for _, e := range entries {
		if len(distinct) == 0 || r.compareEntries(distinct[len(distinct)-1], e) != 0 {
			distinct, counts = append(distinct, e), append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	return counts, func(i int) routing.Row { return r.rowAt(int(distinct[i].start)) }
}

func (r *Rows) compareEntries(a, b sortEntry) int {
	if a.high != b.high || a.low != b.low {
		return cmp.Compare(uint64(a.high)<<32|uint64(a.low), uint64(b.high)<<32|uint64(b.low))
	}
	return r.compare(r.data[a.start:], r.data[b.start:])
}

// sorted returns an entry for each row, in order.
func (r *Rows) sorted() []sortEntry {
	key := &r.order.Keys[0]
	column := routing.TableColumn{Shift: max(0, key.Type.Width-8)}
	if key.Type.IsBytes() {
		for _, row := range r.stored() {
			first, _ := nextCell(row)
			column.Shared = routing.SharedBytes([]scalar.Cell{column.Shared, first})
		}
	}
	entries := make([]sortEntry, 0, r.count)
	for start, row := range r.stored() {
		var prefix uint64
		flip := !key.NullsFirst
		if first, _ := nextCell(row); first != nil {
			prefix, flip = column.Prefix(key.Type, first), key.Descending
		}
		if flip {
			prefix = ^prefix
		}
		entries = append(entries, sortEntry{uint32(prefix >> 32), uint32(prefix), uint32(start)})
	}
	slices.SortFunc(entries, r.compareEntries)
	return entries
}

// compare is [routing.Order.Compare] for the rows with which a and b start.
func (r *Rows) compare(a, b []byte) (order int) {
	for k := 0; order == 0 && k < len(r.order.Keys); k++ {
		var x, y scalar.Cell
		x, a = nextCell(a)
		y, b = nextCell(b)
		order = r.order.Keys[k].Compare(x, y)
	}
	return order
}

// Format spells a row for a message, such as `city="Oslo", zip=null`, with its values as scheme files have them.
// A long string is cut, and ends in "...".
func Format(o routing.Order, row routing.Row) string {
	fields := make([]string, len(row))
	for k, c := range row {
		fields[k] = o.Keys[k].Name + "=" + show(o.Keys[k].Type, c)
	}
	return strings.Join(fields, ", ")
}

func show(t scalar.Type, c scalar.Cell) string {
	if c == nil {
		return "null"
	}
	start := shortened(&routing.Key{Type: t}, c, leastKept)
	text := t.Format(start)
	if t.Family == scalar.TextFamily {
		text = strconv.Quote(text)
	}
	if len(start) < len(c) {
		text += "..."
	}
	return text
}

// Values returns a row as Go values, or nil if it has a string that may have been cut to longest bytes.
func Values(o routing.Order, row routing.Row, longest int) []any {
	values := make([]any, len(row))
	for k, c := range row {
		if o.Keys[k].Type.Class == scalar.Bytes && len(c) >= longest {
			return nil
		}
		values[k] = o.Keys[k].Type.Value(c)
	}
	return values
}
