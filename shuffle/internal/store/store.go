// Package store keeps the pieces that a rank has received: on the device, in host memory and on disk.
//
// Its own memory grows with the partitions and not with the pieces, since a spill leaves nothing behind of those but
// one offset for each partition.
package store

import (
	"cmp"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/slab"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// Options configure a store.
type Options struct {
	Budget, DeviceBudget int
	// Allocator provides the bodies that are read back.
	Allocator memory.Allocator
	// Counts reports whether a piece is still of use.
	Counts func(*frame.Head) bool
	// Create opens the file for spills, when it is first needed.
	Create func() (*os.File, error)
}

// A Store is not safe for concurrent use until it is sealed, after which any goroutine may read it.
type Store struct {
	Options
	// pool has the bodies on the host. Garbage-collected memory would not do: the heap grows to twice what is live.
	pool     *batch.Pool
	ownsPool bool // or else it is the Allocator, and bodies are read back with no copy
	slab     *slab.Slab
	mostCut  int // the size up to which bodies are cut from it, since the pool would give each a page or more

	partitions map[int64]*partition
	unspilled  []*partition // those that have pieces on the host
	held       int          // the cost of those pieces
	reserved   int          // and of the ones that are being filled

	allocations  map[batch.Buffer]bool // on the device, which pieces keep alive
	heldOnDevice int

	file spillFile
}

type partition struct {
	onHost, onDevice []*Piece
	lastSegment      segment
}

// A Piece is a frame that has been taken apart.
type Piece struct {
	frame.Head
	batch.Packed
}

// inOrder compares pieces as they are read back.
func inOrder(a, b *frame.Head) int {
	return cmp.Or(cmp.Compare(a.Sender, b.Sender), cmp.Compare(a.Number, b.Number))
}

func sortPieces(pieces []*Piece) {
	slices.SortFunc(pieces, func(a, b *Piece) int { return inOrder(&a.Head, &b.Head) })
}

// New returns an empty store. Close it.
func New(options Options) *Store {
	s := &Store{Options: options, partitions: map[int64]*partition{}, allocations: map[batch.Buffer]bool{}}
	if s.pool, _ = options.Allocator.(*batch.Pool); s.pool == nil {
		s.pool, s.ownsPool = batch.NewPool(), true
	}
	s.mostCut = min(options.Budget/32, 32<<10)
	s.slab = slab.New(s.pool, 32*s.mostCut, 0)
	return s
}

// heapCost is what a piece takes of the Go heap, where a byte counts twice for the garbage that it allows.
func heapCost(h *frame.Head) int {
	const bookkeeping = 320
	return 2 * (bookkeeping + int(h.HeaderSize))
}

// cost is what a piece takes of the host's budget. A size class, like the end of a block, wastes up to a quarter.
func (s *Store) cost(h *frame.Head) int {
	if size := int(h.BodySize); size <= s.mostCut {
		return heapCost(h) + size + size/4
	}
	return heapCost(h) + mem.SizeClass(int(h.BodySize))
}

// keepOnHost takes over a piece whose cost has been reserved.
func (s *Store) keepOnHost(p *Piece) {
	s.held += s.cost(&p.Head)
	to := s.partition(p.Label)
	if len(to.onHost) == 0 {
		s.unspilled = append(s.unspilled, to)
	}
	to.onHost = append(to.onHost, p)
}

// KeepOnDevice retains a piece where it is, if there is room for the whole allocation in which its body lies.
func (s *Store) KeepOnDevice(h *frame.Head, packed batch.Packed) bool {
	whole := mem.Whole(packed.Body)
	more := heapCost(h)
	if !s.allocations[whole] {
		more += mem.Len(whole)
	}
	if more > s.DeviceBudget-s.heldOnDevice {
		return false
	}
	s.allocations[whole] = true
	s.heldOnDevice += more
	packed.Header, packed.Body = slices.Clone(packed.Header), mem.Retained(packed.Body)
	to := s.partition(h.Label)
	to.onDevice = append(to.onDevice, &Piece{*h, packed})
	return true
}

func (s *Store) partition(label uint64) *partition {
	p := s.partitions[int64(label)]
	if p == nil {
		p = new(partition)
		s.partitions[int64(label)] = p
	}
	return p
}

// spill moves every piece that is on the host to the file.
func (s *Store) spill() error {
	if err := s.file.open(s.Create); err != nil {
		return err
	}
	s.file.startWriting()
	for _, p := range s.unspilled {
		p.onHost = s.counted(p.onHost)
		p.lastSegment = s.file.append(p.lastSegment, p.onHost)
		mem.ReleaseAll(p.onHost)
		p.onHost = nil
	}
	s.unspilled, s.held = s.unspilled[:0], 0
	if s.ownsPool {
		s.pool.Trim() // or else a change in the pieces' size would leave a budget's worth idle
	}
	return s.file.flush()
}

// counted returns the pieces that are of use, in order, and releases the others.
func (s *Store) counted(pieces []*Piece) []*Piece {
	pieces = slices.DeleteFunc(pieces, func(p *Piece) bool {
		lost := !s.Counts(&p.Head)
		if lost {
			p.Release()
		}
		return lost
	})
	sortPieces(pieces)
	return pieces
}

// Seal readies the store for reading. After it, room may only be dropped.
func (s *Store) Seal() {
	for _, p := range s.partitions {
		p.onHost, p.onDevice = s.counted(p.onHost), s.counted(p.onDevice)
	}
}

// Spilled returns the bytes of the file.
func (s *Store) Spilled() int64 { return s.file.size }

// Close frees the pieces that were kept, and the file. Room that was reserved may still be dropped.
func (s *Store) Close() {
	for _, p := range s.partitions {
		mem.ReleaseAll(p.onHost)
		mem.ReleaseAll(p.onDevice)
	}
	s.partitions, s.unspilled, s.allocations = nil, nil, nil
	s.slab.Release()
	if s.ownsPool {
		s.pool.Close()
	}
	s.file.close()
}
