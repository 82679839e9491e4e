package cast

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/scalar"
)

// maxDigits keeps a damaged decimal type from asking for an endless power of ten.
const maxDigits = 1000

// numberOf reports whether the values of t are binary fractions, or counts of some unit.
func numberOf(t arrow.DataType) (_ scalar.Type, ok bool) {
	n, err := scalar.TypeOf(t)
	if err != nil || t != arrowtype.Values(t) || n.Family == scalar.DecimalFamily && (n.Precision < 1 || n.Precision > maxDigits) {
		return scalar.Type{}, false
	}
	return n, n.Class == scalar.Signed || n.Class == scalar.Unsigned || n.Class == scalar.Float
}

// bounds returns the least and the greatest count. Those of a float are where a float64 has every integer.
func bounds(n scalar.Type) (least, most *big.Int) {
	if n.Class == scalar.Float {
		return big.NewInt(-1 << 53), big.NewInt(1 << 53)
	}
	least, most = n.Extremes()
	if limit := scalar.PowerOfTen(n.Precision); n.Precision > 0 && limit.Cmp(most) <= 0 {
		least.Neg(most.Sub(limit, big.NewInt(1)))
	}
	return least, most
}

// reader returns a function that gives the count in a row, if an int64 holds it.
func reader(n scalar.Type, data arrow.ArrayData) func(row int) (int64, bool) {
	values, width := valuesOf(data, n.Width), n.Width
	switch {
	case n.Class == scalar.Float:
		return func(row int) (int64, bool) {
			f := floatIn(values[row*width:][:width])
			return int64(f), math.Abs(f) < 1<<63 && f == math.Trunc(f)
		}
	case width > 8:
		words, each := mem.View[int64](values), width/8
		return func(row int) (int64, bool) {
			v := words[row*each:][:each]
			return v[0], !slices.ContainsFunc(v[1:], func(high int64) bool { return high != v[0]>>63 })
		}
	case n.Class == scalar.Unsigned:
		return byWidth(width, read[uint8], read[uint16], read[uint32], read[uint64])(values)
	default:
		return byWidth(width, read[int8], read[int16], read[int32], read[int64])(values)
	}
}

func valuesOf(data arrow.ArrayData, width int) []byte {
	values := layout.BytesOf(data, 1)
	return values[min(data.Offset()*width, len(values)):]
}

func byWidth[T any](width int, of1, of2, of4, of8 T) T {
	return [...]T{1: of1, 2: of2, 4: of4, 8: of8}[width]
}

func read[T arrow.IntType | arrow.UintType](values []byte) func(int) (int64, bool) {
	view := mem.View[T](values)
	return func(row int) (int64, bool) { return int64(view[row]), int64(view[row]) >= 0 || view[row] < 0 }
}

// writer returns a function that stores a count which is within the bounds.
func writer(values []byte, width int) func(row int, count int64) {
	if width <= 8 {
		return byWidth(width, write[int8], write[int16], write[int32], write[int64])(values)
	}
	words, each := mem.View[int64](values), width/8
	return func(row int, count int64) {
		for i := range each {
			words[row*each+i] = count
			count >>= 63 // the higher words have only the sign
		}
	}
}

func write[T arrow.IntType](values []byte) func(int, int64) {
	view := mem.View[T](values)
	return func(row int, count int64) { view[row] = T(count) }
}

// Go has no float16, so those go by way of package scalar.
var (
	half, _   = scalar.TypeOf(arrow.FixedWidthTypes.Float16)
	double, _ = scalar.TypeOf(arrow.PrimitiveTypes.Float64)
)

func floatIn(b []byte) float64 {
	switch len(b) {
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	default:
		return half.Float(b)
	}
}

// putFloat stores f, and reports whether it has kept its value.
func putFloat(b []byte, f float64) bool {
	switch len(b) {
	case 8:
		binary.LittleEndian.PutUint64(b, math.Float64bits(f))
		return true
	case 4:
		binary.LittleEndian.PutUint32(b, math.Float32bits(float32(f)))
		return float64(float32(f)) == f || math.IsNaN(f)
	default:
		cell, exact := half.Convert(scalar.WordCell(math.Float64bits(f), 8), double)
		copy(b, cell)
		return exact
	}
}

