package reshape

import (
	"hash/maphash"
	"math/bits"
)

// A Table is a hash table of the entries of a dictionary, which lie elsewhere. A cell has the position of one, counted
// from 1, or else 0. A map would take many times the memory of short entries.
type Table []uint32

var tableSeed = maphash.MakeSeed()

// Cell returns the cell of the entry that has a value, or else the free one for it. Equal reports whether the entry at
// a position has that value. The table must not be full.
func (t Table) Cell(value []byte, equal func(position int) bool) *uint32 {
	at, _ := bits.Mul64(maphash.Bytes(tableSeed, value), uint64(len(t)))
	for t[at] != 0 && !equal(int(t[at]-1)) {
		at++
		if at == uint64(len(t)) {
			at = 0
		}
	}
	return &t[at]
}
