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

// A level takes flat rows to their pieces. It is a filler, or groups.
type level interface {
	begin(b *batch.Batch, partitions, target int)
	add(ids []uint32) error
	end()
	flush() error
	discard()
	crewSize() int
}

// A Stream cuts batches of one schema into pieces. After an error or a panic it can only be discarded.
type Stream struct {
	config Config
	tree   *tree
	format *format
	budget int // what the dictionaries leave
	level  level
}

// New returns a stream of batches like one that it [Takes]. Call [Stream.Expect] before the first.
func New(like *batch.Batch, c Config) *Stream {
	s := &Stream{config: c, tree: newTree(like, &c)}
	s.format = newFormat(reshape.Like(&s.tree.flat, 0), s.tree.indexBits(), c.Allocator)
	s.budget = c.Budget - s.tree.allowance
	return s
}

// MostDirect returns the most partitions whose rows go straight into their pieces. With more, they are moved twice.
func (s *Stream) MostDirect() int { return mostDirect(s.format, s.budget) }

// Expect readies a stream that holds no rows for ids below a count.
func (s *Stream) Expect(partitions int) {
	if partitions <= s.MostDirect() {
		s.level = newFiller(s.format, &s.config, s.budget, s.config.Target, partitions, s.send)
	} else {
		s.level = newGroups(s.format, &s.config, s.budget, partitions, s.send)
	}
}

// MostRows returns the most rows in a batch, which keeps the scratch memory for it small beside the budget.
func (s *Stream) MostRows() int {
	return max(1, min(s.config.Budget/64/(2+len(s.tree.dictionaries)), 1<<20))
}

// Window returns the best number of rows for a call of Add. Those of a few columns stay in the first-level cache from
// routing to moving. Threads need more rows, and many lanes more still, to repay loading their chunks.
func (s *Stream) Window() int {
	switch {
	case len(s.format.like.Columns) > 2:
		return 1 << 17
	case s.config.Threads > 1:
		return 1 << 15
	default:
		return 1 << 10
	}
}

// Begin borrows a checked batch that has rows, until End. So many partitions are in use.
func (s *Stream) Begin(b *batch.Batch, partitions int) error {
	if s.tree.isFlat {
		s.level.begin(b, partitions, s.config.Target)
		return nil
	}
	s.tree.takeApart(b)
	if !s.tree.canJoin() {
		if err := s.Flush(); err != nil {
			return err
		}
	}
	if err := s.tree.numberEntries(); err != nil {
		return err
	}
	s.level.begin(&s.tree.flat, partitions, s.config.Target-s.tree.reserved)
	return nil
}

// Add takes the batch's next rows, and sends the pieces that they complete. It may overwrite the ids.
func (s *Stream) Add(ids []uint32) error { return s.level.add(ids) }

// End waits for the work on a batch. It is to follow each Begin, even after an error or a panic.
func (s *Stream) End() { s.level.end() }

// SpareThreads returns the threads that the lanes leave to the caller, whose own is one.
func (s *Stream) SpareThreads() int { return s.config.Threads - s.level.crewSize() }

// Flush sends every row that is held.
func (s *Stream) Flush() error {
	err := s.level.flush()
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
	s.level.discard()
	s.tree.release()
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
