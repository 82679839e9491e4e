package parquet

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/mem"
)

// room is the memory that the columns of a reader share, and the stash for what does not fit it.
type room struct {
	budget     stash.Budget
	stash      *stash.Stash
	page       int // the largest that is held in memory
	dictionary int // the same for a dictionary page
	entries    int // the weight that a column may keep of a dictionary that has no order
	quota      int // what a column may hold of its pages, whatever the others do
	limit      int // what they may hold together
	held       atomic.Int64
}

// checkOrdered refuses an ordered dictionary that is too large to be read and written whole.
func (r *room) checkOrdered(size, entries int) {
	if err := r.budget.CheckDictionary("its ordered dictionary", size, entries, 5); err != nil {
		panic(refusal{err})
	}
}

// parked is the rest of a column chunk, decoded, in the stash. It is for tables so wide that one page of each column
// would not fit in memory. Each extent holds whole blocks; a block is a blockHeader and the bytes whose sizes it gives.
type parked []stash.Extent

type blockHeader struct{ def, rep, data, offsets uint32 }

// settle counts what the column holds, and parks it if all together hold too much.
func (c *column) settle(blockSize int) {
	room, held := c.pages.room, c.pages.held()
	total := room.held.Add(int64(held - c.held))
	c.held = held
	if total <= int64(room.limit) || held <= room.quota {
		return
	}
	room.held.Add(-int64(held))
	c.seedEntries()
	c.park(blockSize)
	c.pages = pages{leaf: c.leaf, convert: c.pages.convert, room: room}
	c.held = 0
}

func (c *column) park(blockSize int) {
	var block shredded
	var blocks []byte
	for more := !c.ended; more; {
		block.restart(c.values.width)
		for more && block.size() < blockSize {
			more = c.pages.step(&block, math.MaxInt, blockSize-block.size())
		}
		def, rep, data, ends := block.def, block.rep, block.values.data, mem.View[byte](block.values.offsets[1:])
		header := blockHeader{uint32(len(def)), uint32(len(rep)), uint32(len(data)), uint32(len(ends))}
		for _, b := range [][]byte{mem.View[byte]([]blockHeader{header}), ends, def, rep, data} {
			blocks = append(blocks, b...)
		}
		if len(blocks) >= 4*blockBytes || !more {
			c.parked = append(c.parked, must(c.pages.room.stash.Add(blocks)))
			blocks = blocks[:0]
		}
	}
}

// step adds the next block to some rows.
func (p *parked) step(into *shredded, from *stash.Stash) {
	s, rest := scratches.Get().(*scratch), &(*p)[0]
	defer scratches.Put(s)
	read := func(size int) []byte {
		s.raw = resize(s.raw, size)
		must(from.ReadAt(s.raw, rest.At))
		rest.At, rest.Size = rest.At+int64(size), rest.Size-int64(size)
		return s.raw
	}
	h := mem.View[blockHeader](read(int(unsafe.Sizeof(blockHeader{}))))[0]
	block, v := cursor{data: read(int(h.def) + int(h.rep) + int(h.data) + int(h.offsets))}, &into.values
	for _, end := range mem.View[uint32](block.take(int(h.offsets))) {
		v.offsets = append(v.offsets, uint32(len(v.data))+end)
	}
	into.def = append(into.def, block.take(int(h.def))...)
	into.rep = append(into.rep, block.take(int(h.rep))...)
	v.data = append(v.data, block.data...)
	if rest.Size == 0 {
		*p = (*p)[1:]
	}
}
