package distinct

import (
	"math/bits"
	"math/rand/v2"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
)

// Words remembers a number for each 64-bit word. It asks its caller for that when it first meets the word.
type Words struct {
	kernels  *kernel.Set
	numberOf func(word uint64) uint32
	rows     int

	// While all the words lie near the first, as days and codes do, they need no hash.
	window []uint32 // for the words from base on: the number plus 1, or 0
	base   uint64
	state  state

	cells  []wordCell // afterwards
	spare  []wordCell // room in which to grow
	filled int
}

type state uint8

const (
	empty state = iota
	near
	far
)

type wordCell struct {
	word   uint64
	number uint32 // plus 1, so that 0 is an empty cell
}

const mostWindow = 1 << 13

// Reset forgets every word, ready for about so many rows.
func (w *Words) Reset(kernels *kernel.Set, rows int, numberOf func(word uint64) uint32) {
	w.kernels, w.numberOf, w.rows, w.state = kernels, numberOf, rows, empty
}

// Number sets the number of each word.
func (w *Words) Number(numbers []uint32, words []uint64) {
	if w.state == empty && len(words) > 0 {
		w.window = cleared(w.window, min(8*w.rows, mostWindow))
		w.base, w.state = words[0]-uint64(len(w.window)/2), near
	}
	i := 0
	for ; w.state == near; i++ {
		if i += w.kernels.InWindow(numbers[i:], words[i:], w.window, w.base); i == len(words) {
			return
		}
		at := words[i] - w.base
		if at >= uint64(len(w.window)) {
			w.leaveWindow()
			break
		}
		numbers[i] = w.numberOf(words[i])
		w.window[at] = numbers[i] + 1
	}
	for ; i < len(words); i++ {
		if i += inFirstCells(numbers[i:], words[i:], w.cells); i < len(words) {
			numbers[i] = w.find(words[i])
		}
	}
}

// NumberQuotients is [Words.Number] of what [kernel.Set.FloorDivide] makes of some words. It overwrites room.
func (w *Words) NumberQuotients(numbers []uint32, words []uint64, divisor uint64, room []uint64) {
	found := 0
	if w.state == near {
		found = w.kernels.QuotientsInWindow(numbers, words, w.window, w.base, divisor)
	}
	w.kernels.FloorDivide(room[found:len(words)], words[found:], divisor)
	w.Number(numbers[found:], room[found:len(words)])
}

// inFirstCells is [kernel.Set.InWindow] for the first cell that each word has in a hash table.
func inFirstCells(numbers []uint32, words []uint64, cells []wordCell) int {
	numbers = numbers[:len(words)]
	mask := uint64(len(cells) - 1)
	for i, word := range words {
		c := &cells[hashWord(word)&mask]
		if c.word != word || c.number == 0 {
			return i
		}
		numbers[i] = c.number - 1
	}
	return len(words)
}

// wordSeed differs between processes, so that no input can be made to crowd a table. No result depends on it.
var wordSeed = rand.Uint64()

func hashWord(word uint64) uint64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(word^wordSeed, goldenRatio)
	return (high ^ low) * goldenRatio >> 32
}

func (w *Words) leaveWindow() {
	w.state, w.cells, w.filled = far, cleared(w.cells, firstCells(w.rows)), 0
	for at, number := range w.window {
		if word := w.base + uint64(at); number != 0 {
			w.fill(w.cellOf(word), wordCell{word, number})
		}
	}
}

// cellOf returns the cell that has a word, or else the empty one in which it belongs.
func (w *Words) cellOf(word uint64) *wordCell {
	for at := hashWord(word); ; at++ {
		if c := &w.cells[at&uint64(len(w.cells)-1)]; c.number == 0 || c.word == word {
			return c
		}
	}
}

func (w *Words) find(word uint64) uint32 {
	c := w.cellOf(word)
	if c.number != 0 {
		return c.number - 1
	}
	number := w.numberOf(word)
	w.fill(c, wordCell{word, number + 1})
	return number
}

func (w *Words) fill(vacant *wordCell, with wordCell) {
	*vacant = with
	if w.filled++; !isCrowded(len(w.cells), w.filled, w.rows) {
		return
	}
	w.spare = w.spare[:0]
	for _, c := range w.cells {
		if c.number != 0 {
			w.spare = append(w.spare, c)
		}
	}
	w.cells = cleared(w.cells, cellsFor(w.filled))
	for _, c := range w.spare {
		*w.cellOf(c.word) = c
	}
}
