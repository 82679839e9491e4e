package batch

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// hugePage is the size from which a block asks for huge pages: a scatter writes to more places at once than the TLB
// can cover with small ones.
const hugePage = 2 << 20

func mapBlock(size int) []byte {
	block, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		panic(fmt.Errorf("batch: cannot map %d bytes: %w", size, err))
	}
	if size >= hugePage {
		_ = unix.Madvise(block, unix.MADV_HUGEPAGE) // only advice, which a kernel may lack
	}
	mapped.Store(&block[0], nil)
	return block
}

func unmap(block []byte) {
	mapped.Delete(&block[0])
	_ = unix.Munmap(block) // fails only for memory that mapBlock did not return
}
