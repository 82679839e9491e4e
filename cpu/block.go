package cpu

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A keyBlock is a block of one key's values, plain whatever their column's layout. Rows count from its start.
type keyBlock struct {
	*routing.Key
	rows  int
	nulls []uint64 // a set bit for each; nil if there are none

	values  []byte   // numbers, with a byte for a bool, or the bytes of strings
	offsets []int32  // of strings, unless they are loose
	loose   [][]byte // strings that were not copied together, or that such offsets cannot reach
}

// keyScratch is the room for one keyBlock.
type keyScratch struct {
	block   keyBlock
	nulls   [blockRows / 64]uint64
	offsets [blockRows + 1]int32
	places  [blockRows]uint64
	copied  []byte
	loose   [][]byte
}

// forget keeps idle scratch from holding on to a batch.
func (room *keyScratch) forget() {
	room.block = keyBlock{}
	clear(room.loose[:cap(room.loose)])
}

// load returns n rows of a key that is not nested, once it has checked them. The block lasts until room's next use.
func (k *keyColumn) load(kernels *kernel.Set, room *keyScratch, from, n int) (*keyBlock, error) {
	b := &room.block
	*b = keyBlock{Key: k.Key, rows: n}
	var bad int
	if k.hops == nil && k.Shape != layout.Viewed {
		b.nulls, bad = k.nullsOf(room, from, n), k.borrow(kernels, b, room, from)
	} else {
		bad = k.gather(kernels, b, room, from)
	}
	if bad >= 0 {
		return nil, reshape.ReferenceError(k.column, from+bad)
	}
	if row, err := b.check(); err != nil {
		return nil, k.blame(from+row, err)
	}
	return b, nil
}

func (a *array) nullsOf(room *keyScratch, from, n int) []uint64 {
	if a.validity.bytes == nil && a.Shape != layout.Empty {
		return nil
	}
	nulls := room.nulls[:(n+63)/64]
	for i := range nulls {
		count := min(64, n-64*i)
		nulls[i] = math.MaxUint64 >> (64 - count)
		if a.Shape != layout.Empty {
			nulls[i] ^= a.validity.word(from+64*i, count)
		}
	}
	return nulls
}

// borrow points a block at a flat column's own values. It returns the first row with bad offsets, or -1.
func (k *keyColumn) borrow(kernels *kernel.Set, b *keyBlock, room *keyScratch, from int) (bad int) {
	switch {
	case k.Shape == layout.Bits:
		b.values = resize(&room.copied, blockRows)
		clear(b.values)
		spreadBits(mem.View[uint64](b.values), 0, bitmap{k.values, k.first}, from, from+b.rows)
	case k.Shape == layout.Fixed && k.Type.Class == scalar.FixedBytes:
		b.setStrings(room, k.values, func(i int) int { return (from + i) * k.Width })
	case k.Shape == layout.Fixed:
		b.values = k.values[from*k.Width:]
	case k.Shape == layout.Variable && k.Width == 4:
		b.values, b.offsets = k.values, mem.View[int32](k.offsets)[from:][:b.rows+1]
		if !kernels.Sound(b.offsets, len(k.values)) {
			return layout.FirstBadOffset(b.offsets, len(k.values))
		}
	case k.Shape == layout.Variable:
		offsets := mem.View[int64](k.offsets)[from:][:b.rows+1]
		if bad := layout.FirstBadOffset(offsets, len(k.values)); bad >= 0 {
			return bad
		}
		b.setStrings(room, k.values, func(i int) int { return int(offsets[i]) })
	}
	return -1
}

// setStrings points a block at strings that follow each other in data.
func (b *keyBlock) setStrings(room *keyScratch, data []byte, start func(i int) int) {
	first := start(0)
	if start(b.rows)-first > math.MaxInt32 {
		b.loose = resize(&room.loose, b.rows)
		for i := range b.loose {
			b.loose[i] = data[start(i):start(i+1)]
		}
		return
	}
	b.values, b.offsets = data[first:], room.offsets[:b.rows+1]
	for i := range b.offsets {
		b.offsets[i] = int32(start(i) - first)
	}
}

// check returns the first row that lies outside the key's domain, and its error.
func (b *keyBlock) check() (row int, err error) {
	d := &b.Domain
	if (!d.Bounded() || b.allWithin(d)) && (d.Null == nil || !b.hasNulls()) {
		return 0, nil
	}
	for row := range b.rows {
		var stored []byte
		if !b.isNull(row) {
			stored = b.bytes(row)
		}
		if err := b.Check(stored); err != nil {
			return row, err
		}
	}
	return 0, nil
}

// allWithin is a quick test of the values and of whatever lies under the nulls. It may say no when it cannot tell.
func (b *keyBlock) allWithin(d *routing.Domain) bool {
	least, span := d.Min.Lo, d.Max.Lo-d.Min.Lo
	switch b.Type.Width {
	case 4:
		return allWithin(mem.View[int32](b.values)[:b.rows], least, span)
	case 8:
		return allWithin(mem.View[int64](b.values)[:b.rows], least, span)
	case 16:
		for words := mem.View[uint64](b.values)[:2*b.rows]; len(words) > 1; words = words[2:] {
			_, borrow := bits.Sub64(words[0], d.Min.Lo, 0)
			_, carry := bits.Sub64(d.Max.Lo, words[0], 0)
			if high := int64(words[1]); high < int64(d.Min.Hi+borrow) || high > int64(d.Max.Hi-carry) {
				return false
			}
		}
		return true
	}
	return false
}

func allWithin[T int32 | int64](values []T, least, span uint64) bool {
	for _, v := range values {
		if uint64(v)-least > span {
			return false
		}
	}
	return true
}

func (b *keyBlock) isNull(row int) bool { return b.nulls != nil && b.nulls[row/64]>>(row%64)&1 != 0 }

func (b *keyBlock) hasNulls() bool {
	return slices.ContainsFunc(b.nulls, func(word uint64) bool { return word != 0 })
}

// eachNull calls visit with the row of each null.
func (b *keyBlock) eachNull(visit func(row int)) {
	for i, word := range b.nulls {
		for ; word != 0; word &= word - 1 {
			visit(64*i + bits.TrailingZeros64(word))
		}
	}
}

// bytes returns a row as it is stored.
func (b *keyBlock) bytes(row int) []byte {
	switch {
	case b.loose != nil:
		return b.loose[row]
	case b.offsets != nil:
		return b.values[b.offsets[row]:b.offsets[row+1]]
	default:
		return b.values[row*b.Type.Width:][:b.Type.Width]
	}
}
