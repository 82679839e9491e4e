package batch

import "github.com/cleave-go/cleave/internal/mem"

// Packed is a batch as a transport wants it: a small header on the host, and one opaque buffer. docs/packed.md has
// the format.
type Packed struct {
	Header []byte
	Body   Buffer // on a device, aligned to 16 bytes or more
	Device Device // nil on the host
}

// Release gives up the body. Releasing it again does nothing.
func (p *Packed) Release() { mem.Drop(&p.Body) }
