package store

import (
	"container/heap"
	"fmt"
	"io"
	"iter"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// Labels returns those of the partitions that have a piece, in no order.
func (s *Store) Labels() (labels []int64, _ error) {
	for label, p := range s.partitions {
		cursors, err := s.cursors(p)
		if err != nil {
			return nil, err
		}
		if len(cursors) > 0 {
			labels = append(labels, label)
		}
	}
	return labels, nil
}

// Read yields a partition's pieces by sender and then by number, or one error. The caller releases each. A body on the
// host is the Allocator's.
func (s *Store) Read(label int64) iter.Seq2[*Piece, error] {
	return func(yield func(*Piece, error) bool) {
		waiting, err := s.cursors(s.partitions[label])
		heap.Init(&waiting)
		for err == nil && len(waiting) > 0 {
			first := waiting[0]
			var piece *Piece
			if piece, err = s.take(first); err != nil {
				break
			}
			if !yield(piece, nil) {
				return
			}
			var more bool
			if more, err = s.advance(first); more {
				heap.Fix(&waiting, 0)
			} else {
				heap.Pop(&waiting)
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// A cursor walks pieces that are in order: those of a list, or of a segment.
type cursor struct {
	head frame.Head // of the next piece
	list []*Piece
	rest segment
}

// cursors returns one for each place in which a partition has a piece.
func (s *Store) cursors(p *partition) (cursors, error) {
	if p == nil {
		return nil, nil
	}
	all := cursors{{list: p.onHost}, {list: p.onDevice}}
	for at := p.lastSegment; at != (segment{}); {
		all = append(all, &cursor{rest: at})
		var err error
		if at, err = s.file.before(at); err != nil {
			return nil, inFile(err)
		}
	}
	started := all[:0]
	for _, c := range all {
		more, err := s.advance(c)
		if err != nil {
			return nil, err
		}
		if more {
			started = append(started, c)
		}
	}
	return started, nil
}

// advance finds the head of a cursor's next piece that counts, and reports whether there is one.
func (s *Store) advance(c *cursor) (bool, error) {
	if len(c.list) > 0 {
		c.head = c.list[0].Head
		return true, nil
	}
	for c.rest.start < c.rest.end {
		var head [frame.HeadSize]byte
		_, err := s.file.ReadAt(head[:], c.rest.start)
		if err == nil {
			c.head, err = frame.Parse(head[:])
		}
		if err != nil {
			return false, inFile(err)
		}
		if s.Counts(&c.head) {
			return true, nil
		}
		c.rest.start += c.head.Size()
	}
	return false, nil
}

// take returns the piece whose head a cursor has, and steps past it.
func (s *Store) take(c *cursor) (*Piece, error) {
	if len(c.list) > 0 {
		piece := *c.list[0]
		c.list = c.list[1:]
		if piece.Device != nil || !s.ownsPool {
			piece.Body = mem.Retained(piece.Body)
			return &piece, nil
		}
		copied := batch.NewBuffer(s.Allocator, piece.Body.Len())
		copy(copied.Bytes(), batch.Bytes(piece.Body))
		piece.Body = copied
		return &piece, nil
	}
	h := c.head
	piece := &Piece{h, batch.Packed{Header: make([]byte, h.HeaderSize), Body: batch.NewBuffer(s.Allocator, int(h.BodySize))}}
	rest := io.NewSectionReader(s.file.File, c.rest.start+frame.HeadSize, h.Size()-frame.HeadSize)
	if err := h.ReadRest(rest, piece.Header, batch.Bytes(piece.Body)); err != nil {
		piece.Release()
		return nil, inFile(err)
	}
	c.rest.start += h.Size()
	return piece, nil
}

func inFile(err error) error { return fmt.Errorf("reading spilled pieces back: %w", err) }

// cursors is a heap, whose top has the piece that comes first.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return inOrder(&h[i].head, &h[j].head) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
