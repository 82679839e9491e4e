package stash

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/dustin/go-humanize"

	"github.com/cleave-go/cleave/batch"
)

// A Budget is an allocator that also tells a reader how much it may hold, and where to put the rest.
type Budget struct {
	memory.Allocator
	Total  int // the bytes that the whole process has
	Reader int // those that a reader may hold beside its records
	Record int // about what a record may take
	Create func() (*os.File, error)
}

// CutBuffer is what [batch.NewBuffer] calls, which then finds what the allocator within can do.
func (b *Budget) CutBuffer(size int) *memory.Buffer { return batch.NewBuffer(b.Allocator, size) }

// BudgetOf returns the budget that an allocator is, or else one that never runs out.
func BudgetOf(allocator memory.Allocator) Budget {
	if b, ok := allocator.(*Budget); ok {
		return *b
	}
	const endless = math.MaxInt / 16
	return Budget{Allocator: allocator, Total: endless, Reader: endless, Record: endless}
}

// ErrMemory marks something that must be held whole, and cannot be.
var ErrMemory = errors.New("too little memory")

// Check refuses something that must be held whole, if so many copies of it would pass the total.
func (b Budget) Check(what string, bytes int64, copies int) error {
	return b.check(what, bytes, b.Total/copies)
}

// ColumnBytes is about what it takes to describe a column, in a schema, a footer, a reader or a record.
const ColumnBytes = 4 << 10

// CheckColumns is [Budget.Check] for the description of so many columns.
func (b Budget) CheckColumns(columns, copies int) error {
	return b.Check("the description of its columns", ColumnBytes*int64(columns), copies)
}

// CheckDictionary is [Budget.Check] for an ordered dictionary, whose copies also have hash tables.
func (b Budget) CheckDictionary(what string, size, entries, copies int) error {
	const entryBytes, processBytes = 14, 20 << 20
	return b.check(what, int64(size)+entryBytes*int64(entries), (b.Total-min(b.Total/2, processBytes))/copies)
}

func (b Budget) check(what string, bytes int64, most int) error {
	const mostCopies, rest = 12, 64 << 20
	if bytes <= int64(most) {
		return nil
	}
	return fmt.Errorf("%w: %s takes %s or more, and cannot be split within %s; allow about %s", ErrMemory, what,
		humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(b.Total)), humanize.IBytes(uint64(mostCopies*bytes+rest)))
}
