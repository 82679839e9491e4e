package shuffle

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// A Frame is a piece, or the end of a sender's stream, as a transport wants it: a small header on the host, and one
// opaque buffer. docs/collector.md has the format.
type Frame struct {
	// Owner is the rank to send it to. The header says so too, so a receiver need not set it.
	Owner  int
	Header []byte
	Body   batch.Buffer // nil for an end
	Device batch.Device // nil on the host
}

// Release gives up the body. Releasing it again does nothing.
func (f *Frame) Release() { mem.Drop(&f.Body) }

// WriteTo writes a frame that is on the host, for [Collector.Receive] to read.
func (f *Frame) WriteTo(w io.Writer) (int64, error) {
	if f.Device != nil {
		return 0, fmt.Errorf("%w: the frame is on %s; download it first", batch.ErrDevice, f.Device.Name())
	}
	return writeAll(w, [][]byte{f.Header, batch.Bytes(f.Body)})
}

// Download returns the frame, wherever it lives, on the host, where its checksum also covers its body. Release it as
// well as f.
func (f *Frame) Download(ctx context.Context, engine *cleave.Engine) (*Frame, error) {
	head, packed, err := f.open()
	if err != nil {
		return nil, err
	}
	if f.Device == nil {
		return &Frame{Owner: f.Owner, Header: f.Header, Body: mem.Retained(f.Body)}, nil
	}
	if err := checkSum(&head, packed); err != nil {
		return nil, err
	}
	host, err := cmp.Or(engine, cleave.Default()).DownloadPacked(ctx, &packed)
	if err != nil {
		return nil, err
	}
	header := f.Header
	if head.Kind == frame.DevicePiece {
		head.Kind = frame.HostPiece
		header = seal(head, packed.Header, batch.Bytes(host.Body))
	}
	return &Frame{Owner: f.Owner, Header: header, Body: host.Body}, nil
}

// Upload checks a frame, and returns it on the engine's GPU. Like [cleave.Engine.Upload], it leaves it on the host if
// there is none. Release it as well as f.
func (f *Frame) Upload(ctx context.Context, engine *cleave.Engine) (*Frame, error) {
	head, packed, err := f.open()
	if err != nil {
		return nil, err
	}
	if f.Device != nil || head.Kind == frame.End {
		return &Frame{Owner: f.Owner, Header: f.Header, Body: mem.Retained(f.Body), Device: f.Device}, nil
	}
	if err := checkSum(&head, packed); err != nil {
		return nil, err
	}
	resident, err := cmp.Or(engine, cleave.Default()).UploadPacked(ctx, &packed)
	if err != nil {
		return nil, err
	}
	header := f.Header
	if resident.Device != nil {
		head.Kind = frame.DevicePiece
		header = seal(head, packed.Header)
	}
	return &Frame{Owner: f.Owner, Header: header, Body: resident.Body, Device: resident.Device}, nil
}

// open takes a frame apart. The packed batch borrows its header and its body.
func (f *Frame) open() (frame.Head, batch.Packed, error) {
	if f == nil {
		return frame.Head{}, batch.Packed{}, fmt.Errorf("%w: it is nil", ErrFrame)
	}
	head, err := frame.Parse(f.Header)
	if err != nil {
		return head, batch.Packed{}, err
	}
	packed := batch.Packed{Header: f.Header[frame.HeadSize:], Body: f.Body, Device: f.Device}
	switch {
	case len(packed.Header) != int(head.HeaderSize) || mem.Len(f.Body) != int(head.BodySize):
		err = fmt.Errorf("%w: its header and body have %d and %d bytes, but should have %d and %d",
			ErrFrame, len(f.Header), mem.Len(f.Body), frame.HeadSize+int(head.HeaderSize), head.BodySize)
	case f.Body != nil && !mem.LivesOn(f.Body, f.Device != nil):
		err = fmt.Errorf("%w: the body is not where the frame says", batch.ErrDevice)
	}
	return head, packed, err
}

// checkSum verifies a frame's checksum, unless that would take reading the device.
func checkSum(head *frame.Head, packed batch.Packed) error {
	switch {
	case packed.Device == nil:
		return head.Check(packed.Header, batch.Bytes(packed.Body))
	case head.Kind == frame.DevicePiece:
		return head.Check(packed.Header, nil)
	default:
		return nil
	}
}

// seal returns a frame's header, with the checksum of a packed header and of a body that lies in several places.
func seal(head frame.Head, packed []byte, body ...[]byte) []byte {
	head.HeaderSize, head.Checksum = uint64(len(packed)), frame.Sum(packed, body...)
	return append(head.Append(make([]byte, 0, frame.HeadSize+len(packed))), packed...)
}

// Frame returns the piece, packed as by [Piece.Pack], as a frame. One on the GPU stays there, and is not copied. Release
// the result. Call Frame before the sink returns.
func (p Piece) Frame() (*Frame, error) {
	if p.outlet == nil {
		return nil, errNotSent
	}
	packed, err := p.Pack()
	if err != nil {
		return nil, err
	}
	f := &Frame{Owner: p.Owner, Body: packed.Body, Device: packed.Device}
	if packed.Device == nil {
		f.Header = seal(p.head(frame.HostPiece, mem.Len(f.Body)), packed.Header, batch.Bytes(f.Body))
	} else {
		f.Header = seal(p.head(frame.DevicePiece, mem.Len(f.Body)), packed.Header)
	}
	return f, nil
}

// WriteFrame writes the piece as a frame, for [Collector.Receive] to read. It copies only what [Piece.WriteTo] does. Call
// WriteFrame before the sink returns.
func (p Piece) WriteFrame(w io.Writer) (int64, error) {
	if p.outlet == nil {
		return 0, errNotSent
	}
	return p.write(w, func(packed []byte, body [][]byte) []byte {
		size := 0
		for _, bytes := range body {
			size += len(bytes)
		}
		return seal(p.head(frame.HostPiece, size), packed, body...)
	})
}

var errNotSent = fmt.Errorf("%w: only a piece from a stage can be framed", ErrFrame)

func (p Piece) head(kind frame.Kind, bodySize int) frame.Head {
	head := p.outlet.head(kind, p.Owner, p.Number)
	head.Label, head.Rows, head.BodySize = uint64(p.Label), uint64(p.Batch.Rows), uint64(bodySize)
	if p.tuple != "" {
		head.Tuple = xxh3.HashString(p.tuple)
	}
	return head
}

func (o *outlet) head(kind frame.Kind, owner int, number int64) frame.Head {
	return frame.Head{
		Kind: kind, Sender: uint64(o.stage.options.Rank), Owner: uint64(owner),
		Attempt: o.attempt, Number: uint64(number), Identity: o.stage.identity(),
	}
}
