package mem

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MapBlock returns memory outside the Go heap. It asks for huge pages if the block can hold one: a scatter
// writes to more places at once than the TLB can cover with small ones.
func MapBlock(size int) []byte {
	block := mapPages(size)
	if size >= HugePage {
		_ = unix.Madvise(block, unix.MADV_HUGEPAGE) // only advice, which a kernel may lack
	}
	mapped.Store(&block[0], nil)
	return block
}

// MapBlocks cuts whole huge pages into blocks of a class, each of which can be unmapped by itself.
func MapBlocks(size, class int) [][]byte {
	if os.Getpagesize() > SizeClass(1) { // blocks would share pages
		return [][]byte{MapBlock(class)}
	}
	padded := mapPages(size + HugePage)
	start := int(-uintptr(unsafe.Pointer(&padded[0])) % HugePage)
	unmapPages(padded[:start])
	unmapPages(padded[start+size:])
	_ = unix.Madvise(padded[start:][:size], unix.MADV_HUGEPAGE)
	blocks := cut(padded[start:][:size], class)
	for _, block := range blocks {
		mapped.Store(&block[0], nil)
	}
	return blocks
}

// cut returns as many blocks of a class as lie in some memory, and then smaller ones for the rest.
func cut(memory []byte, class int) (blocks [][]byte) {
	for len(memory) > 0 {
		for class > len(memory) {
			class = SizeClass(class / 2)
		}
		blocks, memory = append(blocks, memory[:class:class]), memory[class:]
	}
	return blocks
}

// Unmap returns a block to the system.
func Unmap(block []byte) {
	mapped.Delete(&block[0])
	unmapPages(block)
}

func mapPages(size int) []byte {
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		panic(fmt.Errorf("cleave: cannot map %d bytes: %w", size, err))
	}
	return unsafe.Slice((*byte)(start), size)
}

func unmapPages(pages []byte) {
	if len(pages) > 0 {
		// This fails only for memory that mapPages did not return.
		_ = unix.MunmapPtr(unsafe.Pointer(&pages[0]), uintptr(len(pages)))
	}
}
