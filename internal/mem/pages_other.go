//go:build !linux

package mem

import "github.com/apache/arrow-go/v18/arrow/memory"

// MapBlock returns memory from the Go heap, which a pool reuses all the same. Only on Linux do we map pages.
func MapBlock(size int) []byte { return memory.NewGoAllocator().Allocate(size) }

// MapBlocks returns one block of a class.
func MapBlocks(_, class int) [][]byte { return [][]byte{MapBlock(class)} }

// Unmap leaves a block to the garbage collector.
func Unmap([]byte) {}
