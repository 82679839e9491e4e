package cast

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A number is a type whose values are binary fractions, or counts of some unit.
type number struct {
	kind            string // types convert within a kind
	width           int    // in bytes
	float, unsigned bool
	digits          int // of a decimal
	scale           int // a count is of 10^-scale
	days            bool
}

// maxScale keeps a damaged type from asking for an endless power of ten.
const maxScale = 1000

func numberOf(t arrow.DataType) (_ number, ok bool) {
	var n number
	switch t := t.(type) {
	case arrow.DecimalType:
		n = number{kind: "number", digits: int(t.GetPrecision()), scale: int(t.GetScale())}
		if n.digits < 1 || max(n.digits, n.scale, -n.scale) > maxScale {
			return number{}, false
		}
	case *arrow.TimestampType:
		n.kind = "instant"
		if t.TimeZone == "" {
			n.kind = "local"
		}
	case *arrow.Time32Type, *arrow.Time64Type:
		n.kind = "time"
	case *arrow.DurationType:
		n.kind = "duration"
	case *arrow.Date32Type, *arrow.Date64Type:
		n = number{kind: "date", days: t.ID() == arrow.DATE32}
	default:
		n = number{kind: "number", float: arrow.IsFloating(t.ID()), unsigned: arrow.IsUnsignedInteger(t.ID())}
		if !n.float && !arrow.IsInteger(t.ID()) {
			return number{}, false
		}
	}
	if t, ok := t.(arrow.TemporalWithUnit); ok {
		n.scale = 3 * int(t.TimeUnit()-arrow.Second)
	}
	n.width = t.(arrow.FixedWidthDataType).BitWidth() / 8
	return n, true
}

// bounds returns the least and the greatest count.
func (n number) bounds() (least, most *big.Int) {
	one := big.NewInt(1)
	if n.unsigned {
		most = new(big.Int).Lsh(one, uint(8*n.width))
		return new(big.Int), most.Sub(most, one)
	}
	most = new(big.Int).Lsh(one, uint(8*n.width-1))
	least = new(big.Int).Neg(most)
	if limit := scalar.PowerOfTen(n.digits); n.digits > 0 && limit.Cmp(most) < 0 {
		least.Sub(one, limit)
		most = limit
	}
	return least, most.Sub(most, one)
}

// reader returns a function that gives the count in a row, if an int64 holds it.
func (n number) reader(data arrow.ArrayData) func(row int) (int64, bool) {
	values := n.values(data)
	switch {
	case n.width > 8:
		words, each := mem.View[int64](values), n.width/8
		return func(row int) (int64, bool) {
			v := words[row*each:][:each]
			return v[0], !slices.ContainsFunc(v[1:], func(high int64) bool { return high != v[0]>>63 })
		}
	case n.unsigned:
		return byWidth(n.width, read[uint8], read[uint16], read[uint32], read[uint64])(values)
	default:
		return byWidth(n.width, read[int8], read[int16], read[int32], read[int64])(values)
	}
}

func (n number) values(data arrow.ArrayData) []byte {
	values := bytesOf(data, 1)
	return values[min(data.Offset()*n.width, len(values)):]
}

func byWidth[T any](width int, of1, of2, of4, of8 T) T {
	return [...]T{1: of1, 2: of2, 4: of4, 8: of8}[width]
}

func read[T arrow.IntType | arrow.UintType](values []byte) func(int) (int64, bool) {
	view := mem.View[T](values)
	return func(row int) (int64, bool) { return int64(view[row]), int64(view[row]) >= 0 || view[row] < 0 }
}

// writer returns a function that stores a count which is within the bounds.
func (n number) writer(values []byte) func(row int, count int64) {
	if n.width <= 8 {
		return byWidth(n.width, write[int8], write[int16], write[int32], write[int64])(values)
	}
	words, each := mem.View[int64](values), n.width/8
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

func (n number) float64(b []byte) float64 {
	switch n.width {
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	default:
		return half.Float(b[:2])
	}
}

// putFloat stores f, and reports whether it has kept its value.
func (n number) putFloat(b []byte, f float64) bool {
	switch n.width {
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

func (c *converter) numbers(from arrow.ArrayData, rows selection, to arrow.DataType) (body, error) {
	source, _ := numberOf(arrowtype.Storage(from.DataType()))
	target, _ := numberOf(to)
	return c.rescale(from, rows, source, target)
}

func (c *converter) rescale(from arrow.ArrayData, rows selection, source, target number) (body, error) {
	out, err := c.zeros(rows.len(), target.width)
	if err != nil || source.width == 0 { // nulls have none
		return body{buffers: []*memory.Buffer{out}}, err
	}
	r := newRescaler(source, target, from, out.Bytes())
	for at, row := range rows.all() {
		if !r.quickly(at, row) && !r.slowly(at, row) {
			return body{}, &LossError{at}
		}
	}
	return body{buffers: []*memory.Buffer{out}}, nil
}

// A rescaler converts one number at a time, by multiplying it by up and dividing it by down.
type rescaler struct {
	source, target        number
	in, out               []byte
	up, down, least, most *big.Int

	// The same for values that stay within an int64.
	read  func(int) (int64, bool)
	write func(int, int64)
	small struct{ up, down, least, most int64 }

	value, divisor, remainder big.Int
}

func newRescaler(source, target number, from arrow.ArrayData, out []byte) *rescaler {
	r := &rescaler{
		source: source, target: target, in: source.values(from), out: out,
		up: scalar.PowerOfTen(max(target.scale-source.scale, 0)), down: scalar.PowerOfTen(max(source.scale-target.scale, 0)),
		read: source.reader(from), write: target.writer(out),
	}
	const millisPerDay = 86_400_000
	if source.days && !target.days {
		r.up.SetInt64(millisPerDay)
	} else if target.days && !source.days {
		r.down.SetInt64(millisPerDay)
	}
	if source.float {
		r.read = func(row int) (int64, bool) {
			f := source.float64(r.in[row*source.width:])
			return int64(f), math.Abs(f) < 1<<63 && f == math.Trunc(f)
		}
	}
	r.least, r.most = target.bounds()
	if target.float {
		r.least, r.most = big.NewInt(-1<<53), big.NewInt(1<<53)
	}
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
	if r.source.float && r.target.float {
		return r.target.putFloat(r.out[at*r.target.width:], r.source.float64(r.in[row*r.source.width:]))
	}
	count, ok := r.read(row)
	if r.small.down != 1 {
		count, ok = count/r.small.down, ok && count%r.small.down == 0
	}
	if !ok || count < r.small.least || count > r.small.most {
		return false
	}
	if r.target.float {
		return r.target.putFloat(r.out[at*r.target.width:], float64(count*r.small.up))
	}
	r.write(at, count*r.small.up)
	return true
}

// slowly converts a value if that is exact.
func (r *rescaler) slowly(at, row int) bool {
	in, out := r.in[row*r.source.width:][:r.source.width], r.out[at*r.target.width:][:r.target.width]
	value, divisor := &r.value, r.divisor.Set(r.down)
	if r.source.float {
		f := r.source.float64(in)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return false
		}
		fraction, exponent := math.Frexp(f)
		value.SetInt64(int64(fraction*(1<<53))).Lsh(value, uint(max(exponent-53, 0)))
		divisor.Lsh(divisor, uint(max(53-exponent, 0)))
	} else {
		setLittleEndian(value, in, r.source.unsigned)
	}
	value.Mul(value, r.up)
	if r.target.float {
		f, exact := new(big.Rat).SetFrac(value, divisor).Float64()
		return exact && r.target.putFloat(out, f)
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
