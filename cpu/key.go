package cpu

import (
	"math"
	"math/bits"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/scheme"
)

// A keyColumn reads the values of one key. Rows count from the start of the batch.
type keyColumn struct {
	*scheme.Key
	column   *batch.Column
	validity bitmap // with no bytes if there are no nulls
	values   []byte
	narrow   []int32 // a string column's offsets are these,
	wide     []int64 // or these
}

func newKeyColumn(key *scheme.Key, in *batch.Batch) keyColumn {
	c := &in.Columns[key.Column]
	k := keyColumn{Key: key, column: c, validity: bitmapOf(c, c.Validity), values: batch.Bytes(c.Values)}
	switch {
	case in.Rows == 0:
	case c.Shape == batch.Fixed:
		k.values = k.values[c.Offset*c.Width:]
	case c.Shape == batch.Variable && c.Width == 4:
		k.narrow = stringsOf[int32](c).Offsets
	case c.Shape == batch.Variable:
		k.wide = stringsOf[int64](c).Offsets
	}
	return k
}

// checkOffsets must pass before any other method reads those rows.
func (k *keyColumn) checkOffsets(from, to int) error {
	bad := -1
	switch {
	case k.narrow != nil:
		bad = kernel.FirstBadOffset(k.narrow[from:to+1], len(k.values))
	case k.wide != nil:
		bad = kernel.FirstBadOffset(k.wide[from:to+1], len(k.values))
	}
	if bad >= 0 {
		return k.column.OffsetsError(from + bad)
	}
	return nil
}

func (k *keyColumn) isNull(row int) bool {
	return k.Type.Class == scheme.Null || k.validity.bytes != nil && k.validity.word(row, 1) == 0
}

// nulls returns a set bit for each null among n rows, at most 64.
func (k *keyColumn) nulls(from, n int) uint64 {
	all := ^uint64(0) >> (64 - n)
	switch {
	case k.Type.Class == scheme.Null:
		return all
	case k.validity.bytes == nil:
		return 0
	default:
		return k.validity.word(from, n) ^ all
	}
}

// eachNull calls visit with the place of each null among n rows.
func (k *keyColumn) eachNull(from, n int, visit func(i int)) {
	for i := 0; i < n; i += 64 {
		for nulls := k.nulls(from+i, min(64, n-i)); nulls != 0; nulls &= nulls - 1 {
			visit(i + bits.TrailingZeros64(nulls))
		}
	}
}

// start returns where in values a row of a string or a fixed-width column begins.
func (k *keyColumn) start(row int) int {
	switch {
	case k.narrow != nil:
		return int(k.narrow[row])
	case k.wide != nil:
		return int(k.wide[row])
	default:
		return row * k.Type.Width
	}
}

// bytes returns a row of a string or a fixed-width column, as it is stored.
func (k *keyColumn) bytes(row int) []byte { return k.values[k.start(row):k.start(row+1)] }

// words returns len(room) rows of a type of at most 8 bytes, each widened to 64 bits: an integer extended, a float
// as [scheme.AsFloat64]. The result is room, or the column's own memory where that needs no change.
func (k *keyColumn) words(room []uint64, from int) []uint64 {
	switch t := k.Type; {
	case t.Class == scheme.Null:
		clear(room)
	case t.Class == scheme.Bit:
		values := bitmapOf(k.column, k.column.Values)
		for i := range room {
			room[i] = values.word(from+i, 1)
		}
	case t.Class != scheme.Float && t.Width == 8:
		return batch.View[uint64](k.values)[from:][:len(room)]
	default:
		wideners[t.Class][t.Width](room, k.values[from*t.Width:])
	}
	return room
}

var wideners = [...][9]func(dst []uint64, src []byte){
	scheme.Signed:   {1: widenIntegers[int8], 2: widenIntegers[int16], 4: widenIntegers[int32]},
	scheme.Unsigned: {1: widenIntegers[uint8], 2: widenIntegers[uint16], 4: widenIntegers[uint32]},
	scheme.Float:    {2: widenHalves, 4: widenFloats[float32], 8: widenFloats[float64]},
}

func widenIntegers[T int8 | int16 | int32 | uint8 | uint16 | uint32](dst []uint64, src []byte) {
	for i, v := range batch.View[T](src)[:len(dst)] {
		dst[i] = uint64(v)
	}
}

func widenFloats[T float32 | float64](dst []uint64, src []byte) {
	for i, v := range batch.View[T](src)[:len(dst)] {
		dst[i] = canonical(math.Float64bits(float64(v)))
	}
}

func widenHalves(dst []uint64, src []byte) {
	for i, v := range batch.View[uint16](src)[:len(dst)] {
		// In a double's fields, the half's exponent and fraction make its value over 2^1008, subnormals included.
		magnitude := uint64(v&0x7FFF) << 42
		if v&0x7C00 == 0x7C00 {
			magnitude |= infinity
		} else {
			magnitude = math.Float64bits(math.Float64frombits(magnitude) * 0x1p1008)
		}
		dst[i] = canonical(uint64(v>>15)<<63 | magnitude)
	}
}

const (
	signBit  = 1 << 63
	infinity = 0x7FF << 52
)

func canonical(double uint64) uint64 {
	magnitude := double &^ signBit
	if magnitude == 0 {
		double = 0
	}
	if magnitude > infinity {
		double = scheme.CanonicalNaN
	}
	return double
}
