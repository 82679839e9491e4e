package gpu

import (
	"errors"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// wideSize is that of a sparse plan's digits and combined numbers.
const wideSize = 8

// combine returns the combined number of each row, in width bytes, under a plan of several terms: see [routing.Compose].
// The batch has rows. Every term is routed even after a fault, so that the call fails with that of the earliest row.
func (c *call) combine(plan *routing.Plan, b *batch.Batch, width int) batch.Buffer {
	m := machine{c}
	combined, ids := reshape.Temporary(m, b.Rows, width), reshape.Temporary(m, b.Rows, idSize)
	var earliest error
	for k := range plan.Terms {
		digits, fault := c.digitsOf(plan, k, b, ids)
		earliest = earlier(earliest, fault)
		if earliest != nil {
			continue
		}
		higher := reshape.Constant(0, b.Rows)
		if k > 0 {
			m.Compute(reshape.Mul, combined, combined, reshape.Constant(int(plan.Radixes[k]), b.Rows))
			higher = combined
		}
		m.Compute(reshape.Add, combined, higher, digits)
	}
	c.fail(earliest)
	return combined.Buffer
}

// earlier returns b if there is no a, or if b is the fault of an earlier row.
func earlier(a, b error) error {
	x, aHasRow := errors.AsType[*batch.ColumnError](a)
	y, bHasRow := errors.AsType[*batch.ColumnError](b)
	if a == nil || aHasRow && bHasRow && y.Row < x.Row {
		return b
	}
	return a
}

// digitsOf returns each row's digit of term k, or the fault of the first row that has one. It overwrites ids.
func (c *call) digitsOf(plan *routing.Plan, k int, b *batch.Batch, ids reshape.Ints) (_ reshape.Ints, fault error) {
	term := plan.Terms[k]
	if term.Kind != routing.BySlot { // its ids are its digits
		return ids, c.routeAlone(c.termRouter(term, b), b.Rows, addressOf(ids.Buffer, 0))
	}
	slots, fault := c.numberSlots(term, b, addressOf(ids.Buffer, 0))
	if fault != nil {
		return ids, fault
	}
	byID := make([]int64, len(slots))
	for id, slot := range slots {
		byID[id] = plan.Digit(k, slot)
	}
	m := machine{c}
	digits := reshape.Temporary(m, b.Rows, wideSize)
	m.Compute(reshape.Lookup, digits, reshape.Ints{Buffer: m.Upload(mem.View[byte](byID)), Width: wideSize, Len: len(byID)}, ids)
	return digits, nil
}
