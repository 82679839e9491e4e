// Package reshape knows what each Arrow layout takes to be checked, gathered and concatenated.
//
// The backends scatter flat columns with kernels of their own. Everything else is written here, once, as a sequence of
// simple vector operations that a [Machine] carries out where the data is. So the host and the device cannot disagree.
//
// Scratch memory goes by the size of the data. So a vector is no wider than what it is made from, operations work in
// place and in the result where they can, and the items of a list stay spans of a [Selection].
package reshape

import "github.com/cleave-go/cleave/batch"

// A Machine does vector operations on buffers in its own memory, for the length of one call. It keeps its first
// error. After that it does nothing: its buffers are empty, its numbers zero, and it finds no fault.
//
// An operation that answers with numbers or bytes makes a device wait, so each takes many questions at once. A check
// does not wait. Its fault may become the machine's error only at the next answer, and no operation follows a bad
// position meanwhile.
type Machine interface {
	Fail(error)
	Err() error

	// Output returns a buffer for a result, whose padding is zero. The machine holds it until the call ends.
	Output(size int) batch.Buffer
	// Scratch is Output for a buffer that is not part of any result.
	Scratch(size int) batch.Buffer
	// Hold takes over a reference, and releases it when the call ends.
	Hold(batch.Buffer)
	// Upload returns a scratch buffer with the contents of data, which must not change.
	Upload(data []byte) batch.Buffer
	// Download returns size bytes of a buffer, which must not be changed.
	Download(b batch.Buffer, offset, size int) []byte

	// Fetch returns the first element of each of some vectors that are signed, and 4 or 8 bytes wide if they are stored.
	Fetch(vectors []Ints) []int
	// CountBits returns the number of set elements in each bitmap.
	CountBits(bitmaps ...Ints) []int
	// Each calls work for every i below n. The calls must not depend on each other: they take turns, so that one wait
	// serves them all.
	Each(n int, work func(i int))

	// Compute sets each element of dst, modulo its width. A bitmap must have been cleared. Here and in Scan and Rank,
	// dst may be an operand that is read in step with it.
	Compute(op Op, dst, a, b Ints)
	// ComputeEach is Compute with a[i], from its own start, for the elements from bounds[i] up to bounds[i+1].
	ComputeEach(op Op, dst Ints, a []Ints, bounds []int, b Ints)
	// Select is ComputeEach of a Lookup for the elements of a selection. It adds shifts[i] to those of span i.
	Select(dst Ints, a []Ints, bounds []int, elements Selection, shifts Ints)
	// Place sets dst[positions[i]] to values[i], unless that is 0.
	Place(dst, values, positions Ints)
	// Scan sets dst[i] to the sum of src[0] to src[i], or to the most that it can hold.
	Scan(dst, src Ints)
	// Rank returns the distinct values that are valid, ascending, and for those sets dst[i] to how many are at most
	// values[i]. They lie between 1 and limit, and the others between 1 and limit+1.
	Rank(dst, values, valid Ints, limit int) Ints

	// CheckOrder blames the least of the valid rows for which a <= b <= c does not hold. They count as unsigned
	// numbers, so that a negative is above all.
	CheckOrder(a, b, c, valid Ints, rows Selection, blame Blame)
	// CheckOffsets blames the first i for which 0 <= offsets[i] <= offsets[i+1] <= limit does not hold. If they
	// must be tight, it also blames a first offset other than 0 and a last other than limit.
	CheckOffsets(offsets Ints, limit int, tight bool, blame Blame)

	// Splice copies stretches to dst. A device gathers those of many calls into one launch, and with them the work of
	// Fetch, CountBits and CheckOffsets. So none of those may read what a stretch writes, unless another operation
	// comes between them, such as Fence.
	Splice(dst batch.Buffer, stretches ...Stretch)
	// Fence puts the stretches so far before all that follows.
	Fence()
	// Copy fills dst with selected elements of a given width. Those from bounds[i] up to bounds[i+1] come from
	// sources[i], whose At counts such elements.
	Copy(dst batch.Buffer, sources []Ints, bounds []int, width int, elements Selection)

	// MeasureViews blames the least of the rows whose view points outside its data. Unless sizes has no buffer, it
	// also sets the bytes that each row has outside its view. Null rows have none.
	MeasureViews(sizes Ints, views Views, blame Blame)
	// CopyViews copies views that have passed MeasureViews to dst. The long strings go to data, where they finish at
	// ends, and their views point shifts further on. A null row's view is zero.
	CopyViews(dst, data batch.Buffer, views Views, ends, shifts Ints)
}

