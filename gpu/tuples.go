package gpu

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A tupleFinder finds the tuples of a batch under a hashed plan. The kernels see one key for each term: the term's own if
// it goes by value, and otherwise the numbers that it has given the rows.
type tupleFinder struct {
	*call
	plan   *routing.Plan
	rows   int
	router router
	slots  [][]uint64 // for each BySlot term, the table whose cells are those numbers
	faults []error    // for each term, the first that it has found
}

// routeTuples is [call.routeSparse] for a hashed plan, and a batch that has rows. Only each tuple's values, once, reach the
// host.
func (c *call) routeTuples(plan *routing.Plan, b *batch.Batch, ids driver.DevicePtr) (found slotTable) {
	f, peers := c.newTupleFinder(plan, b), c.scratch(b.Rows*idSize)
	firsts := f.findPeers(peers)
	given := f.tuplesOf(firsts)
	if !c.ok() {
		return found
	}
	labels, tuples, ranks, err := plan.Rank(given)
	c.fail(err)

	m := machine{c}
	rankOfRow := reshape.Temporary(m, b.Rows, idSize)
	c.zero(addressOf(rankOfRow.Buffer, 0), b.Rows*idSize)
	m.Place(rankOfRow, reshape.Ints{Buffer: m.Upload(mem.View[byte](ranks)), Width: idSize, Len: len(ranks)}, firsts)
	r := givenRouter(peers, b.Rows)
	r.args.Owners = launch.In[uint32](addressOf(rankOfRow.Buffer, 0))
	c.fail(c.routeAlone(r, b.Rows, ids))
	return slotTable{labels, tuples}
}

func (c *call) newTupleFinder(plan *routing.Plan, b *batch.Batch) *tupleFinder {
	n := len(plan.Terms)
	f := &tupleFinder{call: c, plan: plan, rows: b.Rows, slots: make([][]uint64, n), faults: make([]error, n)}
	all, cuts := &routing.Term{Kind: routing.ByValue}, make([]launch.Cut, n)
	wider := &batch.Batch{Rows: b.Rows, Columns: slices.Clone(b.Columns)}
	for k, term := range plan.Terms {
		if term.Kind == routing.ByValue {
			family := term.Keys[0].Type.Family
			cuts[k] = launch.Cut{Width: uint32(term.Width), IsText: family == scalar.TextFamily, IsDecimal: family == scalar.DecimalFamily}
			all.Keys = append(all.Keys, term.Keys[0])
			continue
		}
		numbers := c.take(c.source, b.Rows*idSize, &c.borrowed)
		if term.Kind == routing.BySlot {
			f.slots[k], f.faults[k] = c.findSlots(term, b, numbers.address)
		} else {
			f.faults[k] = c.routeAlone(c.termRouter(term, b), b.Rows, numbers.address)
		}
		key := routing.KeyOf("number", arrow.PrimitiveTypes.Uint32, routing.As(routing.AsStored))
		key.Column = len(wider.Columns)
		all.Keys, wider.Columns = append(all.Keys, key), append(wider.Columns, *reshape.IDColumn(&batch.IDs{Buffer: numbers}))
	}
	f.router = c.termRouter(all, wider)
	f.router.args.Tuples.Cuts = uploaded(c, cuts)
	blame := f.router.blame
	f.router.blame = func(fault uint64) error {
		k := fault >> launch.FaultKeyShift & launch.MaxKeys
		f.faults[k] = blame(fault)
		return f.faults[k]
	}
	return f
}

// findPeers stores for each row the number of a row that has its tuple, which is the same for all those. It returns the
// distinct numbers, in no order.
func (f *tupleFinder) findPeers(peers driver.DevicePtr) (firsts reshape.Ints) {
	m, table := machine{f.call}, &f.router.args.Tuples
	ample := min(bits.Len(uint(f.rows))+1, 32) // room for a tuple a row
	for size := min(firstSlotBits, ample); f.ok(); size = min(size+4, ample) {
		cells, count := 1<<size, []uint32{0}
		memory := f.scratch((cells + 1) * idSize)
		firsts = reshape.Temporary(m, min(cells, f.rows), idSize)
		table.Cells, table.Count = launch.Out[uint32](memory), launch.Out[uint32](memory.Add(cells*idSize))
		table.Rows, table.Mask, table.Most = launch.Out[uint32](addressOf(firsts.Buffer, 0)), uint32(cells-1), uint32(cells/2)
		table.Seed = rand.Uint64() // so that no input can be made to crowd the table
		f.zero(memory, (cells+1)*idSize)
		_ = f.routeAlone(f.router, f.rows, peers) // a fault is among f.faults
		var earliest error
		for _, fault := range f.faults {
			earliest = earlier(earliest, fault)
		}
		f.fail(earliest)
		f.download(mem.View[byte](count), driver.DevicePtr(table.Count))
		if f.wait() && count[0] <= table.Most {
			return firsts.Slice(0, int(count[0]))
		}
	}
	return reshape.Ints{}
}

// tuplesOf returns the tuples of some rows.
func (f *tupleFinder) tuplesOf(rows reshape.Ints) []string {
	sizes, words := f.itemsOf(rows)
	if !f.ok() {
		return nil
	}
	var tuples routing.Tuples
	for i, size := range sizes {
		k := i % len(f.plan.Terms)
		var item []byte
		if size > 0 {
			item, words = words[:size-1], words[wordsIn(size-1)*wideSize:]
		}
		switch term := f.plan.Terms[k]; term.Kind {
		case routing.ByValue:
			tuples.Bytes = routing.AppendItem(tuples.Bytes, item)
		case routing.BySlot:
			tuples.Bytes = term.AppendNumber(tuples.Bytes, int64(f.slots[k][binary.LittleEndian.Uint32(item)]^launch.NoSlot))
		default:
			tuples.Bytes = term.AppendNumber(tuples.Bytes, int64(binary.LittleEndian.Uint32(item)))
		}
		if k == len(f.plan.Terms)-1 {
			tuples.End()
		}
	}
	return tuples.Take(nil)
}

func wordsIn(size uint64) uint64 { return (size + wideSize - 1) / wideSize }

// itemsOf downloads what each key of some rows is worth, as [launch.ItemsArgs] describes it.
func (f *tupleFinder) itemsOf(rows reshape.Ints) (sizes []uint64, words []byte) {
	sizes = make([]uint64, rows.Len*len(f.plan.Terms))
	args := &launch.ItemsArgs{
		Rows: launch.In[uint32](addressOf(rows.Buffer, 0)), Keys: uploaded(f.call, f.router.keys), Cuts: f.router.args.Tuples.Cuts,
		Fault: scratchOf[uint64](f.call, 1), Places: scratchOf[uint64](f.call, len(sizes)),
		Count: uint64(len(sizes)), KeyCount: uint32(len(f.plan.Terms)),
	}
	readItems.launch(f.call, f.strideGrid(len(sizes)), args)
	f.download(mem.View[byte](sizes), driver.DevicePtr(args.Places))
	if !f.wait() {
		return nil, nil
	}
	places, total := make([]uint64, len(sizes)), uint64(0)
	for i, size := range sizes {
		places[i], total = total, total+wordsIn(max(size, 1)-1)
	}
	words = make([]byte, total*wideSize)
	if total > 0 {
		args.Places, args.Words = launch.Out[uint64](uploaded(f.call, places)), scratchOf[uint64](f.call, int(total))
		readItems.launch(f.call, f.strideGrid(len(sizes)), args)
		f.download(words, driver.DevicePtr(args.Words))
		f.wait()
	}
	return sizes, words
}
