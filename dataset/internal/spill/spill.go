// Package spill keeps the pieces of many partitions in one temporary file.
package spill

import (
	"bufio"
	"context"
	"encoding/binary"
	"os"
	"slices"
	"sync"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// A Spill holds pieces of one schema, without their metadata. Each says where its partition's previous one is, so memory
// does not grow with their number, and none repeats the schema or an ordered dictionary. One goroutine adds pieces; any
// may read those that were flushed.
type Spill struct {
	compact Compactor
	budget  stash.Budget
	file    *os.File
	discard func(f *os.File, at, size int64)

	buffered *bufio.Writer
	size     int64
	rowBytes int64 // of all the pieces that were compacted, less their ordered dictionaries
	encoder  encoder
	like     *batch.Batch // has the types of every piece, and no buffers

	mu     sync.Mutex // for changing the legend, and for reading it on other goroutines
	legend legend     // of the last piece
}

// A Compactor returns a checked copy of what a batch uses.
type Compactor func(context.Context, *batch.Batch) (*batch.Batch, error)

// An Extent is where a piece is: the extent of the one before, and then its encoding. It is zero for none.
type Extent struct {
	At, Size int64
	Weight   int64
	Legend   stash.Extent
}

var extentSize = int64(binary.Size(Extent{}))

// A Chain is the spilled pieces of one partition.
type Chain struct {
	last         Extent
	Rows, Weight int64
	Dictionaries int64 // about the most memory that merging its unordered dictionaries takes
}

// New takes over an empty file, of which discard gives back a part. Close the spill.
func New(file *os.File, compact Compactor, budget stash.Budget, discard func(f *os.File, at, size int64)) *Spill {
	buffered := bufio.NewWriterSize(file, 256<<10)
	return &Spill{compact: compact, budget: budget, file: file, discard: discard, buffered: buffered}
}

// Close gives back the disk space. Pieces that were loaded stay valid.
func (s *Spill) Close() {
	reshape.Release(&s.legend.dictionaries)
	s.file.Close()
}

// Add adds the piece that [Spill.Compact] last returned to a chain.
func (s *Spill) Add(to *Chain, piece *batch.Batch) error {
	cost := measure(piece)
	e := Extent{Weight: 1 + cost.weight, Legend: s.storeLegend()}
	if to.Rows > 0 && e.Legend != to.last.Legend {
		e.Weight += s.legend.Weight
	}
	e.At = s.size
	_, _ = s.buffered.Write(mem.View[byte]([]Extent{to.last})) // the last write repeats any error
	s.encoder.batch(piece)
	size, err := s.encoder.flush(s.buffered)
	e.Size = extentSize + size
	s.size += e.Size
	*to = Chain{e, to.Rows + int64(piece.Rows), to.Weight + e.Weight, to.Dictionaries + cost.dictionaries}
	return err
}

// Flush lets the pieces so far be read.
func (s *Spill) Flush() error { return s.buffered.Flush() }

// Groups returns the pieces of a chain in order, in groups that stay within the given weight or have one piece.
func (s *Spill) Groups(c Chain, weight int64) ([][]Extent, error) {
	var extents []Extent
	previous := make([]Extent, 1)
	for e := c.last; e != (Extent{}); e = previous[0] {
		extents = append(extents, e)
		if _, err := s.file.ReadAt(mem.View[byte](previous), e.At); err != nil {
			return nil, err
		}
	}
	var groups [][]Extent
	var room int64
	for _, e := range slices.Backward(extents) {
		if room < e.Weight {
			groups, room = append(groups, nil), weight
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], e)
		room -= e.Weight
	}
	return groups, nil
}

// Load returns some pieces, which the caller releases even after an error.
func (s *Spill) Load(extents []Extent) (pieces []*batch.Batch, err error) {
	var dictionaries batch.Column
	defer reshape.Release(&dictionaries)
	var loaded stash.Extent // where those are from
	for _, e := range extents {
		if e.Legend != loaded {
			reshape.Release(&dictionaries)
			if dictionaries, err = s.loadLegend(e.Legend); err != nil {
				return pieces, err
			}
			loaded = e.Legend
		}
		add := func(d *decoder) { pieces = append(pieces, d.batch(s.like, dictionaries)) }
		if err := s.read(stash.Extent{At: e.At + extentSize, Size: e.Size - extentSize}, add); err != nil {
			return pieces, err
		}
	}
	return pieces, nil
}

func (s *Spill) read(e stash.Extent, use func(*decoder)) error {
	content := batch.NewBuffer(s.budget.Allocator, int(e.Size))
	defer content.Release()
	_, err := s.file.ReadAt(content.Bytes(), e.At)
	if err == nil {
		use(newDecoder(content))
	}
	return err
}

// Drain hands the pieces of a chain over to take. They cannot be read again.
func (s *Spill) Drain(c Chain, take func(*batch.Batch) error) error {
	singles, err := s.Groups(c, 0)
	if err != nil {
		return err
	}
	for _, one := range singles {
		pieces, err := s.Load(one)
		if err != nil {
			return err
		}
		s.Discard(one)
		if err := take(pieces[0]); err != nil {
			return err
		}
	}
	return nil
}

// Discard gives back the space of pieces that will not be read again, where that is worth a system call.
func (s *Spill) Discard(extents []Extent) {
	for _, e := range extents {
		if e.Size >= 64<<10 {
			s.discard(s.file, e.At, e.Size)
		}
	}
}
