package kernel

import "github.com/cleave-go/cleave/internal/routing"

// Deal is [routing.Lookup.Deal] for rows that follow each other from a position. It changes ids in place.
func (s *Set) Deal(ids, hashes []uint32, l *routing.Lookup, position uint64) {
	for i, hash := range hashes[:len(ids)] {
		ids[i] = l.Deal(hash, ids[i], position+uint64(i))
	}
}
