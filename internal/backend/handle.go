package backend

import (
	"context"

	"github.com/cleave-go/cleave/batch"
)

// A Handle lets an engine or a partitioner, which embeds it, give our other packages what it does not show to users.
type Handle struct {
	host Host
	err  func() error
	mark Marker
}

// A Marker routes a batch wherever it lives, as [Backend.Route] does.
type Marker func(context.Context, *batch.Batch) (*batch.IDs, error)

// NewHandle returns one for which [HostOf] gives host, and [Err] calls err.
func NewHandle(host Host, err func() error) Handle { return Handle{host: host, err: err} }

// WithMarker returns a partitioner's handle, for which [MarkerOf] gives mark.
func WithMarker(h Handle, mark Marker) Handle {
	h.mark = mark
	return h
}

func (h Handle) open() Handle { return h }

type hasHandle interface{ open() Handle }

// HostOf returns the CPU backend of an engine or a partitioner.
func HostOf(x hasHandle) Host { return x.open().host }

// MarkerOf returns the routing of a partitioner that does not refuse a plan that replicates.
func MarkerOf(x hasHandle) Marker { return x.open().mark }

// Err returns [ErrClosed] once an engine, or a partitioner or its engine, has been closed, and nil until then.
func Err(x hasHandle) error { return x.open().err() }
