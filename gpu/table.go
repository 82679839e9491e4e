package gpu

import (
	"bytes"
	"context"
	"crypto/sha256"
	"sync"

	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
)

func (g *gpu) Hold(ctx context.Context, tables ...*routing.Table) (release func(), err error) {
	return produce(ctx, g, nil, func(c *call) func() {
		for _, table := range tables {
			c.hold(table, &c.results)
		}
		held := c.results
		return sync.OnceFunc(func() { mem.ReleaseAll(held) })
	})
}

type digest = [sha256.Size]byte

// tables are the boundary tables that somebody holds.
type tables struct {
	mu       sync.Mutex
	byDigest map[digest]*residentTable
}

type residentTable struct {
	tables  *tables
	digest  digest
	holders int // guarded by tables.mu

	uploading sync.Mutex
	memory    *buffer // nil until an upload has succeeded
	columns   []launch.Boundaries
	owners    launch.In[uint32]
	hot       launch.Lookup
}

// hold returns the device's copy of a table, and adds the duty to release it to owner. Unless the call has failed,
// the copy is complete, and so ready for any stream.
func (c *call) hold(table *routing.Table, owner *[]backend.Releaser) *residentTable {
	t := c.tables.join(table.Digest)
	*owner = append(*owner, t)
	t.uploading.Lock()
	defer t.uploading.Unlock()
	if t.memory == nil {
		t.upload(c, table)
	}
	return t
}

func (ts *tables) join(digest digest) *residentTable {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byDigest[digest]
	if t == nil {
		t = &residentTable{tables: ts, digest: digest}
		ts.byDigest[digest] = t
	}
	t.holders++
	return t
}

func (t *residentTable) upload(c *call, table *routing.Table) {
	type sections struct{ valid, prefixes, offsets, data, shared int }
	var block parcel
	at := make([]sections, len(table.Columns))
	for k, column := range table.Columns {
		at[k] = sections{
			pack(&block, column.Valid), pack(&block, column.Prefixes), pack(&block, column.Offsets),
			pack(&block, column.Data), pack(&block, column.Shared),
		}
	}
	owners := pack(&block, table.Owners)
	var cells, lists int
	if l := table.Lookup; l != nil {
		cells, lists = pack(&block, l.Cells), pack(&block, l.Lists)
	}
	memory := c.take(c.memory, len(block), &c.borrowed) // it outlives the call and its stream
	c.upload(memory.address, block, nil)
	if !c.wait() {
		return
	}

	memory.Retain()
	t.memory = memory
	if table.Owners != nil {
		t.owners = launch.In[uint32](addressOf(memory, owners))
	}
	if l := table.Lookup; l != nil {
		t.hot = launch.Lookup{
			Cells: launch.In[launch.Cell](addressOf(memory, cells)), Lists: launch.In[uint32](addressOf(memory, lists)),
			Multiplier: l.Multiplier, Shift: l.Shift,
		}
	}
	for k, column := range table.Columns {
		t.columns = append(t.columns, launch.Boundaries{
			Valid:      launch.In[uint8](addressOf(memory, at[k].valid)),
			Prefixes:   launch.In[uint64](addressOf(memory, at[k].prefixes)),
			Offsets:    launch.In[uint64](addressOf(memory, at[k].offsets)),
			Data:       launch.In[uint8](addressOf(memory, at[k].data)),
			DataSize:   uint64(len(column.Data)),
			Shared:     launch.In[uint8](addressOf(memory, at[k].shared)),
			SharedSize: uint64(len(column.Shared)),
			Shift:      uint32(column.Shift),
			Nulls:      uint32(bytes.Count(mem.View[byte](column.Valid), []byte{0})),
		})
	}
}

// Release gives up one hold.
func (t *residentTable) Release() {
	t.tables.mu.Lock()
	defer t.tables.mu.Unlock()
	t.holders--
	if t.holders == 0 {
		t.evict()
	}
}

func (t *residentTable) evict() {
	delete(t.tables.byDigest, t.digest)
	if t.memory != nil {
		t.memory.Release()
		t.memory = nil
	}
}

// evictAll must not overlap any call.
func (ts *tables) evictAll() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.byDigest {
		t.evict()
	}
}

// A parcel is several arrays that travel in one copy.
type parcel []byte

// pack appends values, which must hold no Go pointers, and returns where they lie. The parcel stays a whole number of
// words long, so every array is aligned.
func pack[T any](p *parcel, values []T) int {
	at := len(*p)
	*p = append(*p, mem.View[byte](values)...)
	*p = append(*p, make([]byte, -len(*p)&7)...)
	return at
}
