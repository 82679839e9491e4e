package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"
)

// stepLevels is the most levels that are decoded between two looks at the memory that they take.
const stepLevels = 4096

// shredded is some rows of a leaf, as Parquet has them: the levels of every slot, and the values that are not null.
type shredded struct {
	def, rep []uint8 // rep is empty outside lists
	values   values
}

// A column reads a leaf ahead by whole rows.
type column struct {
	shredded
	leaf  *leaf
	pages pages
	begun int // rows that start in what was read ahead
	ended bool

	// For a leaf that Arrow sees as a dictionary: the chunk's own entries in order, then any other values.
	entries dictionary
	shared  arrow.ArrayData // the entries as the last batch had them
}

func newColumn(l *leaf) *column {
	t := valuesOf(l.field.Type)
	c := &column{leaf: l, pages: pages{leaf: l}}
	c.values.width = widthOf(t)
	if conversion := conversionOf(t, l.element); conversion != nil {
		c.pages.convert = func(into *values, stored values) error {
			if *into = into.emptied(widthOf(t)); !conversion.read(into.extend(stored.len()), stored) {
				return errInexact
			}
			return nil
		}
	} else if t.ID() == arrow.NULL {
		c.values.width = l.element.width()
	}
	return c
}

func columnError(l *leaf, err error) error { return fmt.Errorf("column %q: %w", l.name(), err) }

func (c *column) start(content *io.SectionReader, chunk *format.ColumnChunk) {
	c.pages.start(content, chunk)
	c.shredded = shredded{c.def[:0], c.rep[:0], c.values.emptied(c.values.width)}
	c.begun, c.ended = 0, false
	c.entries.reset(0)
	c.dropShared()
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

func (s *shredded) size() int {
	return len(s.def) + len(s.rep) + len(s.values.data) + 4*len(s.values.offsets)
}

// readAhead reads until it has the wanted rows, or at least one and they take the given bytes.
func (c *column) readAhead(wanted, size int) error {
	p := &c.pages
	for !c.ended && c.rows() < wanted && (c.rows() == 0 || c.size() < size) {
		if p.left == 0 {
			if err := p.next(); errors.Is(err, io.EOF) {
				c.ended = true
			} else if err != nil {
				return err
			}
			continue
		}
		n := min(p.left, stepLevels, 1+size/(1+p.longest))
		if c.leaf.rep == 0 {
			n = min(n, wanted-c.begun)
		}
		if err := c.step(n); err != nil {
			return err
		}
	}
	return nil
}

func (c *column) step(n int) error {
	p, def, begun := &c.pages, extend(&c.def, n), n
	if c.leaf.def == 0 {
		clear(def)
	} else if err := readRuns(&p.def, def); err != nil {
		return err
	}
	if c.leaf.rep > 0 {
		rep := extend(&c.rep, n)
		if err := readRuns(&p.rep, rep); err != nil {
			return err
		}
		if begun = count(rep, 0); c.rep[0] != 0 {
			return corrupt("it starts within a row")
		}
	}
	p.left, c.begun = p.left-n, c.begun+begun
	if err := p.takeValues(&c.values, count(def, c.leaf.def)); err != nil {
		return err
	}
	if len(c.values.data) > math.MaxInt32 || len(c.def) > math.MaxInt32 {
		return errors.New("a row holds more than 2 GiB")
	}
	return nil
}

func count(levels []uint8, level uint8) int { return bytes.Count(levels, []byte{level}) }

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

// drop forgets the first rows.
func (c *column) drop(rows int) {
	def, rep := c.front(rows)
	c.values.drop(count(def, c.leaf.def))
	c.def, c.rep = append(c.def[:0], c.def[len(def):]...), append(c.rep[:0], c.rep[len(rep):]...)
	c.begun -= rows
}
