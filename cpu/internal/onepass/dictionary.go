package onepass

import (
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A dictionary numbers the entries of one dictionary column, from 1, so that rows of any batches can share a piece.
// Number 0 is a null row. While the batches have one dictionary, an entry's number is its index plus 1. Once they
// differ, the first stays as the base, and entries that it lacks are copied and get the numbers after its own. Unlike
// [reshape.Concat], it merges as the rows come, and so looks each entry up only once.
//
// If the dictionary is ordered, last is the longest so far, and every piece shares all of it. Base is then the latest
// shorter one, which is kept so that it is checked only once.
type dictionary struct {
	column    int          // among the flat ones
	like      batch.Column // the entries, with no buffers
	indexType arrow.Type
	width     int
	most      int // entries that an index can number
	ordered   bool
	allowance int // the most bytes of a dictionary that can be merged with another
	allocator memory.Allocator

	last     held     // the entries of the last batch
	numbered int      // rows, since none were held
	shared   held     // an ordered dictionary as pieces have it, once one has
	seen     []uint32 // the rows' numbers, while there is one dictionary and it has more entries than rows

	// Once dictionaries differ:
	base       held
	added      []entry
	numbers    map[string]uint32 // of the entries that rows may have used
	null       uint32            // the number of the entry that is null, if there is one
	addedBytes int
	ofLast     []uint32 // the number of each of last's entries, or 0 until a row uses it

	rows        []uint32 // the numbers of the batch in hand
	local       []uint32 // if the piece in hand has numbers of its own, what they stand for
	ranks, used []uint32 // scratch: all zero between calls, and empty
}

const (
	numberSize = 4
	// entryOverhead is about what an entry costs in the map of numbers.
	entryOverhead = 80
)

func newDictionary(c *batch.Column, column, allowance int, allocator memory.Allocator) *dictionary {
	t, entries := arrowtype.Storage(c.Type).(*arrow.DictionaryType), &c.Children[0]
	bits := 8 * c.Width
	if arrow.IsSignedInteger(t.IndexType.ID()) {
		bits--
	}
	return &dictionary{
		column: column, like: reshape.Blank(&entries.Column),
		indexType: t.IndexType.ID(), width: c.Width, most: int(min(int64(1)<<min(bits, 32), math.MaxInt)),
		ordered: t.Ordered, allowance: allowance, allocator: allocator,
	}
}

// count returns the highest number.
func (d *dictionary) count() int {
	if d.numbers != nil {
		return d.base.Len + len(d.added)
	}
	return d.last.Len
}

// entry returns the one that a number stands for in the piece in hand.
func (d *dictionary) entry(number uint32) entry {
	if d.local != nil {
		number = d.local[number]
	}
	switch i := int(number - 1); {
	case d.numbers == nil:
		return d.last.entries.At(i)
	case i < d.base.Len:
		return d.base.entries.At(i)
	default:
		return d.added[i-d.base.Len]
	}
}

// allBytes returns the most bytes of entries that a piece could have of its own.
func (d *dictionary) allBytes() int {
	switch {
	case d.ordered:
		return 0
	case d.numbers == nil:
		return entryBytes(&d.last.Child)
	default:
		return entryBytes(&d.base.Child) + d.addedBytes
	}
}

// sizeWith returns about the bytes that d holds after so many more rows with these entries, or 0 if it has only those.
// It returns false if those rows cannot share a piece with the rows that are held.
func (d *dictionary) sizeWith(entries *batch.Child, rows int) (size int, ok bool) {
	mapped := len(d.numbers)
	switch same := d.last.is(entries); {
	case d.numbered == 0, same && d.numbers == nil, d.ordered && d.base.is(entries):
		return 0, true
	case d.ordered:
		return 0, checkEntries(entries) == nil && d.last.startsLike(entries)
	case d.numbers == nil:
		mapped = min(d.numbered, d.last.Len)
	}
	coming := min(rows, entries.Len)
	size = entryBytes(entries)
	size += coming*(size/max(entries.Len, 1)) + entries.Len*numberSize
	return size + d.allBytes() + (mapped+coming)*entryOverhead, true
}

// number returns the number of each row of a column, once it has checked them.
func (d *dictionary) number(c *batch.Column, rows int) ([]uint32, error) {
	entries := &c.Children[0]
	if known := d.ordered && d.base.Len > 0 && d.base.is(entries); !known && !d.last.is(entries) {
		if err := checkEntries(entries); err != nil {
			return nil, err
		}
		d.adopt(entries, rows)
	}
	d.rows = slices.Grow(d.rows[:0], rows)[:rows]
	if bad := readers[d.indexType](d.rows, c); bad >= 0 {
		return nil, reshape.ReferenceError(c, bad)
	}
	switch {
	case d.numbers != nil:
		for i, own := range d.rows {
			if own != 0 {
				d.rows[i] = d.numberOfLast(int(own - 1))
			}
		}
	case !d.ordered && d.numbered+rows < d.last.Len && entryBytes(&d.last.Child) <= d.allowance:
		d.seen = append(d.seen, d.rows...)
	}
	d.numbered += rows
	return d.rows, nil
}

// readers set each row's index plus 1, or 0 for null. They return the first row whose index is out of range, or -1.
var readers = map[arrow.Type]func([]uint32, *batch.Column) int{
	arrow.INT8: read[int8], arrow.INT16: read[int16], arrow.INT32: read[int32], arrow.INT64: read[int64],
	arrow.UINT8: read[uint8], arrow.UINT16: read[uint16], arrow.UINT32: read[uint32], arrow.UINT64: read[uint64],
}

func read[Index arrow.IntType | arrow.UintType](numbers []uint32, c *batch.Column) int {
	validity, count := batch.Bytes(c.Validity), uint64(c.Children[0].Len)
	for i, index := range mem.View[Index](batch.Bytes(c.Values))[c.Offset:][:len(numbers)] {
		switch {
		case validity != nil && bitutil.BitIsNotSet(validity, c.Offset+i):
			numbers[i] = 0
		case uint64(index) >= count:
			return i
		default:
			numbers[i] = uint32(index) + 1
		}
	}
	return -1
}

// adopt goes on to other entries, for so many rows.
func (d *dictionary) adopt(entries *batch.Child, rows int) {
	switch {
	case d.numbered == 0:
	case d.ordered && entries.Len < d.last.Len:
		d.base.hold(entries)
		return
	case !d.ordered && d.numbers == nil:
		d.base, d.last = d.last, held{}
		d.numbers = map[string]uint32{}
		if d.numbered >= d.base.Len {
			d.seen = d.seen[:0]
			for i := range d.base.Len {
				d.seen = append(d.seen, uint32(i+1))
			}
		}
		slices.Sort(d.seen)
		for _, number := range slices.Compact(d.seen) {
			if number != 0 {
				d.remember(d.base.entries.At(int(number-1)), number)
			}
		}
	}
	d.releaseLast()
	d.last.hold(entries)
	if d.numbers == nil {
		return
	}
	d.ofLast = append(d.ofLast[:0], make([]uint32, entries.Len)...)
	for i := 0; entries.Len <= rows && i < entries.Len; i++ { // where that is cheap, they keep their order
		d.numberOfLast(i)
	}
}

func (d *dictionary) numberOfLast(index int) uint32 {
	if d.ofLast[index] == 0 {
		d.ofLast[index] = d.numberOf(d.last.entries.At(index))
	}
	return d.ofLast[index]
}

// numberOf returns an entry's number. If it has none yet, it is copied and gets the next.
func (d *dictionary) numberOf(e entry) uint32 {
	number := d.null
	if e != nil {
		number = d.numbers[string(e)]
	}
	if number != 0 {
		return number
	}
	e = slices.Clone(e)
	d.added, d.addedBytes = append(d.added, e), d.addedBytes+d.sizeOf(e)
	d.remember(e, uint32(d.count()))
	return uint32(d.count())
}

// remember keeps e's memory, which must last until the next restart.
func (d *dictionary) remember(e entry, number uint32) {
	if e == nil {
		d.null = number
	} else {
		d.numbers[unsafe.String(unsafe.SliceData(e), len(e))] = number
	}
}

// sizeOf returns the bytes that an entry takes in a piece.
func (d *dictionary) sizeOf(e entry) int {
	if d.like.Shape == layout.Variable {
		return d.like.Width + len(e)
	}
	return d.like.Width
}

// restart is for when no rows are held.
func (d *dictionary) restart() {
	d.base.drop()
	d.numbered, d.seen = 0, d.seen[:0]
	d.added, d.addedBytes = nil, 0
	d.numbers, d.null = nil, 0
}

func (d *dictionary) releaseLast() {
	d.last.drop()
	d.shared.drop()
}
