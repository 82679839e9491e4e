package batch

import (
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/wire"
	"github.com/cleave-go/cleave/scheme"
)

// Packed is a batch as a transport wants it: a small header on the host, and one opaque buffer. docs/packed.md has
// the format.
type Packed struct {
	Header []byte
	Body   Buffer // on a device, aligned to 16 bytes or more
	Device Device // nil on the host
}

// Release gives up the body. Releasing it again does nothing.
func (p *Packed) Release() { mem.Drop(&p.Body) }

// PackedParts is a partitioned batch with every partition packed. It is safe for concurrent use until it is released.
type PackedParts struct {
	// Bodies has the body of every partition, and lives until the last of those is released too. The empty
	// partitions share one.
	Bodies Buffer
	Device Device // nil on the host
	// Plan is the one that placed the rows, or nil if the caller chose their ids.
	Plan *scheme.Plan
	// Slots and Tuples are as in [IDs]. Label and Tuple read them.
	Slots  []int64
	Tuples []string
	// Index is set by the engine, and read by the methods.
	Index *wire.Index
}

// Len returns the number of partitions, empty ones included.
func (p *PackedParts) Len() int { return p.Index.Len() }

// Rows returns the number of rows in partition i.
func (p *PackedParts) Rows(i int) int { return p.Index.Rows(i) }

// Label is [Parts.Label].
func (p *PackedParts) Label(i int) scheme.Label { return labelOf(p.Plan, p.Slots, i) }

// Tuple is [Parts.Tuple].
func (p *PackedParts) Tuple(i int) []any { return tupleOf(p.Plan, p.Slots, p.Tuples, i) }

// Packed returns partition i, with a new header and a slice of Bodies. Release it as well as p.
func (p *PackedParts) Packed(i int) *Packed {
	header, start, size := p.Index.Header(i)
	return &Packed{Header: header, Body: mem.Slice(p.Bodies, start, size), Device: p.Device}
}

// Release gives up the bodies, which live on in any partition that is still held. Releasing p again does nothing.
func (p *PackedParts) Release() { mem.Drop(&p.Bodies) }
