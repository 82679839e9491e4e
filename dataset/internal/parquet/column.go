package parquet

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// shredded is some rows of a leaf, as Parquet has them: the levels of every value or null, and the values that are not null.
type shredded struct {
	def, rep []uint8 // rep is empty outside lists
	values   values
}

// A column reads a leaf ahead by whole rows. Like its pages it panics on damage.
type column struct {
	shredded
	leaf   *leaf
	pages  pages
	held   int // bytes of the pages, as the room has counted them
	parked parked
	begun  int // rows that start in what was read ahead
	ended  bool

	rowBytes   int // what a row took in the last record
	leastBytes int // what one takes in any, even if it is null

	// For a leaf that Arrow sees as a dictionary: the chunk's own entries in order, then any other values.
	entries dictionary
	seeded  bool            // the chunk's own have been added, or passed over
	shared  arrow.ArrayData // the entries as the last batch had them
}

func newColumn(l *leaf, room *room) *column {
	t := arrowtype.Values(l.field.Type)
	c := &column{leaf: l, pages: pages{leaf: l, room: room}}
	c.values.width = widthOf(t)
	if conversion := conversionOf(t, l.element); conversion != nil {
		c.pages.convert = func(into *values, stored values) {
			into.reset(widthOf(t))
			if !conversion.read(into.extend(stored.len()), stored) {
				panic(refusal{errInexact})
			}
		}
	} else if t.ID() == arrow.NULL {
		c.values.width = l.element.width()
	}
	return c
}

func (c *column) start(content *io.SectionReader, chunk *columnChunk) {
	c.pages.start(content, chunk)
	c.restart(c.values.width)
	c.parked, c.begun, c.ended, c.seeded = nil, 0, false, false
}

func dictionaryOf(l *leaf) *arrow.DictionaryType {
	d, _ := arrowtype.Storage(l.field.Type).(*arrow.DictionaryType)
	return d
}

func isOrdered(l *leaf) bool { return dictionaryOf(l) != nil && dictionaryOf(l).Ordered }

// seedEntries makes the chunk's dictionary the column's entries, unless it is large and its order has no meaning.
// Chunks often repeat a dictionary, and their records then share one copy of it.
func (c *column) seedEntries() {
	if c.seeded || dictionaryOf(c.leaf) == nil {
		return
	}
	c.seeded = true
	own := &c.pages.dictionary
	if own.len() > 0 && bytes.Equal(own.data, c.entries.data) && slices.Equal(own.offsets, c.entries.offsets) {
		return
	}
	c.dropEntries()
	if isOrdered(c.leaf) || weight(own) <= c.pages.room.entries {
		c.entries.reserve(own.len(), len(own.data))
		c.entries.encode(nil, own, own.len(), math.MaxInt)
	}
}

// dropEntries empties the entries without reusing their bytes, which records may share.
func (c *column) dropEntries() {
	c.entries.data = nil
	c.entries.reset(0)
	c.dropShared()
}

// prepareEntries readies the entries for the next record. If they have grown too many, it gets only those that it uses.
func (c *column) prepareEntries() {
	c.seedEntries()
	if isOrdered(c.leaf) {
		c.pages.room.checkOrdered(len(c.entries.data)+4*c.entries.len(), c.entries.len())
	} else if weight(&c.entries.values) > c.pages.room.entries {
		c.dropEntries()
	}
}

func (c *column) dropShared() {
	if c.shared != nil {
		c.shared.Release()
		c.shared = nil
	}
}

// rows returns the number of whole rows that have been read ahead.
func (c *column) rows() int {
	if c.leaf.rep > 0 && !c.ended {
		return max(c.begun-1, 0)
	}
	return c.begun
}

func (s *shredded) restart(width int) {
	s.def, s.rep = s.def[:0], s.rep[:0]
	s.values.reset(width)
}

func (s *shredded) size() int {
	return len(s.def) + len(s.rep) + len(s.values.data) + 4*len(s.values.offsets)
}

// readAhead reads until it has the wanted rows, or at least one and they take the given bytes.
func (c *column) readAhead(wanted, size int) error {
	for !c.ended && c.rows() < wanted && (c.rows() == 0 || c.size() < size) {
		levels := math.MaxInt
		if c.leaf.rep == 0 {
			levels = wanted - c.begun
		}
		c.step(levels, size)
		if len(c.values.data) > math.MaxInt32 || len(c.def) > math.MaxInt32 {
			return errors.New("a row holds more than 2 GiB")
		}
		if err := c.pages.room.budget.Check("one row", int64(c.size()-2*size), 2); err != nil {
			return err
		}
	}
	return nil
}

func (c *column) step(levels, size int) {
	before := len(c.def)
	if len(c.parked) > 0 {
		c.parked.step(&c.shredded, c.pages.room.stash)
	} else {
		c.ended = !c.pages.step(&c.shredded, levels, size)
	}
	switch {
	case c.leaf.rep == 0:
		c.begun = len(c.def)
	case len(c.rep) > 0 && c.rep[0] != 0:
		panic("it starts within a row")
	default:
		c.begun += count(c.rep[before:], 0)
	}
}

// front returns the levels of the first rows.
func (c *column) front(rows int) (def, rep []uint8) {
	if c.leaf.rep == 0 {
		return c.def[:rows], nil
	}
	end := len(c.rep)
	for range c.begun - rows {
		end = bytes.LastIndexByte(c.rep[:end], 0)
	}
	return c.def[:end], c.rep[:end]
}

// drop forgets the first rows, and gives up memory that they came nowhere near filling.
func (c *column) drop(rows int) {
	def, rep := c.front(rows)
	used := c.size()
	c.values.drop(count(def, c.leaf.def))
	c.def, c.rep = append(c.def[:0], c.def[len(def):]...), append(c.rep[:0], c.rep[len(rep):]...)
	c.begun -= rows
	if cap(c.def)+cap(c.rep)+c.values.held() > 4*used+c.pages.room.quota {
		c.def, c.rep = slices.Clone(c.def), slices.Clone(c.rep)
		c.values.data, c.values.offsets = slices.Clone(c.values.data), slices.Clone(c.values.offsets)
	}
}
