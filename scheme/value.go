package scheme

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

func checkValueCount(keys []Key, values []any) error {
	if len(values) != len(keys) {
		return fmt.Errorf("%w: %d values for %d key columns", ErrType, len(values), len(keys))
	}
	return nil
}

// rowOfValues converts the Go values that [Plan.Route] lists, for keys that are not nested.
func rowOfValues(keys []Key, values []any) (Row, error) {
	if err := checkValueCount(keys, values); err != nil {
		return nil, err
	}
	row := make(Row, len(keys))
	for i, v := range values {
		var err error
		if row[i], err = keys[i].fromValue(v); err != nil {
			return nil, keys[i].blame(err)
		}
	}
	return row, nil
}

// fromValue converts a value, which must lie in the key's domain.
func (k *Key) fromValue(value any) (cell, error) {
	c, err := k.Type.fromValue(value)
	if err != nil {
		return nil, err
	}
	return c, k.Check(c)
}

func (t Type) fromValue(value any) (cell, error) {
	c, ok := t.fromTyped(value)
	if !ok {
		return nil, fmt.Errorf("%w: %s cannot hold %v (%[3]T) exactly", ErrType, t, value)
	}
	return c, nil
}

// fromTyped converts the values whose Go type says more than their representation does.
func (t Type) fromTyped(value any) (cell, bool) {
	stored := func(f family, v *big.Int) (cell, bool) {
		if t.family != f {
			return nil, false
		}
		return t.fromInteger(v)
	}
	exact := func(applies bool, v *big.Rat) (cell, bool) {
		if !applies {
			return nil, false
		}
		return t.fromExact(v)
	}
	switch v := value.(type) {
	case nil:
		return nil, true
	case float32: // widening it would change a signalling NaN
		return t.convert(wordCell(uint64(math.Float32bits(v)), 4), types[arrow.FLOAT32])
	case float16.Num:
		return t.convert(wordCell(uint64(v.Uint16()), 2), types[arrow.FLOAT16])
	case arrow.Date32:
		return t.convert(wordCell(uint64(v), 4), types[arrow.DATE32])
	case arrow.Date64:
		return t.convert(wordCell(uint64(v), 8), types[arrow.DATE64])
	case arrow.Time32:
		return stored(timeFamily, big.NewInt(int64(v)))
	case arrow.Time64:
		return stored(timeFamily, big.NewInt(int64(v)))
	case arrow.Timestamp:
		return stored(timestampFamily, big.NewInt(int64(v)))
	case arrow.Duration:
		return stored(durationFamily, big.NewInt(int64(v)))
	case decimal.Decimal32:
		return stored(decimalFamily, big.NewInt(int64(v)))
	case decimal.Decimal64:
		return stored(decimalFamily, big.NewInt(int64(v)))
	case decimal.Decimal128:
		return stored(decimalFamily, v.BigInt())
	case decimal.Decimal256:
		return stored(decimalFamily, v.BigInt())
	case time.Duration:
		return exact(t.family == durationFamily, big.NewRat(int64(v), 1))
	case time.Time:
		ns := big.NewRat(v.Unix(), 1)
		ns.Mul(ns, big.NewRat(1e9, 1)).Add(ns, big.NewRat(int64(v.Nanosecond()), 1))
		return exact(t.family == timestampFamily, ns)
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
func (t Type) fromPlain(v reflect.Value) (cell, bool) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return t.convert(boolCell(v.Bool()), types[arrow.BOOL])
	case v.CanInt():
		return t.convert(wordCell(uint64(v.Int()), 8), types[arrow.INT64])
	case v.CanUint():
		return t.convert(wordCell(v.Uint(), 8), types[arrow.UINT64])
	case v.CanFloat():
		return t.convert(wordCell(math.Float64bits(v.Float()), 8), types[arrow.FLOAT64])
	case kind == reflect.String:
		return t.convert(append(cell{}, v.String()...), types[arrow.STRING])
	case (kind == reflect.Slice || kind == reflect.Array) && v.Type().Elem() == reflect.TypeFor[byte]():
		c := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(c), v)
		return t.convert(c, types[arrow.BINARY])
	default:
		return nil, false
	}
}
