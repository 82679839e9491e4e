//go:build !linux

package mem

import "github.com/apache/arrow-go/v18/arrow/memory"

// Away from Linux a pool's blocks are reused all the same, but come from the Go heap.
// MapBlock returns Go memory, on a system whose pages we do not map.
func MapBlock(size int) []byte { return memory.NewGoAllocator().Allocate(size) }

// MapBlocks returns one block of a class.
func MapBlocks(_, class int) [][]byte { return [][]byte{MapBlock(class)} }

// Unmap leaves a block to the garbage collector.
func Unmap([]byte) {}
