package output

import (
	"bytes"
	"testing"
	"time"
)

func TestOverflowingMemoryKeepsItsContents(t *testing.T) {
	dir := t.TempDir()
	o := overflowToDisk(2*leastMapped, dir).(*overflow)
	within, beyond := o.Allocate(2*leastMapped), o.Allocate(leastMapped)
	want := bytes.Repeat([]byte("1234"), leastMapped/4)
	copy(beyond, want)
	time.Sleep(10 * shedEvery)
	beyond = o.Reallocate(2*leastMapped, beyond)
	if !bytes.HasPrefix(beyond, want) || o.lent != len(within) || len(o.mapped) != 1 || listing(dir) != nil {
		t.Errorf("the contents differ, or %d bytes are in memory, %d buffers in %v", o.lent, len(o.mapped), listing(dir))
	}
	o.Free(within)
	if o.Free(beyond); o.lent != 0 || len(o.mapped) != 0 {
		t.Errorf("%d bytes and %d mappings are left", o.lent, len(o.mapped))
	}
}