// A Blame makes the error for a row that has failed a check.
type Blame func(row int) error

// A Stretch is a vector to be copied as it is stored, but for its Base, which only widths of 4 and 8 may have. Without
// a buffer it is zeros, or a bitmap of all ones.
type Stretch struct {
	From Ints
	To   int  // in elements
	Pads bool // whether zeros follow, up to the next multiple of [mem.Alignment] bytes
}

// Views are some rows of Viewed columns. Those from Bounds[i] up to Bounds[i+1] are rows of Columns[i], counted from
// its row Origins[i], which may lie outside it.
type Views struct {
	Columns []*batch.Column
	Bounds  []int
	Origins []int
	Rows    Ints
}

// Op is what [Machine.Compute] puts in dst[i].
type Op uint8

// The operations.
const (
	Add    Op = iota // a[i] + b[i]
	Sub              // a[i] - b[i]
	Mul              // a[i] * b[i]
	Min              // the lesser of a[i] and b[i]
	Equal            // 1 if a[i] == b[i], and otherwise 0
	Lookup           // a[b[i]]
	Search           // how many of a, which ascends, are at most b[i]
)

// Ints is a vector of integers: element i is what is stored at At+i, plus Base + i*Step. Without a buffer nothing is
// stored, and so constants and counting cost no memory.
type Ints struct {
	Buffer     batch.Buffer
	At, Len    int
	Base, Step int
	Width      int // 1, 2, 4 or 8 bytes, or 0 for a bitmap
	Unsigned   bool

	// These save a copy, of a vector that is neither a stretch, nor fetched, nor looked into by position.
	Times  uint32  // unless it is 0, what is stored counts so many times
	Stairs *Stairs // optional
}

// Stairs add Amounts[k] to the elements of a vector for which At+i is below Ends[k], and no end before that.
type Stairs struct{ Ends, Amounts []int }

// Constant returns a vector of n equal elements.
func Constant(value, n int) Ints { return Ints{Base: value, Len: n} }

// Counting returns first, first+1 and so on.
func Counting(first, n int) Ints { return Ints{Base: first, Step: 1, Len: n} }

// Slice returns n elements of v, from element from.
func (v Ints) Slice(from, n int) Ints {
	v.At, v.Base, v.Len = v.At+from, v.Base+from*v.Step, n
	return v
}

// Plus returns v with a constant added.
func (v Ints) Plus(constant int) Ints {
	v.Base += constant
	return v
}

// isLinear reports whether Base and Step are all there is to v.
func (v Ints) isLinear() bool { return v.Buffer == nil && v.Stairs == nil }

func (v Ints) counts() bool { return v.isLinear() && v.Step == 1 }

// Greatest returns the most that an element of v can hold, or at least more than any length.
func (v Ints) Greatest() int {
	if v.Unsigned && v.Width < 8 {
		return 1<<(8*v.Width) - 1
	}
	return 1<<(8*v.Width-1) - 1
}

// A Selection is spans of consecutive elements, laid end to end: span i starts at Starts[i] in the source, and
// finishes at Ends[i] in the result, which has Len elements.
type Selection struct {
	Starts, Ends Ints
	Len          int
}

// Each selects single elements.
func Each(positions Ints) Selection {
	return Selection{positions, Counting(1, positions.Len), positions.Len}
}

// IsSpan reports whether s is the one span that starts at s.Starts.Base.
func (s Selection) IsSpan() bool { return s.Starts.Len == 1 && s.Starts.isLinear() }

// IsEach reports whether every span has one element.
func (s Selection) IsEach() bool { return s.Ends.counts() && s.Ends.Base == 1 }
