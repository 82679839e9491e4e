package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// Send is [Stage.Run] for a shuffle whose ranks have collectors. It writes each piece as a frame to the writer of the
// rank that owns it, and then an end to every rank. There is a writer for each rank, this one too. Send does not flush
// or close them.
//
// A sender has one stream in a shuffle: to a collector, a second call is a retry of the first.
func (s *Stage) Send(ctx context.Context, in Stream, to []io.Writer) (Stats, error) {
	if len(to) != s.options.Ranks || slices.Contains(to, nil) {
		return Stats{}, fmt.Errorf("%w: each of the %d ranks needs a writer", errOptions, s.options.Ranks)
	}
	sendPiece := func(_ context.Context, p Piece) error {
		_, err := p.WriteFrame(to[p.Owner])
		return toRank(p.Owner, err)
	}
	sendEnd := func(_ context.Context, f *Frame) error {
		_, err := f.WriteTo(to[f.Owner])
		return toRank(f.Owner, err)
	}
	return s.transmit(ctx, in, sendPiece, sendEnd)
}

// SendFrames is [Stage.Send] for a transport of messages, or one that reads the GPU's memory. It lends each frame to
// send, which must get it to the [Collector.Add] of its owner. A frame lives where the input did.
func (s *Stage) SendFrames(ctx context.Context, in Stream, send func(context.Context, *Frame) error) (Stats, error) {
	if send == nil {
		return Stats{}, fmt.Errorf("%w: no function to send frames", errOptions)
	}
	sendPiece := func(ctx context.Context, p Piece) error {
		f, err := p.Frame()
		if err != nil {
			return err
		}
		defer f.Release()
		return send(ctx, f)
	}
	return s.transmit(ctx, in, sendPiece, send)
}

func (s *Stage) transmit(ctx context.Context, in Stream, sendPiece Sink, sendEnd func(context.Context, *Frame) error) (Stats, error) {
	if s.options.Rank >= s.options.Senders {
		return Stats{}, fmt.Errorf("%w: rank %d is not one of the %d senders", errOptions, s.options.Rank, s.options.Senders)
	}
	w := s.Start(ctx, in.Layout, sendPiece)
	w.cutsBatches = true
	if err := w.consume(in); err != nil {
		return w.Stats(), err
	}
	ends, err := w.Ends()
	for i := 0; err == nil && i < len(ends); i++ {
		err = sendEnd(ctx, ends[i])
	}
	return w.Stats(), err
}

func toRank(rank int, err error) error {
	if err != nil {
		return fmt.Errorf("sending to rank %d: %w", rank, err)
	}
	return nil
}

// Ends returns, for each rank, the frame that ends the stream. A collector yields nothing until it has had an end from
// every sender. Call Ends once [Writer.Close] has succeeded, and only if the sink has framed every piece.
func (w *Writer) Ends() ([]*Frame, error) {
	if !w.closed {
		return nil, errors.New("a stream has no end until it has been closed with every row sent")
	}
	ends := make([]*Frame, w.stage.options.Ranks)
	for owner := range ends {
		ends[owner] = &Frame{Owner: owner, Header: seal(w.out.head(frame.End, owner, w.out.numbers[owner]), nil)}
	}
	return ends, nil
}
