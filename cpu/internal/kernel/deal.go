package kernel

import (
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
)

// Deal is [routing.Lookup.Deal] for rows that follow each other from a position. It changes ids in place.
func (s *Set) Deal(ids, hashes []uint32, l *routing.Lookup, position uint64) {
	hashes = hashes[:len(ids)]
	whole := s.whole(len(ids))
	if whole > 0 {
		s.deal(ids[:whole], hashes, mem.View[uint64](l.Cells), l.Lists, position*routing.DrawStep, routing.DrawStep, l.Multiplier, l.Shift)
	}
	for i := whole; i < len(ids); i++ {
		ids[i] = l.Deal(hashes[i], ids[i], position+uint64(i))
	}
}

// Mark is [Set.Deal] for keys that each have one bucket. It is the quicker where few rows are hot, as on the side of a
// join that is replicated.
func Mark(ids, hashes []uint32, l *routing.Lookup) {
	cells, multiplier, shift := l.Cells, l.Multiplier, l.Shift&31
	for i, hash := range hashes[:len(ids)] {
		if cell := &cells[hash*multiplier>>shift]; cell.Hash == hash {
			ids[i] = l.Lists[cell.List+1]
		}
	}
}
