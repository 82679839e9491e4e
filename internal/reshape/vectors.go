package reshape

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// vectors is a machine, and the operations that are built from its own.
type vectors struct{ Machine }

func (m vectors) ok() bool { return m.Err() == nil }

// Temporary returns a scratch vector for numbers that are not negative.
func Temporary(m Machine, n, width int) Ints {
	return Ints{Buffer: m.Scratch(n * width), Len: n, Width: width, Unsigned: width < 8}
}

// The widths of temporary vectors.
const (
	flagWidth     = 1
	positionWidth = 4 // holds layout.MaxItems
	wordWidth     = 8
)

// WidthFor returns the width of positions that go up to most.
func WidthFor(most int) int {
	if int64(most) > layout.MaxItems {
		return wordWidth
	}
	return positionWidth
}

// like returns a scratch vector whose elements are stored as those of v are.
func (m vectors) like(v Ints, n int) Ints {
	like := Temporary(m, n, v.Width)
	like.Unsigned = v.Unsigned
	return like
}

func unsigned(v Ints) Ints {
	v.Unsigned = true
	return v
}

// apply returns a new vector, as long as b.
func (m vectors) apply(op Op, width int, a, b Ints) Ints {
	dst := Temporary(m, b.Len, width)
	m.Compute(op, dst, a, b)
	return dst
}

func (m vectors) store(dst, src Ints) { m.Compute(Add, dst, src, Ints{}) }

// stored returns the ends of a selection in a form that can be searched.
func (m vectors) stored(v Ints) Ints {
	if v.Buffer != nil && v.Times <= 1 {
		return v
	}
	return m.apply(Add, positionWidth, Ints{}, v)
}

func times(v Ints, factor int) Ints {
	v.Base, v.Step, v.Times = v.Base*factor, v.Step*factor, max(v.Times, 1)*uint32(factor)
	if v.Stairs != nil {
		v.Stairs = &Stairs{v.Stairs.Ends, scaled(v.Stairs.Amounts, factor)}
	}
	return v
}

func scaled(list []int, factor int) []int {
	return listOf(len(list), func(i int) int { return list[i] * factor })
}

// computeEach is Compute with a(i) for the elements from bounds[i] up to bounds[i+1].
func (m vectors) computeEach(op Op, dst Ints, bounds []int, a func(i int) Ints, b Ints) {
	switch {
	case dst.Len == 0:
	case len(bounds) == 2:
		m.Compute(op, dst, a(0), b)
	default:
		m.ComputeEach(op, dst, listOf(len(bounds)-1, a), bounds, b)
	}
}

// plusEach returns v with amount(i) added to the elements from bounds[i] up to bounds[i+1].
func (m vectors) plusEach(v Ints, bounds []int, amount func(i int) int) Ints {
	if v.Len == 0 {
		return v
	}
	first, n := amount(0), len(bounds)-1
	for i := range n {
		if amount(i) == first {
			continue
		}
		if v.Stairs != nil {
			v = m.apply(Add, wordWidth, Ints{}, v)
		}
		v.Stairs = &Stairs{listOf(n, func(i int) int { return v.At + bounds[i+1] }), listOf(n, amount)}
		return v
	}
	return v.Plus(first)
}

func listOf[T any](n int, item func(i int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = item(i)
	}
	return list
}

// boundsOf lays n things of the given sizes end to end, and returns where each starts and the last ends.
func boundsOf(n int, size func(i int) int) []int {
	bounds := make([]int, n+1)
	for i := range n {
		bounds[i+1] = bounds[i] + size(i)
	}
	return bounds
}

func last(bounds []int) int { return bounds[len(bounds)-1] }

// Uploaded returns a scratch vector with some values, which must not change.
func Uploaded(m Machine, values []int64) Ints {
	return Ints{Buffer: m.Upload(mem.View[byte](values)), Len: len(values), Width: 8}
}

func (m vectors) tableOf(n int, value func(i int) int) Ints {
	return Uploaded(m, listOf(n, func(i int) int64 { return int64(value(i)) }))
}

// numbers fetches a temporary vector of words to the host.
func (m vectors) numbers(v Ints) []int {
	words := mem.View[int64](m.Download(v.Buffer, 8*v.At, 8*v.Len))
	if !m.ok() {
		return make([]int, v.Len)
	}
	return listOf(v.Len, func(i int) int { return int(words[i]) })
}

// sum sets the running sums of v, and returns the sum of the elements before each of the bounds. The sums are words or
// positions, and so stop at a number that no offset of their width can be.
func (m vectors) sum(sums, v Ints, bounds []int) (marks []int) {
	if v.Len == 0 {
		return make([]int, len(bounds))
	}
	m.Scan(sums, v)
	marks = m.Fetch(listOf(len(bounds), func(i int) Ints {
		if bounds[i] == 0 {
			return Constant(0, 1)
		}
		return sums.Slice(bounds[i]-1, 1)
	}))
	for i := range marks {
		marks[i] &= sums.Greatest() // they have come as signed numbers
	}
	return marks
}

// Where returns the running sums of flags that are 0 or 1, and the positions of the ones.
func Where(m Machine, flags Ints) (sums, positions Ints) {
	sums, positions, _ = vectors{m}.where(flags, []int{flags.Len})
	return sums, positions
}

// where also returns the count of ones before each of the bounds, of which the last is the length.
func (m vectors) where(flags Ints, bounds []int) (sums, positions Ints, marks []int) {
	sums = Temporary(m, flags.Len, positionWidth)
	marks = m.sum(sums, flags, bounds)
	return sums, m.apply(Search, WidthFor(flags.Len), sums, Counting(0, last(marks))), marks
}

// stops sets dst to where each span of a selection ends in its source.
func (m vectors) stops(dst Ints, s Selection) {
	later := dst.Slice(1, dst.Len-1)
	m.Compute(Add, dst, s.Starts, s.Ends)
	m.Compute(Sub, later, later, s.Ends)
}

// Validity returns 1 for each valid row of a column, from its row 0. The length is for the caller to set, as it is for
// the other vectors that a column stores.
func Validity(c *batch.Column) Ints {
	if c.Validity == nil {
		return Constant(1, 0)
	}
	return Ints{Buffer: c.Validity, At: c.Offset}
}

// validRows is [Validity] for a span of rows of any shape.
func validRows(c *batch.Column, first, n int) Ints {
	if c.Shape == layout.Empty || n == 0 {
		return Constant(0, n)
	}
	return Validity(c).Slice(first, n)
}

func offsetsOf(c *batch.Column) Ints {
	if c.Shape == layout.DenseUnion {
		return Ints{Buffer: c.Offsets, At: c.Offset, Width: 4}
	}
	return Ints{Buffer: c.Offsets, At: c.Offset, Width: c.Width}
}

func valuesOf(c *batch.Column) Ints {
	return Ints{Buffer: c.Values, At: c.Offset, Width: c.Width, Unsigned: IsUnsigned(c)}
}

// IsUnsigned reports whether a column's dictionary indices, sizes, run ends or type codes are read without a sign.
func IsUnsigned(c *batch.Column) bool {
	if dictionary, ok := arrowtype.Storage(c.Type).(*arrow.DictionaryType); ok {
		return arrow.IsUnsignedInteger(dictionary.IndexType.ID())
	}
	return c.Width == 1
}

// fits fails unless an element of v can be value.
func (m vectors) fits(c *batch.Column, v Ints, value int, what string) {
	if value > v.Greatest() {
		m.Fail(OverflowError(c, what, v.Greatest()))
	}
}
