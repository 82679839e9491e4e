package onepass

// This is how the numbers of a piece's rows become its indices and its dictionary.

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/renumber"
)

// localize numbers a piece's rows afresh, in the same order, if a rank for every entry would take more than so many
// bytes.
func (d *dictionary) localize(numbers []uint32, room int) {
	d.local = nil
	if d.ordered || d.count() <= max(room/numberSize, len(numbers)) {
		return
	}
	d.local = renumber.Densely(numbers)
	if d.local[0] != 0 { // which stands for null
		d.local = slices.Insert(d.local, 0, 0)
		for i := range numbers {
			numbers[i]++
		}
	}
}

// inPiece returns the highest number that the piece in hand may have.
func (d *dictionary) inPiece() int {
	if d.local != nil {
		return len(d.local) - 1
	}
	return d.count()
}

// mark lists the numbers that the rows use and that are not marked yet. It returns the bytes of their entries.
func (d *dictionary) mark(numbers []uint32) (bytes int) {
	if missing := d.inPiece() + 1 - len(d.ranks); missing > 0 {
		d.ranks = append(d.ranks, make([]uint32, missing)...)
	}
	before := len(d.used)
	for _, number := range numbers {
		if d.ranks[number] == 0 && number != 0 {
			d.ranks[number], d.used = 1, append(d.used, number)
		}
	}
	for _, number := range d.used[before:] {
		bytes += d.sizeOf(d.entry(number))
	}
	return bytes
}

func (d *dictionary) unmark() {
	for _, number := range d.used {
		d.ranks[number] = 0
	}
	d.used = d.used[:0]
}

// rebuild gives a column that has no buffers yet the rows of a piece, which fit. Unless it is ordered, its dictionary
// has only the entries that they use, in their old order.
func (d *dictionary) rebuild(c *batch.Column, numbers []uint32) {
	c.Children = []batch.Child{{Column: d.like}}
	var ranks []uint32
	if d.ordered {
		if d.shared.Type == nil {
			d.shared.Column = d.like
			setTight(&d.shared.Child, d.allocator, &d.last)
		}
		c.Children[0] = retained(&d.shared.Child)
	} else {
		defer d.unmark()
		if len(d.used) == 0 { // unless fit has marked them
			d.mark(numbers)
		}
		d.rank()
		ranks = d.ranks
		setEntries(&c.Children[0], d.allocator, len(d.used), func(i int) entry { return d.entry(d.used[i]) })
	}
	c.Values = batch.NewBuffer(d.allocator, len(numbers)*d.width)
	c.Nulls = writers[d.width](batch.Bytes(c.Values), numbers, ranks)
	if c.Nulls > 0 {
		c.Validity = batch.NewBuffer(d.allocator, (len(numbers)+7)/8)
		setBits(batch.Bytes(c.Validity), len(numbers), func(i int) bool { return numbers[i] != 0 })
	}
}

// rank sorts the numbers that are marked, and ranks them from 1.
func (d *dictionary) rank() {
	const sweepsFaster = 32 // than it sorts, up to so many entries for each that is used
	if d.inPiece() > sweepsFaster*len(d.used) {
		slices.Sort(d.used)
	} else {
		d.used = d.used[:0]
		for number, marked := range d.ranks[:d.inPiece()+1] {
			if marked != 0 {
				d.used = append(d.used, uint32(number))
			}
		}
	}
	for i, number := range d.used {
		d.ranks[number] = uint32(i + 1)
	}
}

// writers turn numbers into indices of a width, through their ranks if there are any, and return the nulls.
var writers = [...]func([]byte, []uint32, []uint32) int{1: write[uint8], 2: write[uint16], 4: write[uint32], 8: write[uint64]}

func write[Index arrow.UintType](dst []byte, numbers, ranks []uint32) (nulls int) {
	indices := mem.View[Index](dst)[:len(numbers)]
	for i, number := range numbers {
		if ranks != nil {
			number = ranks[number]
		}
		if number == 0 {
			nulls++
		}
		indices[i] = Index(max(number, 1) - 1)
	}
	return nulls
}
