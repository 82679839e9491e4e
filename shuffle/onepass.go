package shuffle

import (
	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/rebatch"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// onePass is the path on which the CPU moves each row straight into its piece.
type onePass struct {
	stage      *Stage
	out        *outlet
	stream     backend.Stream
	sinkFailed bool

	dictionaries loan
	mostKept     int // the bytes of dictionaries past which the stream is emptied, unless the source keeps them too
}

// newPath returns the fastest path for batches like b: one pass if the CPU can take them that way, and otherwise a mover.
func newPath(s *Stage, out *outlet, b *batch.Batch) path {
	if engine := s.options.Engine; engine.Choose(b).Backend == cleave.CPU && b.Device == nil {
		p := &onePass{stage: s, out: out, mostKept: s.options.Budget / 8}
		p.stream = backend.HostOf(engine).NewStream(out.ctx, routing.Of(s.Plan()), b, backend.StreamOptions{
			Budget: s.options.Budget, Target: s.options.Target, Send: p.send, Meet: out.meet, Hold: out.hold,
		})
		if p.stream != nil {
			return p
		}
	}
	return newMover(s, out, b)
}

func (p *onePass) send(label scheme.Label, piece *batch.Batch) error {
	err := p.out.send(Piece{Label: label, Batch: piece, tight: true}, bytesOf(piece))
	p.sinkFailed = err != nil
	return err
}

func (p *onePass) add(b *batch.Batch, first int64) error {
	if err := backend.Err(p.stage.partitioner); err != nil {
		return err
	}
	most := min(p.stream.MostRows(), p.stage.rowsRouted(p.stage.options.Budget/16))
	for from := 0; from < b.Rows; from += most {
		if err := p.addRows(b, from, min(from+most, b.Rows), first+int64(from)); err != nil {
			return err
		}
	}
	p.dictionaries.next(b, eachShared)
	if p.dictionaries.bytes-p.dictionaries.kept() > p.mostKept {
		return p.stream.Empty()
	}
	return nil
}

// addRows takes rows from up to to of b, which start at row first of the stream.
func (p *onePass) addRows(b *batch.Batch, from, to int, first int64) error {
	if to-from < b.Rows {
		b = b.Slice(from, to)
		defer b.Release()
	}
	var err error
	if p.stage.replicates() {
		err = p.addCopies(b)
	} else {
		err = p.stream.Add(b, p.stage.positionOf(first))
	}
	if p.sinkFailed { // a sink's error is not about these rows
		return err
	}
	return rebatch.Locate(err, b.Schema, first, b.Rows)
}

func (p *onePass) flush() error { return p.stream.Flush() }
func (p *onePass) discard()     { p.stream.Discard() }
