package gpu

import (
	"math/bits"

	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
)

// Rank takes memory and time by the number of values, whatever their limit: each of many small parts may number a vast
// dictionary for itself.
func (m machine) Rank(dst, values, valid reshape.Ints, limit int) reshape.Ints {
	const cheapFlags, flagsPerValue = 1 << 20, 8 // up to which a flag for each possible value costs less than sorting
	if limit > cheapFlags+flagsPerValue*values.Len && values.Len <= layout.MaxRows {
		return m.rankBySorting(dst, values, valid, limit)
	}
	flags := reshape.Temporary(m, limit+2, 1)
	m.zero(addressOf(flags.Buffer, 0), flags.Len)
	m.Place(flags, valid, values)
	ranks, distinct := reshape.Where(m, flags)
	m.Compute(reshape.Lookup, dst, ranks, values)
	return distinct
}

func (m machine) rankBySorting(dst, values, valid reshape.Ints, limit int) reshape.Ints {
	n := values.Len
	sorted, isNew := m.sorted(values, valid, limit), reshape.Temporary(m, n, 1)
	m.Compute(reshape.Equal, isNew.Slice(0, 1), sorted, reshape.Constant(0, 1))
	m.Compute(reshape.Equal, isNew.Slice(1, n-1), sorted, sorted.Slice(1, n-1))
	m.Compute(reshape.Sub, isNew, reshape.Constant(1, n), isNew)
	_, firsts := reshape.Where(m, isNew)
	distinct := reshape.Temporary(m, firsts.Len, sorted.Width)
	m.Compute(reshape.Lookup, distinct, sorted, firsts)
	m.Compute(reshape.Search, dst, distinct, values)
	return distinct
}

// sorted partitions values by each of their digits in turn. Those that are not valid become 0.
func (m machine) sorted(values, valid reshape.Ints, limit int) reshape.Ints {
	n, width := values.Len, reshape.WidthFor(limit)
	sides := [2]reshape.Ints{reshape.Temporary(m, n, width), reshape.Temporary(m, n, width)}
	digits := reshape.Temporary(m, n, idSize)
	m.Compute(reshape.Mul, sides[0], values, valid)
	sent := new(manifest)
	for i, side := range sides {
		sent.strands = append(sent.strands, launch.Strand{
			Shape:  launch.ShapeFixed,
			From:   launch.Array{Values: launch.In[uint8](addressOf(side.Buffer, 0)), Width: uint32(width)},
			Values: launch.Out[uint8](addressOf(sides[1-i].Buffer, 0)),
		})
	}
	m.send(sent, 0)

	pass, side := m.planPasses(n, launch.MaxRadix, 1)[0], 0
	for shift := 0; shift < bits.Len(uint(limit)); shift, side = shift+launch.MaxDigitBits, 1-side {
		m.compute(&launch.ComputeArgs{Op: launch.OpDigit, A: m.ints(sides[side])}, n, digits, reshape.Constant(shift, n))
		m.route(m.givenRouter(addressOf(digits.Buffer, 0), launch.MaxRadix), sent, pass, 0)
		m.scan(pass, 0, 1)
		args := sent.moveArgs(pass, side, side+1)
		m.scatter(&args)
	}
	return sides[side]
}
