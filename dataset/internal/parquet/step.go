package parquet

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// stepLevels is the most levels that are decoded between two looks at the memory that they take.
const stepLevels = 4096

// step adds up to so many levels to some rows, with their values. It adds fewer if those would take much more than
// size bytes. It reports false at the end of the chunk.
func (p *pages) step(into *shredded, levels, size int) (more bool, err error) {
	defer catchDamage(&err)
	for p.left == 0 {
		if err := p.next(); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	fitting, err := p.fitting(size)
	if err != nil {
		return false, err
	}
	n := min(p.left, stepLevels, levels, fitting, 1+size/(2+into.values.width))
	def := extend(&into.def, n)
	p.left -= n
	if p.leaf.def == 0 {
		clear(def)
	} else if err := readRuns(&p.def, def); err != nil {
		return false, err
	}
	if p.leaf.rep > 0 {
		if err := readRuns(&p.rep, extend(&into.rep, n)); err != nil {
			return false, err
		}
	}
	return true, p.addValues(&into.values, count(def, p.leaf.def), size)
}

func count(levels []uint8, level uint8) int { return bytes.Count(levels, []byte{level}) }

// fitting returns how many values may be taken, at least one, if they are to take about the given size.
func (p *pages) fitting(size int) (int, error) {
	switch {
	case p.picks != nil:
		return 1 + size/(1+p.longest), nil
	case p.leaf.element.width() > 0:
		return p.left, nil
	}
	if err := p.refill(size); err != nil || p.ready.width > 0 || p.taken == p.ready.len() {
		return p.left, err
	}
	ends := p.ready.offsets[p.taken+1:]
	n, _ := slices.BinarySearch(ends, p.ready.offsets[p.taken]+uint32(min(size, blockBytes)))
	return max(n, 1), nil
}

// refill decodes more values if none is ready.
func (p *pages) refill(size int) error {
	if p.taken < p.ready.len() || p.decoder == nil {
		return nil
	}
	p.taken = 0
	return p.decode(&p.ready, p.decoder, min(size, blockBytes/2))
}

// addValues adds the page's next n values.
func (p *pages) addValues(into *values, n, size int) error {
	if n > 0 && p.picks != nil {
		return p.addPicked(into, n)
	}
	for n > 0 {
		if err := p.refill(size); err != nil {
			return err
		}
		some := min(n, p.ready.len()-p.taken)
		if some == 0 {
			return corrupt("a page has too few values")
		}
		into.addRange(&p.ready, p.taken, p.taken+some)
		p.taken, n = p.taken+some, n-some
	}
	return nil
}
