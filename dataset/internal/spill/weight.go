package spill

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

// indexed returns about the memory that it takes to write a dictionary: some copies, and a hash table.
func indexed(size, entries int) int64 { return 5*int64(size) + 64*int64(entries) }

// Weight returns about the memory that it takes to write the rows of a piece, without its ordered dictionaries.
func Weight(piece *batch.Batch) int64 { return measure(piece).weight }

type cost struct{ weight, dictionaries int64 }

func measure(piece *batch.Batch) (total cost) {
	walk(piece, func(c *batch.Column) {
		total.weight += int64(mem.Len(c.Validity) + mem.Len(c.Offsets) + mem.Len(c.Values))
		for _, data := range c.Data {
			total.weight += int64(mem.Len(data))
		}
		if c.Shape == layout.Indexed && !reshape.IsOrdered(c) {
			entries := &c.Children[0]
			total.dictionaries += indexed(mem.Len(entries.Values), entries.Len)
		}
	})
	total.weight += total.dictionaries / 2
	return total
}

// walk visits every column of a batch and all within it, but for ordered dictionaries.
func walk(b *batch.Batch, visit func(*batch.Column)) {
	for i := range b.Columns {
		walkColumn(&b.Columns[i], visit)
	}
}

func walkColumn(c *batch.Column, visit func(*batch.Column)) {
	visit(c)
	for i := 0; i < len(c.Children) && !reshape.IsOrdered(c); i++ {
		walkColumn(&c.Children[i].Column, visit)
	}
}

// Held returns the memory that a piece keeps alive, which is that of all the buffers of which it has a part.
func Held(piece *batch.Batch) (total int64) {
	seen := map[batch.Buffer]bool{}
	walk(piece, func(c *batch.Column) {
		for _, buffer := range append([]batch.Buffer{c.Validity, c.Offsets, c.Values}, c.Data...) {
			if mem.Len(buffer) > 0 && !seen[mem.Whole(buffer)] {
				seen[mem.Whole(buffer)] = true
				total += int64(mem.Len(mem.Whole(buffer)))
			}
		}
	})
	return total
}
