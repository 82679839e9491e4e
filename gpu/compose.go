package gpu

import (
	"errors"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// combine returns the combined number of each row under a plan of several terms: see [routing.Compose]. The batch has
// rows. Of the terms' faults, the call fails with that of the earliest row.
func (c *call) combine(plan *routing.Plan, b *batch.Batch, width int) batch.Buffer {
	m := machine{c}
	combined, ids := reshape.Temporary(m, b.Rows, width), reshape.Temporary(m, b.Rows, idSize)
	var first *batch.ColumnError
	for k := range plan.Terms {
		digits, err := c.digitsOf(plan, k, b, ids)
		if fault, ok := errors.AsType[*batch.ColumnError](err); ok && (first == nil || fault.Row < first.Row) {
			first = fault
		}
		switch {
		case first != nil:
		case k == 0:
			m.Compute(reshape.Add, combined, digits, reshape.Constant(0, b.Rows))
		default:
			m.Compute(reshape.Mul, combined, combined, reshape.Constant(int(plan.Radixes[k]), b.Rows))
			m.Compute(reshape.Add, combined, combined, digits)
		}
	}
	if first != nil {
		c.fail(first)
	}
	return combined.Buffer
}

// digitsOf returns each row's digit of term k, or the fault of the first row that has one. It overwrites ids.
func (c *call) digitsOf(plan *routing.Plan, k int, b *batch.Batch, ids reshape.Ints) (_ reshape.Ints, fault error) {
	const digitSize = 8
	term := plan.Terms[k]
	if term.Kind != routing.BySlot {
		return ids, c.routeAlone(c.termRouter(term, b), b.Rows, addressOf(ids.Buffer, 0))
	}
	slots, fault := c.numberSlots(term, b, addressOf(ids.Buffer, 0))
	if fault != nil {
		return ids, fault
	}
	for i, slot := range slots {
		slots[i] = plan.Digit(k, slot)
	}
	m := machine{c}
	table := reshape.Ints{Buffer: m.Upload(mem.View[byte](slots)), Width: digitSize, Len: len(slots)}
	digits := reshape.Temporary(m, b.Rows, digitSize)
	m.Compute(reshape.Lookup, digits, table, ids)
	return digits, nil
}
