package batch

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/mem"
)

func TestPoolReusesMemoryAndClearsIt(t *testing.T) {
	pool := NewPool()
	defer pool.Close()
	first := pool.Allocate(10_000)
	first[9_000] = 1
	pool.Free(first)
	second := pool.Allocate(9_500)
	if &second[0] != &first[0] || slices.Max(second) != 0 || uintptr(unsafe.Pointer(&second[0]))%mem.Alignment != 0 {
		t.Errorf("got %p after %p, with a greatest byte of %d", second, first, slices.Max(second))
	}
	second[0] = 7
	if grown := pool.Reallocate(20_000, second); grown[0] != 7 || slices.Max(grown[1:]) != 0 || pool.InUse() != 20_480 {
		t.Errorf("after growing, it starts with %d and %d bytes are in use", grown[0], pool.InUse())
	}
}

func TestPoolKeepsLittleThatIsIdle(t *testing.T) {
	pool := NewPool()
	defer pool.Close()
	const most = 32 << 20
	for size := 1 << 20; size <= most; size += 1 << 20 {
		pool.Free(pool.allocateDirty(size))
	}
	if pool.idleSize > 2*most+smallBuffers {
		t.Errorf("%d bytes are idle", pool.idleSize)
	}
}

func TestABufferOutlivesItsPool(t *testing.T) {
	pool := NewPool()
	dirty := pool.Allocate(128)
	dirty[127] = 1
	pool.Free(dirty)
	buffer := NewBuffer(pool, 100)
	pool.Close()
	if buffer.Len() != 100 || !slices.Equal(buffer.Buf()[100:], make([]byte, 28)) {
		t.Errorf("got %v", buffer.Buf())
	}
	if buffer.Release(); pool.InUse() != 0 || pool.idleSize != 0 {
		t.Errorf("%d bytes are in use and %d idle", pool.InUse(), pool.idleSize)
	}
}

func TestPoolRefusesADoubleFree(t *testing.T) {
	pool := NewPool()
	defer pool.Close()
	b := pool.Allocate(1)
	pool.Free(b)
	defer func() {
		if recover() == nil {
			t.Error("it took the memory twice")
		}
	}()
	pool.Free(b)
}

func TestBlocksCutFromHugePagesAreApart(t *testing.T) {
	pool := NewPool()
	defer pool.Close()
	for range 2 {
		var blocks [][]byte
		for i := range 600 {
			b := pool.Allocate([]int{40 << 10, 80 << 10, 16 << 10}[i%3])
			memory.Set(b, byte(i))
			blocks = append(blocks, b)
		}
		for i, b := range blocks {
			if b[0] != byte(i) || b[len(b)-1] != byte(i) {
				t.Fatalf("block %d has been overwritten or unmapped", i)
			}
			if pool.Free(b); i%7 == 0 {
				pool.Trim()
			}
		}
	}
	if pool.InUse() != 0 {
		t.Errorf("%d bytes are in use", pool.InUse())
	}
}
