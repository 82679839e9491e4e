package shuffle

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/distribution"
)

// NewExchange returns the stage that runs an exchange. A piece's label is its output. If the exchange has no scheme,
// nothing is moved or coalesced: each input batch itself is the piece of every output in turn.
func NewExchange(e distribution.Exchange, options Options) (*Stage, error) {
	if e.Scheme != nil {
		return New(e.Scheme, e.Schema, options)
	}
	s, err := New(scheme.RoundRobin{Partitions: e.Outputs}, e.Schema, options)
	if err == nil {
		s.broadcasts = true
	}
	return s, err
}

func (w *Writer) broadcast(b *batch.Batch) error {
	bytes := bytesOf(b)
	for output := range scheme.Label(w.stage.Plan().Partitions) {
		if err := w.out.send(Piece{Label: output, Batch: b}, bytes); err != nil {
			return err
		}
	}
	return nil
}
