package reshape

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
)

// vectors is a machine, and the operations that are built from its own.
type vectors struct{ Machine }

func (m vectors) ok() bool { return m.Err() == nil }

func (m vectors) temporary(n int) Ints { return Ints{Buffer: m.Scratch(8 * n), Len: n, Width: 8} }

// apply returns a new vector, as long as b.
func (m vectors) apply(op Op, a, b Ints) Ints {
	dst := m.temporary(b.Len)
	m.Compute(op, dst, a, b)
	return dst
}

func (m vectors) store(dst, src Ints) { m.Compute(Lookup, dst, src, Counting(0, dst.Len)) }

// lookup returns table[positions[i]].
func (m vectors) lookup(table, positions Ints) Ints {
	if positions.counts() {
		return table.Slice(positions.Base, positions.Len)
	}
	return m.apply(Lookup, table, positions)
}

func (m vectors) times(v Ints, factor int) Ints {
	if v.Buffer == nil {
		v.Base, v.Step = v.Base*factor, v.Step*factor
		return v
	}
	return m.apply(Mul, Constant(factor, v.Len), v)
}

// at fetches one element to the host.
func (m vectors) at(v Ints, i int) int {
	if v = v.Slice(i, 1); v.Buffer == nil || !m.ok() {
		return v.Base
	}
	var word [8]byte
	copy(word[8-v.Width:], m.Download(v.Buffer, v.At*v.Width, v.Width))
	return v.Base + int(int64(binary.LittleEndian.Uint64(word[:]))>>(64-8*v.Width))
}

func (m vectors) table(values []int64) Ints {
	return Ints{Buffer: m.Upload(batch.View[byte](values)), Len: len(values), Width: 8}
}

// sums returns the running sums of a vector that is not empty, and their total.
func (m vectors) sums(v Ints) (Ints, int) {
	sums := m.temporary(v.Len)
	m.Scan(sums, v)
	return sums, m.at(sums, v.Len-1)
}

// Where returns the running sums of flags that are 0 or 1, and the positions of the ones.
func Where(machine Machine, flags Ints) (sums, positions Ints) {
	m := vectors{machine}
	sums, total := m.sums(flags)
	return sums, m.apply(Search, sums, Counting(0, total))
}

// spans selects sizes[i] elements from each starts[i].
func (m vectors) spans(starts, sizes Ints) Selection {
	ends, total := m.sums(sizes)
	return Selection{starts, ends, total}
}

// positions returns where each selected element lies in the source.
func (m vectors) positions(s Selection) Ints {
	switch {
	case s.IsSpan():
		return Counting(s.Starts.Base, s.Len)
	case s.IsEach():
		return s.Starts
	}
	spans, all := s.Starts.Len, Counting(0, s.Len)
	shifts := m.temporary(spans) // from a position in the result to one in the source
	m.store(shifts.Slice(0, 1), s.Starts)
	m.Compute(Sub, shifts.Slice(1, spans-1), s.Starts.Slice(1, spans-1), s.Ends.Slice(0, spans-1))
	positions := m.lookup(shifts, m.apply(Search, s.Ends, all))
	m.Compute(Add, positions, positions, all)
	return positions
}

// Validity returns 1 for each valid row of a column, from its row 0. The length is for the caller to set, as it is for
// the other vectors that a column stores.
func Validity(c *batch.Column) Ints {
	if c.Validity == nil {
		return Constant(1, 0)
	}
	return Ints{Buffer: c.Validity, At: c.Offset}
}

func offsetsOf(c *batch.Column) Ints {
	if c.Shape == batch.DenseUnion {
		return Ints{Buffer: c.Offsets, At: c.Offset, Width: 4}
	}
	return Ints{Buffer: c.Offsets, At: c.Offset, Width: c.Width}
}

func valuesOf(c *batch.Column) Ints {
	v := Ints{Buffer: c.Values, At: c.Offset, Width: c.Width, Unsigned: c.Width == 1}
	if dictionary, ok := batch.Storage(c.Type).(*arrow.DictionaryType); ok {
		v.Unsigned = arrow.IsUnsignedInteger(dictionary.IndexType.ID())
	}
	return v
}

// greatest returns the most that an element of v can be, or at least more than any length.
func greatest(v Ints) int {
	if v.Unsigned && v.Width < 8 {
		return 1<<(8*v.Width) - 1
	}
	return 1<<(8*v.Width-1) - 1
}

// fits fails unless an element of v can be value.
func (m vectors) fits(c *batch.Column, v Ints, value int, what string) {
	if value > greatest(v) {
		m.overflow(c, "its %s would reach %d, and the most is %d", what, value, greatest(v))
	}
}

func (m vectors) overflow(c *batch.Column, format string, args ...any) {
	err := fmt.Errorf("%w: %s", batch.ErrOverflow, fmt.Sprintf(format, args...))
	m.Fail(&batch.ColumnError{Column: c.Name, Row: batch.NoRow, Err: err})
}
