package scalar

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

// FromValue converts one of the Go values that scheme.Plan.Route lists.
func (t Type) FromValue(value any) (Cell, error) {
	c, ok := t.fromTyped(value)
	if !ok {
		return nil, fmt.Errorf("%w: %s cannot hold %v (%[3]T) exactly", ErrType, t, value)
	}
	return c, nil
}

// fromTyped converts the values whose Go type says more than their representation does.
func (t Type) fromTyped(value any) (Cell, bool) {
	stored := func(f Family, v *big.Int) (Cell, bool) {
		if t.Family != f {
			return nil, false
		}
		return t.fromInteger(v)
	}
	exact := func(applies bool, v *big.Rat) (Cell, bool) {
		if !applies {
			return nil, false
		}
		return t.fromExact(v)
	}
	switch v := value.(type) {
	case nil:
		return nil, true
	case float32: // widening it would change a signalling NaN
		return t.Convert(WordCell(uint64(math.Float32bits(v)), 4), types[arrow.FLOAT32])
	case float16.Num:
		return t.Convert(WordCell(uint64(v.Uint16()), 2), types[arrow.FLOAT16])
	case arrow.Date32:
		return t.Convert(WordCell(uint64(v), 4), types[arrow.DATE32])
	case arrow.Date64:
		return t.Convert(WordCell(uint64(v), 8), types[arrow.DATE64])
	case arrow.Time32, arrow.Time64:
		return stored(TimeFamily, big.NewInt(reflect.ValueOf(v).Int()))
	case arrow.Timestamp:
		return stored(TimestampFamily, big.NewInt(int64(v)))
	case arrow.Duration:
		return stored(DurationFamily, big.NewInt(int64(v)))
	case decimal.Decimal32, decimal.Decimal64:
		return stored(DecimalFamily, big.NewInt(reflect.ValueOf(v).Int()))
	case decimal.Decimal128:
		return stored(DecimalFamily, v.BigInt())
	case decimal.Decimal256:
		return stored(DecimalFamily, v.BigInt())
	case time.Duration:
		return exact(t.Family == DurationFamily, big.NewRat(int64(v), 1))
	case time.Time:
		ns := big.NewRat(v.Unix(), 1)
		ns.Mul(ns, big.NewRat(1e9, 1)).Add(ns, big.NewRat(int64(v.Nanosecond()), 1))
		return exact(t.Family == TimestampFamily, ns)
	case *big.Rat:
		return exact(t.isNumber(), v)
	case *big.Int:
		if v == nil {
			return nil, false
		}
		return exact(t.isNumber(), new(big.Rat).SetInt(v))
	default:
		return t.fromPlain(reflect.ValueOf(value))
	}
}

// fromPlain goes by kind, so that named types such as a UUID or an id need no conversion by the caller.
func (t Type) fromPlain(v reflect.Value) (Cell, bool) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return t.Convert(boolCell(v.Bool()), types[arrow.BOOL])
	case v.CanInt():
		return t.Convert(WordCell(uint64(v.Int()), 8), types[arrow.INT64])
	case v.CanUint():
		return t.Convert(WordCell(v.Uint(), 8), types[arrow.UINT64])
	case v.CanFloat():
		return t.Convert(WordCell(math.Float64bits(v.Float()), 8), types[arrow.FLOAT64])
	case kind == reflect.String:
		return t.Convert(append(Cell{}, v.String()...), types[arrow.STRING])
	case (kind == reflect.Slice || kind == reflect.Array) && v.Type().Elem() == reflect.TypeFor[byte]():
		c := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(c), v)
		return t.Convert(c, types[arrow.BINARY])
	default:
		return nil, false
	}
}
