package store

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// ErrSpill marks a failure of the file, after which the store can only be closed.
var ErrSpill = errors.New("spilling received pieces")

func inSpill(err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", ErrSpill, err)
	}
	return nil
}

// A Room is the place for a frame that is still arriving: in memory, or else in the file. Fill it, and then keep or
// drop it.
type Room struct {
	store *Store
	piece Piece
	place segment // none, if the room is in memory
}

// Reserve returns room for a piece, and spills if memory is full. If frames that are still arriving have the budget, the
// room is in the file. To wait for them could deadlock, since their senders may be waiting for this one's.
func (s *Store) Reserve(h *frame.Head) (*Room, error) {
	room, free := &Room{store: s, piece: Piece{Head: *h}}, s.Budget-s.reserved-s.cost(h)
	if free < 0 {
		if err := s.file.open(s.Create); err != nil {
			return nil, inSpill(err)
		}
		room.place = s.file.reserve(h.Size())
		return room, nil
	}
	if s.held > free {
		if err := s.spill(); err != nil {
			return nil, inSpill(err)
		}
	}
	var from memory.Allocator = s.pool
	if int(h.BodySize) <= s.mostCut {
		from = s.slab
	}
	room.piece.Header, room.piece.Body = make([]byte, h.HeaderSize), batch.NewBuffer(from, int(h.BodySize))
	s.reserved += s.cost(h)
	return room, nil
}

func (r *Room) inMemory() bool { return r.place == segment{} }

// Fill reads what follows the frame's head, and checks it. Unlike the other methods, it may run beside any of the store's.
func (r *Room) Fill(from io.Reader) error {
	if r.inMemory() {
		return r.piece.ReadRest(from, r.piece.Header, batch.Bytes(r.piece.Body))
	}
	to := spillWriter{io.NewOffsetWriter(r.store.file.File, r.place.start)}
	if _, err := to.Write(r.piece.Append(nil)); err != nil {
		return err
	}
	return r.piece.CopyRest(to, from)
}

// A spillWriter marks its errors, to tell them from the reader's.
type spillWriter struct{ io.Writer }

func (w spillWriter) Write(b []byte) (int, error) {
	n, err := w.Writer.Write(b)
	return n, inSpill(err)
}

// Keep adds the piece to the store.
func (r *Room) Keep() error {
	s := r.store
	if r.inMemory() {
		s.reserved -= s.cost(&r.piece.Head)
		s.keepOnHost(&r.piece)
		return nil
	}
	to := s.partition(r.piece.Label)
	_, err := s.file.WriteAt(appendLink(nil, to.lastSegment), r.place.end)
	to.lastSegment = r.place
	return inSpill(err)
}

// Drop gives the room up.
func (r *Room) Drop() {
	if r.inMemory() {
		r.store.reserved -= r.store.cost(&r.piece.Head)
		r.piece.Release()
	}
}
