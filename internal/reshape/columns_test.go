package reshape

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
)

// The stage does both for every piece.
func TestSizingAndRetainingAllocateNothing(t *testing.T) {
	flat := batch.Column{Values: memory.NewBufferBytes(make([]byte, 5))}
	nested := batch.Column{Data: []batch.Buffer{nil, flat.Values}, Children: []batch.Child{{Column: flat}}}
	var size int
	allocations := testing.AllocsPerRun(10, func() { size = Size(nested, Retained(flat)) })
	if size != 15 || allocations != 0 {
		t.Errorf("%d bytes, in %v allocations; want 15, in none", size, allocations)
	}
}
