package shuffle

import (
	"context"
	"io"
	"net"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/scheme"
)

// A Piece is consecutive rows of one partition. It is never empty.
type Piece struct {
	// Label is the partition as its system numbers it. For a composed scheme, [scheme.Plan.Values] takes it apart.
	Label scheme.Label
	// Batch lives where the input did.
	Batch *batch.Batch

	outlet *outlet
	built  *batch.Batch  // Batch as the sink got it, of which the next two fields are true
	packed *batch.Packed // if its buffers are slices of one body
	tight  bool          // whether its buffers are those that Pack would make
}

// Pack returns the piece as [cleave.Engine.Pack] would, where it lives. A piece on the GPU is not copied, since the
// stage has built it packed. Release the result. Call Pack before the sink returns.
func (p Piece) Pack() (*batch.Packed, error) {
	p.forgetIfReplaced()
	if p.packed != nil {
		return &batch.Packed{Header: p.packed.Header, Body: mem.Retained(p.packed.Body), Device: p.packed.Device}, nil
	}
	ctx, engine := p.origin()
	if !p.tight {
		return engine.Pack(ctx, p.Batch)
	}
	header, buffers, size := reshape.Describe(p.Batch)
	body := batch.NewBuffer(backend.HostOf(engine).Allocator(), size)
	rest := body.Bytes()
	for _, buffer := range buffers {
		padded := mem.Padded(buffer.Len())
		clear(rest[copy(rest, batch.Bytes(buffer)):padded])
		rest = rest[padded:]
	}
	return &batch.Packed{Header: header, Body: body}, nil
}

// WriteTo writes the piece's packed header and then its body, which [batch.ReadPacked] reads. On the host it copies
// nothing: w gets the piece's own buffers, by a vectored write if it is a socket. From the GPU, the body is downloaded
// first. Call WriteTo before the sink returns.
func (p Piece) WriteTo(w io.Writer) (int64, error) {
	p.forgetIfReplaced()
	if p.tight {
		header, buffers, _ := reshape.Describe(p.Batch)
		return writePadded(w, header, buffers...)
	}
	packed, err := p.Pack()
	if err != nil {
		return 0, err
	}
	defer packed.Release()
	if packed.Device == nil {
		return writePadded(w, packed.Header, packed.Body)
	}
	ctx, engine := p.origin()
	host, err := engine.DownloadPacked(ctx, packed)
	if err != nil {
		return 0, err
	}
	defer host.Release()
	return writePadded(w, host.Header, host.Body)
}

var padding [mem.Alignment]byte

func writePadded(w io.Writer, header []byte, buffers ...batch.Buffer) (int64, error) {
	all := append(make(net.Buffers, 0, 1+2*len(buffers)), header)
	for _, buffer := range buffers {
		size := mem.Len(buffer)
		for _, bytes := range [][]byte{batch.Bytes(buffer), padding[:mem.Padded(size)-size]} {
			if len(bytes) > 0 {
				all = append(all, bytes)
			}
		}
	}
	return all.WriteTo(w)
}

// forgetIfReplaced drops what the stage knew of a batch that the sink has replaced.
func (p *Piece) forgetIfReplaced() {
	if p.Batch != p.built {
		p.packed, p.tight = nil, false
	}
}

// origin returns the stream's context and engine, or the defaults for a piece that the caller has made.
func (p Piece) origin() (context.Context, *cleave.Engine) {
	if p.outlet == nil {
		return context.Background(), cleave.Default()
	}
	return p.outlet.ctx, p.outlet.engine
}
