// Package distinct numbers values in the order in which it meets them. It compares the values themselves, so two have one
// number just if they are equal.
//
// Each kind of set has a tight loop for the values that lie in the first place where it looks, and leaves the rest to a call.
// A set must be reset before its first use. It keeps its memory from one use to the next, but clears only what that needs.
package distinct

import (
	"math/bits"
)

// cellsFor returns the size of a hash table with open addressing for so many values. While it fits the cache, it is so empty
// that few values lie beyond their first cell, since each row of those is a mispredicted branch.
func cellsFor(values int) int {
	const mostRoomy, cellsPerValue = 1 << 14, 32
	return 1 << bits.Len(uint(max(min(cellsPerValue*values, mostRoomy-1), 2*values)))
}

// firstCells returns the size of a table that has no values yet, and is for so many rows.
func firstCells(rows int) int { return 1 << bits.Len(uint(min(4*rows, 1<<11))) }

// isCrowded reports whether a table should grow. One for few rows does not repay that until it is half full.
func isCrowded(cells, values, rows int) bool {
	return 2*values > cells || cells < 4*rows && cells < cellsFor(values)
}

// cleared returns n zeros, in the memory of s if that has room.
func cleared[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	clear(s[:n])
	return s[:n]
}
