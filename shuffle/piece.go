package shuffle

import (
	"context"
	"io"
	"net"
	"slices"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// A Piece is consecutive rows of one partition. It is never empty.
type Piece struct {
	// Label is the partition as its system numbers it. [Piece.Tuple] gives its value under each term.
	Label scheme.Label
	// Partition is its id, from 0, or [NoPartition] for a slot.
	Partition int
	// Sender is the rank whose stage made the piece, and Owner the rank to which its partition belongs.
	Sender, Owner int
	// Number counts the pieces of the sender's stream from 0, apart for each owner, so that an owner can see a gap.
	Number int64
	// Batch lives where the input did.
	Batch *batch.Batch

	outlet *outlet
	tuple  string        // if the label is its hash
	built  *batch.Batch  // Batch as the sink got it, of which the next two fields are true
	packed *batch.Packed // if its buffers are slices of one body
	tight  bool          // whether its buffers are those that Pack would make
}

// Tuple is [batch.Parts.Tuple] for the piece's partition. It returns nil for a piece that no stage made.
func (p Piece) Tuple() []any {
	if p.outlet == nil {
		return nil
	}
	return routing.Of(p.outlet.stage.Plan()).Typed(int64(p.Label), p.tuple)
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
	return p.write(w, func(packed []byte, _ [][]byte) []byte { return packed })
}

// write writes what header makes of the piece's packed header and its body, and then that body.
func (p Piece) write(w io.Writer, header func(packed []byte, body [][]byte) []byte) (int64, error) {
	emit := func(packed []byte, buffers ...batch.Buffer) (int64, error) {
		all := make([][]byte, 1, 1+2*len(buffers))
		for _, buffer := range buffers {
			size := mem.Len(buffer)
			all = append(all, batch.Bytes(buffer), padding[:mem.Padded(size)-size])
		}
		all[0] = header(packed, all[1:])
		return writeAll(w, all)
	}
	p.forgetIfReplaced()
	if p.tight {
		packed, buffers, _ := reshape.Describe(p.Batch)
		return emit(packed, buffers...)
	}
	packed, err := p.Pack()
	if err != nil {
		return 0, err
	}
	defer packed.Release()
	if packed.Device == nil {
		return emit(packed.Header, packed.Body)
	}
	ctx, engine := p.origin()
	host, err := engine.DownloadPacked(ctx, packed)
	if err != nil {
		return 0, err
	}
	defer host.Release()
	return emit(host.Header, host.Body)
}

var padding [mem.Alignment]byte

// writeAll gives a socket all the spans in one call.
func writeAll(w io.Writer, spans net.Buffers) (int64, error) {
	spans = slices.DeleteFunc(spans, func(span []byte) bool { return len(span) == 0 })
	return spans.WriteTo(w)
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
	return p.outlet.ctx, p.outlet.stage.options.Engine
}
