package shuffle

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/scheme"
)

// A path takes a stream's rows to its outlet, each partition's in order, within the budget.
type path interface {
	// add takes a checked batch whose row 0 is row first of the stream, and sends the pieces that are due. All
	// batches are on one device.
	add(b *batch.Batch, first int64) error
	// flush sends every row that is held.
	flush() error
	// discard frees all that is held. It may follow a panic in either of the others.
	discard()
}

// A Writer is one stream through a stage, for a caller that pushes batches. It is not safe for concurrent use. After an
// error, or a panic of its sink, it holds no memory, and every call returns that failure.
type Writer struct {
	stage  *Stage
	ctx    context.Context
	cancel context.CancelFunc
	err    error // why the stream has ended
	busy   bool  // whether a call is under way, which only the sink can see
	dirty  bool  // whether rows have been written since the last flush
	closed bool  // whether it has ended with every row sent

	layout      Layout
	passes      bool
	cutsBatches bool           // whether those that are handed on are cut to the target, so that their frames fit a collector
	rows        int64          // that have been written
	device      batch.Device   // of the batches that the path takes
	metadata    arrow.Metadata // the first batch's own

	out  *outlet
	path path // nil until a batch needs one
}

// errInterrupted ends a stream whose sink has not returned.
var errInterrupted = errors.New("the stream was cut short by a panic, and has lost rows")

// Start begins a stream with the given layout. End it with [Writer.Close], or give it up with [Writer.Abort].
func (s *Stage) Start(ctx context.Context, layout Layout, sink Sink) *Writer {
	w := &Writer{stage: s, layout: layout, passes: s.passes(layout)}
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.out = newOutlet(w.ctx, s, sink)
	if sink == nil {
		w.stop(fmt.Errorf("%w: no sink", errOptions))
	}
	return w
}

// Write is [Writer.WriteBatch] for a record.
func (w *Writer) Write(record arrow.RecordBatch) error {
	return w.do(func() error {
		b, err := fromRecord(record)
		if err != nil {
			return err
		}
		defer b.Release()
		return w.write(b)
	})
}

// WriteBatch adds a batch to the stream, and calls the sink with the pieces that are due. It retains what it needs.
func (w *Writer) WriteBatch(b *batch.Batch) error {
	return w.do(func() error { return w.write(b) })
}

// Flush hands the sink every row that it has not had. The stream may go on, so a timer can bound the delay of its rows.
func (w *Writer) Flush() error { return w.do(w.flush) }

// Close flushes the stream and ends it. It returns nil only if the sink has had every row, and may be called again.
func (w *Writer) Close() error {
	switch {
	case w.busy:
		return ErrReentered
	case w.closed:
		return nil
	case w.err != nil:
		return w.err
	case w.dirty:
		if err := w.Flush(); err != nil {
			return err
		}
	}
	w.closed = true
	w.stop(cleave.ErrClosed)
	return nil
}

// Abort ends the stream, and drops the rows that the sink has not had. After [Writer.Close] it does nothing. The sink may
// call it too.
func (w *Writer) Abort() {
	w.cancel()
	if !w.busy { // or else the call that is under way stops at its next piece
		w.stop(cleave.ErrClosed)
	}
}

// consume writes every batch of a stream and closes the writer, or else aborts it.
func (w *Writer) consume(in Stream) error {
	defer w.Abort()
	if in.Batches == nil {
		return fmt.Errorf("%w: the stream has no source of batches", errOptions)
	}
	for b, err := range in.Batches {
		if err == nil {
			err = w.WriteBatch(b)
		}
		if err != nil {
			return err
		}
	}
	if w.err == nil && w.ctx.Err() != nil { // for which the source may have ended early
		return w.ctx.Err()
	}
	return w.Close()
}

// Stats counts what the sink has had so far.
func (w *Writer) Stats() Stats {
	stats := w.out.stats(w.stage.Plan().Partitions)
	stats.PassedThrough = w.passes
	return stats
}

