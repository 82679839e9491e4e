package output

import (
	"sync"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sys/unix"

	"github.com/cleave-go/cleave/dataset/internal/local"
	"github.com/cleave-go/cleave/internal/parallel"
)

const (
	leastMapped = 1 << 20
	// shedEvery lets a few megabytes of a mapping be touched before they leave the process again.
	shedEvery = 2 * time.Millisecond
)

// An overflow is an allocator that maps temporary files once it has lent its limit. An Arrow dictionary can only be
// read whole, as can a big-endian record batch, and may be larger than all the memory.
type overflow struct {
	limit int
	dir   string

	mu     sync.Mutex
	lent   int
	mapped map[*byte]*mapping
}

// A mapping keeps handing its pages back to the system's cache, which loses none of their contents.
type mapping struct {
	bytes    []byte
	freed    chan struct{}
	shedding parallel.Task
}

func overflowToDisk(limit int, dir string) memory.Allocator {
	return &overflow{limit: limit, dir: dir, mapped: map[*byte]*mapping{}}
}

func (o *overflow) Allocate(size int) []byte {
	o.mu.Lock()
	if size >= leastMapped && o.lent+size > o.limit {
		if b, err := o.mapFile(size); err == nil { // or else memory is the only hope
			o.mu.Unlock()
			return b
		}
	}
	o.lent += size
	o.mu.Unlock()
	return memory.NewGoAllocator().Allocate(size)
}

func (o *overflow) mapFile(size int) ([]byte, error) {
	f, err := local.NamelessFile(o.dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := unix.Fallocate(int(f.Fd()), 0, 0, int64(size)); err != nil { // a full disk would later be a signal
		return nil, err
	}
	b, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		m := &mapping{bytes: b, freed: make(chan struct{})}
		o.mapped[&b[0]] = m
		m.shedding.Start(m.keepShedding)
	}
	return b, err
}

func (m *mapping) shed() { _ = unix.Madvise(m.bytes, unix.MADV_DONTNEED) } // only advice

func (m *mapping) keepShedding() {
	for ticks := time.Tick(shedEvery); ; {
		select {
		case <-ticks:
			m.shed()
		case <-m.freed:
			return
		}
	}
}

func (o *overflow) Maps(b []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for start, m := range o.mapped {
		if uintptr(unsafe.Pointer(unsafe.SliceData(b)))-uintptr(unsafe.Pointer(start)) < uintptr(len(m.bytes)) {
			return true
		}
	}
	return false
}

func (o *overflow) Shed() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range o.mapped {
		m.shed()
	}
}

func (o *overflow) Reallocate(size int, b []byte) []byte {
	resized := o.Allocate(size)
	copy(resized, b)
	o.Free(b)
	return resized
}

func (o *overflow) Free(b []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if m, ok := o.mapped[unsafe.SliceData(b)]; ok {
		delete(o.mapped, &m.bytes[0])
		close(m.freed)
		m.shedding.Wait()
		_ = unix.Munmap(m.bytes) // it fails only for what is not mapped
	} else {
		o.lent -= len(b)
	}
}
