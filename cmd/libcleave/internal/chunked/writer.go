package chunked

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cmd/libcleave/internal/pump"
	"github.com/cleave-go/cleave/shuffle"
)

// ErrUnfinished marks a call that needs every piece of a stream to have been made.
var ErrUnfinished = errors.New("the stream has not been read to its end")

// mostWaiting is the most bytes of pieces that wait to be taken. Under a small budget it is a sixteenth of that.
const mostWaiting = 16 << 20

// A Writer is a [shuffle.Writer] whose pieces are pulled. Write, Flush and Finish are for its pump's tasks to call.
type Writer struct {
	*pump.Pump[*Piece]
	Stage *Stage

	writing sync.Mutex      // is free while a source is being read, so that Abort need not wait for that
	writer  *shuffle.Writer // nil before the first source
	ending  atomic.Pointer[Ending]
}

// An Ending is what is known of a stream once every piece has been made.
type Ending struct {
	Ends  []*shuffle.Frame // none if the stage has no schema
	Stats shuffle.Stats
}

// A Piece is one that has been kept.
type Piece struct {
	shuffle.Piece
	stage   *Bound
	size    int
	release func()
}

// Size returns about the bytes that the piece holds.
func (p *Piece) Size() int { return p.size }

// Release gives up its buffers.
func (p *Piece) Release() { p.release() }

// Fields describes its tuple.
func (p *Piece) Fields() []arrow.Field { return p.stage.Plan().Fields() }

// Result returns its rows. Release them as well as p.
func (p *Piece) Result() *Result { return p.stage.ResultOf(p.Batch.Slice(0, p.Batch.Rows)) }

// Start begins a stream. Abort it, even if it has been finished.
func (s *Stage) Start() *Writer {
	room := min(cmp.Or(s.options.Budget/16, mostWaiting), mostWaiting)
	return &Writer{Pump: pump.Start[*Piece](room), Stage: s}
}

// Write takes chunks through the stage, which has been bound to their schema.
func (w *Writer) Write(bound *Bound, chunks iter.Seq2[*batch.Batch, error]) error {
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		err := w.do(bound, func(to *shuffle.Writer) error {
			rename(chunk, bound.named)
			return to.WriteBatch(chunk)
		})
		chunk.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// Flush makes pieces of all the rows that the stage holds.
func (w *Writer) Flush() error {
	bound, err := w.Stage.Bound()
	if err != nil {
		return nil //nolint:nilerr // it has had no rows
	}
	return w.do(bound, (*shuffle.Writer).Flush)
}

// Finish flushes the stream and ends it.
func (w *Writer) Finish() error {
	bound, err := w.Stage.Bound()
	if err != nil {
		w.ending.Store(new(Ending))
		return nil //nolint:nilerr // it has had no rows
	}
	return w.do(bound, func(to *shuffle.Writer) error {
		if err := to.Close(); err != nil {
			return err
		}
		ends, err := to.Ends()
		if err == nil {
			w.ending.Store(&Ending{ends, to.Stats()})
		}
		return err
	})
}

// Ending fails with [ErrUnfinished] until [Writer.Finish] has succeeded.
func (w *Writer) Ending() (*Ending, error) {
	if ending := w.ending.Load(); ending != nil {
		return ending, nil
	}
	return nil, ErrUnfinished
}

// do takes a step with the stage's writer, which it starts if there is none yet.
func (w *Writer) do(bound *Bound, step func(*shuffle.Writer) error) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if err := context.Cause(w.Context()); err != nil {
		return err
	}
	if w.writer == nil {
		w.writer = bound.Start(w.Context(), shuffle.Layout{}, func(_ context.Context, lent shuffle.Piece) error {
			return w.Put(keep(bound, lent))
		})
	}
	defer w.Offer()
	return step(w.writer)
}

func keep(stage *Bound, lent shuffle.Piece) *Piece {
	const eachColumn = 256 // bytes, for what describes it
	p := &Piece{stage: stage, size: eachColumn * (1 + len(lent.Batch.Columns))}
	p.Piece, p.release = lent.Keep()
	for i := range p.Batch.Columns {
		p.Batch.Columns[i].EachBuffer(func(buffer *batch.Buffer) { p.size += (*buffer).Len() })
	}
	return p
}

// Abort frees the rows and the pieces that the stream holds. The channel is closed once its sources are released too.
func (w *Writer) Abort() <-chan struct{} {
	done := w.Stop(cleave.ErrClosed)
	w.DropRows()
	return done
}

// DropRows frees the rows that the stage holds, once the stream has failed or been stopped.
func (w *Writer) DropRows() {
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.writer != nil {
		w.writer.Abort()
	}
}