// do takes a step, and stops the stream if that fails or panics.
func (w *Writer) do(step func() error) error {
	switch {
	case w.busy:
		return ErrReentered
	case w.err != nil:
		return w.err
	}
	err := errInterrupted
	w.busy = true
	defer func() {
		w.busy = false
		if err != nil {
			w.stop(err)
		}
	}()
	if cancelled := w.ctx.Err(); cancelled != nil {
		err = cancelled
	} else {
		err = step()
	}
	return err
}

func (w *Writer) stop(cause error) {
	if w.err == nil {
		w.err = cause
		w.cancel()
		w.setDirty(false)
		w.dropPath()
	}
}

func (w *Writer) setDirty(dirty bool) {
	switch {
	case dirty && !w.dirty:
		w.stage.unflushed.Add(+1)
	case w.dirty && !dirty:
		w.stage.unflushed.Add(-1)
	}
	w.dirty = dirty
}

func (w *Writer) dropPath() {
	if w.path != nil {
		w.path.discard()
		w.path = nil
	}
}

func (w *Writer) flush() error {
	w.setDirty(false)
	if w.path == nil {
		return nil
	}
	return w.path.flush()
}

func (w *Writer) write(b *batch.Batch) error {
	if b == nil || b.Schema == nil {
		return fmt.Errorf("%w: it is nil, or has no schema", batch.ErrMalformed)
	}
	if want := w.stage.schema; b.Schema != want && !b.Schema.Equal(want) {
		return fmt.Errorf("%w: it has %v, and the stage has %v", errSchema, b.Schema.Fields(), want.Fields())
	}
	if err := b.Check(); err != nil {
		return err
	}
	first := w.rows
	w.rows += int64(b.Rows)
	switch {
	case b.Rows == 0, w.layout.Duplicated && w.stage.options.Rank != 0:
		return nil
	case w.stage.broadcasts:
		return w.broadcast(b)
	case w.passes:
		return w.pass(b, first)
	case w.path == nil || b.Device != w.device:
		if err := w.flush(); err != nil {
			return err
		}
		w.dropPath()
		w.path, w.device = newPath(w.stage, w.out, b), b.Device
	}
	w.setDirty(true)
	if first == 0 {
		w.metadata = b.Metadata
	}
	w.out.mixed = w.out.mixed || !b.Metadata.Equal(w.metadata)
	return w.path.add(b, first)
}

func (w *Writer) broadcast(b *batch.Batch) error {
	for output := range scheme.Label(w.stage.Plan().Partitions) {
		if err := w.handOn(output, b); err != nil {
			return err
		}
	}
	return nil
}

// handOn sends a batch whose rows need no moving.
func (w *Writer) handOn(label scheme.Label, b *batch.Batch) error {
	if !w.cutsBatches {
		return w.out.send(Piece{Label: label, Batch: b}, bytesOf(b))
	}
	size := measure(b, 1)
	for from := 0; from < b.Rows; {
		to := max(size.fit(from, b.Rows, w.stage.options.Target), from+1)
		if err := w.out.sendAndRelease(Piece{Label: label, Batch: b.Slice(from, to)}, size.bytes(from, to)); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// pass hands on a batch that is said to lie within one partition. Routing its first and last row gives the label, and
// catches most false claims.
func (w *Writer) pass(b *batch.Batch, first int64) error {
	var labels [2]scheme.Label
	for i, row := range []int{0, b.Rows - 1} {
		var err error
		if labels[i], err = w.labelOf(b, row, first); err != nil {
			return err
		}
	}
	if labels[0] != labels[1] {
		return fmt.Errorf("%w: it puts each batch within one partition, but one has rows of %v and of %v",
			ErrLayout, labels[0], labels[1])
	}
	return w.handOn(labels[0], b)
}

func (w *Writer) labelOf(b *batch.Batch, row int, first int64) (scheme.Label, error) {
	one := b.Slice(row, row+1)
	defer one.Release()
	ids, err := w.stage.hostIDs(w.ctx, one)
	if err != nil {
		return 0, rebatch.Locate(err, b.Schema, first+int64(row), 1)
	}
	defer ids.Release()
	return w.stage.Plan().Label(int(ids.Values()[0]), ids.Slots), w.out.meet(ids.Slots, ids.Tuples)
}
