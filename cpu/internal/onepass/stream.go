package onepass

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
)

// Config is what a stream needs of its backend and its caller.
type Config struct {
	Kernels   *kernel.Set
	Threads   int
	Allocator memory.Allocator
	// Move orders flat columns by ids that are below a count.
	Move func(b *batch.Batch, ids []uint32, count int, into memory.Allocator) (*batch.Parts, error)

	// Budget and Target are in bytes. The target is at most an eighth of the budget.
	Budget, Target int
	// Send borrows a piece.
	Send func(partition int, piece *batch.Batch) error
	// Hold is told the bytes of the open pieces whenever they grow.
	Hold func(bytes int)
}

// Takes reports whether a stream can have these columns: flat ones, dictionaries of flat values, and structs of those.
func Takes(columns ...batch.Column) bool {
	return !slices.ContainsFunc(columns, func(c batch.Column) bool {
		switch c.Shape {
		case layout.Struct:
			return slices.ContainsFunc(c.Children, func(field batch.Child) bool { return !Takes(field.Column) })
		case layout.Indexed:
			return !c.Children[0].Shape.Flat()
		default:
			return !c.Shape.Flat()
		}
	})
}

// IDs returns the ids of a batch's rows from up to to, which the caller may overwrite.
type IDs func(from, to int) ([]uint32, error)

// A Stream cuts batches of one schema into pieces. After an error or a panic it can only be discarded.
type Stream struct {
	config Config
	tree   *tree
	format *format
	budget int // what the dictionaries leave
	filler *filler
	groups *groups // whose filler that is, if the partitions are too many for it
}

// New returns a stream of batches like one that it [Takes]. Call [Stream.Expect] before the first.
func New(like *batch.Batch, c Config) *Stream {
	s := &Stream{config: c, tree: newTree(like, &c)}
	s.format = newFormat(reshape.Like(&s.tree.flat, 0), s.tree.indexBits, c.Allocator)
	s.budget = c.Budget - s.tree.allowance
	return s
}

// MostDirect returns the most partitions whose rows go straight into their pieces. With more, moving them twice is faster:
// either the chunks are far larger than the cache, or a piece has only a few cache lines of each column.
func (s *Stream) MostDirect() int {
	return min(max(affordable(s.format, s.budget, 512), mostGroups(s.format, s.budget)), 1<<13)
}

// Expect readies a stream that holds no rows for ids below a count.
func (s *Stream) Expect(partitions int) {
	if partitions <= s.MostDirect() {
		s.filler, s.groups = newFiller(s.format, &s.config, s.budget, s.config.Target, partitions, s.send), nil
	} else {
		s.groups = newGroups(s.format, &s.config, s.budget, partitions, s.send)
		s.filler = s.groups.filler
	}
}

// MostRows returns the most rows in a batch, which keeps the scratch memory for it small beside the budget.
func (s *Stream) MostRows() int {
	return max(1, min(s.config.Budget/64/(2+len(s.tree.dictionaries)), 1<<20))
}

// window returns the best number of rows to take at a time. Those of a few columns stay in the first-level cache from
// routing to moving. Threads need more rows, and many lanes more still, to repay loading their chunks.
func (s *Stream) window() int {
	switch {
	case len(s.format.like.Columns) > 2:
		return 1 << 17
	case s.config.Threads > 1:
		return 1 << 15
	default:
		return 1 << 10
	}
}

// Fill takes a checked batch that has rows, and sends the pieces that they complete. So many partitions are in use.
func (s *Stream) Fill(b *batch.Batch, partitions int, idsOf IDs) error {
	if !s.tree.isFlat {
		if err := s.takeApart(b); err != nil {
			return err
		}
		b = &s.tree.flat
	}
	target := s.config.Target - s.tree.reserved
	if s.groups != nil {
		return s.groups.fill(b, partitions, target, s.window(), idsOf)
	}
	return s.filler.fill(b, partitions, target, s.window(), idsOf)
}

// takeApart makes b the tree's batch in hand. It first sends the rows that are held, unless b's can join them.
func (s *Stream) takeApart(b *batch.Batch) error {
	s.tree.takeApart(b)
	if !s.tree.canJoin() {
		if err := s.Flush(); err != nil {
			return err
		}
	}
	return s.tree.numberEntries()
}

// SpareThreads returns the threads that the lanes leave to the caller, whose own is one.
func (s *Stream) SpareThreads() int { return s.config.Threads - s.filler.lanes.crew.Size }

// Flush sends every row that is held.
func (s *Stream) Flush() error {
	err := s.filler.flush()
	s.tree.restart()
	return err
}

// Empty is Flush, after which the stream holds no dictionary either.
func (s *Stream) Empty() error {
	defer s.tree.forget()
	return s.Flush()
}

// Discard frees all that is held.
func (s *Stream) Discard() {
	s.filler.discard()
	s.tree.forget()
	*s.tree = tree{}
}

// send puts a piece's columns together again. It cuts the piece if its entries turn out too many or too large.
func (s *Stream) send(partition int, flat *batch.Batch) error {
	if s.tree.isFlat {
		return s.config.Send(partition, flat)
	}
	s.tree.localize(flat)
	for from := 0; from < flat.Rows; {
		to := s.tree.fit(s.format, flat, from)
		if err := s.sendRows(partition, flat, from, to); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (s *Stream) sendRows(partition int, flat *batch.Batch, from, to int) error {
	if to-from < flat.Rows {
		flat = s.format.copyOut(flat, from, to)
		defer s.format.retire(flat)
	}
	piece := reshape.Like(s.tree.like, flat.Rows)
	defer piece.Release()
	s.tree.rebuild(piece, flat)
	return s.config.Send(partition, piece)
}
