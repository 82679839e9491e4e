package parquet

import (
	"math"
	"sync/atomic"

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
func (r *room) checkOrdered(size, entries int) error {
	return r.budget.CheckDictionary("its ordered dictionary", size, entries, 5)
}

// parked is the rest of a column chunk, decoded, in the stash. It is for tables so wide that one page of each column
// would not fit in memory. Each extent holds whole blocks; a block is a blockHeader and the bytes whose sizes it gives.
type parked []stash.Extent

type blockHeader struct{ def, rep, data, offsets uint32 }

// settle counts what the column holds, and parks it if all together hold too much.
func (c *column) settle(blockSize int) error {
	room, held := c.pages.room, c.pages.held()
	total := room.held.Add(int64(held - c.held))
	c.held = held
	if total <= int64(room.limit) || held <= room.quota {
		return nil
	}
	room.held.Add(-int64(held))
	c.seedEntries()
	err := c.park(blockSize)
	c.pages = pages{leaf: c.leaf, convert: c.pages.convert, room: room}
	c.held = 0
	return err
}

func (c *column) park(blockSize int) (err error) {
	var block shredded
	var blocks []byte
	for more := !c.ended; more; {
		block.restart(c.values.width)
		for more && block.size() < blockSize {
			if more, err = c.pages.step(&block, math.MaxInt, blockSize-block.size()); err != nil {
				return err
			}
		}
		def, rep, data, ends := block.def, block.rep, block.values.data, mem.View[byte](block.values.offsets[1:])
		header := blockHeader{uint32(len(def)), uint32(len(rep)), uint32(len(data)), uint32(len(ends))}
		for _, b := range [][]byte{mem.View[byte]([]blockHeader{header}), ends, def, rep, data} {
			blocks = append(blocks, b...)
		}
		if len(blocks) >= 4*blockBytes || !more {
			extent, err := c.pages.room.stash.Add(blocks)
			if err != nil {
				return err
			}
			c.parked, blocks = append(c.parked, extent), blocks[:0]
		}
	}
	return nil
}

// step adds the next block to some rows.
func (p *parked) step(into *shredded, from *stash.Stash) error {
	s, rest := scratches.Get().(*scratch), &(*p)[0]
	defer scratches.Put(s)
	read := func(into []byte) error {
		_, err := from.ReadAt(into, rest.At)
		rest.At, rest.Size = rest.At+int64(len(into)), rest.Size-int64(len(into))
		return err
	}
	headers := make([]blockHeader, 1)
	if err := read(mem.View[byte](headers)); err != nil {
		return err
	}
	h := headers[0]
	s.raw = resize(s.raw, int(h.def)+int(h.rep)+int(h.data)+int(h.offsets))
	if err := read(s.raw); err != nil {
		return err
	}
	block, v := cursor{data: s.raw}, &into.values
	for _, end := range mem.View[uint32](block.take(int(h.offsets))) {
		v.offsets = append(v.offsets, uint32(len(v.data))+end)
	}
	into.def = append(into.def, block.take(int(h.def))...)
	into.rep = append(into.rep, block.take(int(h.rep))...)
	v.data = append(v.data, block.data...)
	if rest.Size == 0 {
		*p = (*p)[1:]
	}
	return nil
}
