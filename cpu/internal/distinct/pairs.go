package distinct

import (
	"math/bits"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
)

// Pairs numbers pairs of numbers, from 0.
type Pairs struct {
	kernels *kernel.Set
	pairs   []uint64 // by number, with the first in the high half
	rows    int

	// While there can be few pairs, each has a place in a grid.
	grid  []uint32 // at first<<shift + second: the number plus 1, or 0
	shift int

	hashed bool
	words  Words // afterwards
	room   []uint64
}

const mostGrid = 1 << 16

// Reset forgets every pair, ready for about so many rows.
func (p *Pairs) Reset(kernels *kernel.Set, rows int) {
	p.kernels, p.rows = kernels, rows
	p.pairs, p.grid, p.shift, p.hashed = p.pairs[:0], p.grid[:0], 0, false
}

// Len returns how many numbers have been given.
func (p *Pairs) Len() int { return len(p.pairs) }

// Pair returns the one that has a number.
func (p *Pairs) Pair(number uint32) (first, second uint32) {
	return uint32(p.pairs[number] >> 32), uint32(p.pairs[number])
}

func pairOf(first, second uint32) uint64 { return uint64(first)<<32 | uint64(second) }

// Number replaces each first by the number of its pair. The firsts and the seconds lie below their counts, which never fall.
func (p *Pairs) Number(firsts, seconds []uint32, firstCount, secondCount int) {
	seconds = seconds[:len(firsts)]
	if !p.hashed {
		p.fit(firstCount, secondCount)
	}
	if p.hashed {
		p.room = p.room[:0]
		for i, first := range firsts {
			p.room = append(p.room, pairOf(first, seconds[i]))
		}
		p.words.Number(firsts, p.room)
		return
	}
	for i := 0; i < len(firsts); i++ {
		if i += p.kernels.InGrid(firsts[i:], seconds[i:], p.grid, 1<<p.shift); i < len(firsts) {
			cell := &p.grid[firsts[i]<<p.shift+seconds[i]]
			firsts[i] = p.add(pairOf(firsts[i], seconds[i]))
			*cell = firsts[i] + 1
		}
	}
}

func (p *Pairs) add(pair uint64) uint32 {
	p.pairs = append(p.pairs, pair)
	return uint32(len(p.pairs) - 1)
}

// fit makes the grid large enough, or else gives it up.
func (p *Pairs) fit(firstCount, secondCount int) {
	shift := bits.Len(uint(secondCount - 1))
	switch size := 1 << (bits.Len(uint(firstCount-1)) + shift); {
	case size == len(p.grid):
	case size > 0 && size <= min(mostGrid, 32*p.rows):
		p.grid, p.shift = cleared(p.grid, size), shift
		for number := range uint32(len(p.pairs)) {
			first, second := p.Pair(number)
			p.grid[first<<shift+second] = number + 1
		}
	default: // Meeting the same pairs in the same order gives them the same numbers.
		met := p.pairs
		p.hashed, p.pairs = true, p.pairs[:0]
		p.words.Reset(p.kernels, p.rows, p.add)
		p.words.Number(make([]uint32, len(met)), met)
	}
}