// rescale fills a body with the numbers of an array, which are stored as one type, in another.
func rescale(b *body, from arrow.ArrayData, stored, to arrow.DataType) error {
	source, ok := numberOf(stored)
	if !ok { // they are all null
		return nil
	}
	target, _ := numberOf(to)
	r := newRescaler(source, target, from, b.values.Bytes())
	for at, row := range b.rows.all() {
		if !r.quickly(at, row) && !r.slowly(r.to(at), r.from(row)) {
			return &LossError{at}
		}
	}
	return nil
}

// A rescaler converts one number at a time, by multiplying it by up and dividing it by down.
type rescaler struct {
	source, target        scalar.Type
	in, out               []byte
	up, down, least, most *big.Int

	// The same for values that stay within an int64.
	read  func(int) (int64, bool)
	write func(int, int64)
	small struct{ up, down, least, most int64 }

	value, divisor, remainder big.Int
}

func (r *rescaler) from(row int) []byte { return r.in[row*r.source.Width:][:r.source.Width] }
func (r *rescaler) to(at int) []byte    { return r.out[at*r.target.Width:][:r.target.Width] }

func newRescaler(source, target scalar.Type, from arrow.ArrayData, out []byte) *rescaler {
	ratio := new(big.Rat).Quo(source.Unit.Exact(), target.Unit.Exact())
	r := &rescaler{
		source: source, target: target, in: valuesOf(from, source.Width), out: out, up: ratio.Num(), down: ratio.Denom(),
		read: reader(source, from), write: writer(out, target.Width),
	}
	r.least, r.most = bounds(target)
	r.small.up, r.small.down = 1, 1 // with factors that are too large, the bounds stay 0, and only 0 converts quickly
	if r.up.IsInt64() && r.down.IsInt64() {
		r.small.up, r.small.down = r.up.Int64(), r.down.Int64()
		r.small.least, r.small.most = clamp(r.least)/r.small.up, clamp(r.most)/r.small.up
	}
	return r
}

func clamp(x *big.Int) int64 {
	if x.IsInt64() {
		return x.Int64()
	}
	return int64(x.Sign()) * math.MaxInt64
}

// quickly converts a value if machine arithmetic shows that it is exact.
func (r *rescaler) quickly(at, row int) bool {
	if r.source.Class == scalar.Float && r.target.Class == scalar.Float {
		return putFloat(r.to(at), floatIn(r.from(row)))
	}
	count, ok := r.read(row)
	if r.small.down != 1 {
		count, ok = count/r.small.down, ok && count%r.small.down == 0
	}
	if !ok || count < r.small.least || count > r.small.most {
		return false
	}
	if r.target.Class == scalar.Float {
		return putFloat(r.to(at), float64(count*r.small.up))
	}
	r.write(at, count*r.small.up)
	return true
}

// slowly converts a value if that is exact.
func (r *rescaler) slowly(out, in []byte) bool {
	value, divisor := &r.value, r.divisor.Set(r.down)
	if r.source.Class == scalar.Float {
		f := floatIn(in)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return false
		}
		fraction, exponent := math.Frexp(f)
		value.SetInt64(int64(fraction*(1<<53))).Lsh(value, uint(max(exponent-53, 0)))
		divisor.Lsh(divisor, uint(max(53-exponent, 0)))
	} else {
		setLittleEndian(value, in, r.source.Class == scalar.Unsigned)
	}
	value.Mul(value, r.up)
	if r.target.Class == scalar.Float {
		f, exact := new(big.Rat).SetFrac(value, divisor).Float64()
		return exact && putFloat(out, f)
	}
	value.QuoRem(value, divisor, &r.remainder)
	if r.remainder.Sign() != 0 || value.Cmp(r.least) < 0 || value.Cmp(r.most) > 0 {
		return false
	}
	if value.Sign() < 0 {
		invert(value.Not(value).FillBytes(out))
	} else {
		value.FillBytes(out)
	}
	slices.Reverse(out)
	return true
}

func setLittleEndian(x *big.Int, b []byte, unsigned bool) {
	b = append(make([]byte, 0, 32), b...)
	slices.Reverse(b)
	if unsigned || int8(b[0]) >= 0 {
		x.SetBytes(b)
	} else {
		x.SetBytes(invert(b)).Not(x)
	}
}

func invert(b []byte) []byte {
	for i := range b {
		b[i] = ^b[i]
	}
	return b
}
