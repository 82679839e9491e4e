package picodata

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// A column is a parameter as a key of a scheme.
type column struct {
	dataType arrow.DataType
	value    any
	minutes  int // a time's UTC offset
}

func (o Options) column(oid OID, value any) (column, error) {
	v := reflect.ValueOf(value)
	isInteger, isString := v.CanInt() || v.CanUint(), v.Kind() == reflect.String
	var fits bool
	c := column{value: value}
	switch oid {
	case Boolean:
		c.dataType, fits = arrow.FixedWidthTypes.Boolean, v.Kind() == reflect.Bool
	case Integer:
		c.dataType, fits = arrow.PrimitiveTypes.Int64, isInteger
	case Text:
		c.dataType, fits = arrow.BinaryTypes.String, isString && utf8.ValidString(v.String())
	case UUID:
		c.dataType, fits = uuid, v.Kind() == reflect.Array || v.Kind() == reflect.Slice
	case Double:
		c.dataType, fits = arrow.PrimitiveTypes.Float64, isInteger || v.CanFloat()
		if fits && altered(v.Convert(reflect.TypeFor[float64]()).Float()) {
			return c, fmt.Errorf("the server changes %v before it hashes it", value)
		}
	case Datetime:
		if t, ok := value.(time.Time); ok {
			return o.datetime(t)
		}
	case Decimal:
		if isInteger || isString {
			return decimal(fmt.Sprint(value))
		}
	default:
		return c, fmt.Errorf("type %d cannot be in a distribution key", oid)
	}
	if !fits {
		return c, fmt.Errorf("%.40q (%T) is not a value of type %d", fmt.Sprint(value), value, oid)
	}
	return c, nil
}

// altered reports whether the server binds a double as another number, or as null.
func altered(f float64) bool {
	const leastNormal = 0x1p-1022
	size := math.Abs(f)
	return math.IsNaN(f) || size >= leastNormal && size < 0x1p-52 || !math.IsInf(f, 0) && (f >= 0x1p63 || f < -0x1p63)
}

func (o Options) datetime(t time.Time) (column, error) {
	micros, offset := t.Truncate(time.Microsecond), 0
	if o.TextDatetimes {
		_, offset = t.Zone()
	}
	switch {
	case offset%60 != 0:
		return column{}, errors.New("its UTC offset is not whole minutes")
	case o.TextDatetimes && !micros.Equal(t):
		return column{arrow.FixedWidthTypes.Timestamp_ns, t, offset / 60}, nil
	default:
		return column{arrow.FixedWidthTypes.Timestamp_us, micros, offset / 60}, nil
	}
}

// maxDigits bounds a decimal's significant digits, and those after its point. Past it, the binary format rounds.
const maxDigits = 28

// decimalSyntax finds the digits before the point, with their sign, those after it, and the exponent.
var decimalSyntax = regexp.MustCompile(`^([+-]?\d{0,400})(?:\.(\d{0,400}))?(?:[eE]([+-]?\d{1,3}))?$`)

func decimal(text string) (column, error) {
	parts := decimalSyntax.FindStringSubmatch(text)
	if parts == nil {
		parts = make([]string, 4)
	}
	coefficient, ok := new(big.Int).SetString(parts[1]+parts[2], 10)
	exponent, _ := strconv.Atoi(parts[3]) // 0 if there is none
	scale := len(parts[2]) - exponent
	switch {
	case !ok:
		return column{}, fmt.Errorf("%.40q is not a finite decimal", text)
	case coefficient.Sign() == 0 && text[0] == '-':
		return column{}, fmt.Errorf("the server may hash the sign of %.40q, or drop it", text)
	case max(scale, len(new(big.Int).Abs(coefficient).String())) > maxDigits:
		return column{}, fmt.Errorf("%.40q has more than %d significant or fractional digits", text, maxDigits)
	}
	dataType := &arrow.Decimal128Type{Precision: maxDigits, Scale: int32(scale)}
	return column{dataType: dataType, value: decimal128.FromBigInt(coefficient)}, nil
}

// uuid stands for Arrow's UUID type in a schema that has no arrays. Arrow's own would link Parquet into every client.
var uuid = &uuidType{arrow.ExtensionBase{Storage: &arrow.FixedSizeBinaryType{ByteWidth: 16}}}

type uuidType struct{ arrow.ExtensionBase }

func (*uuidType) ExtensionName() string                          { return "arrow.uuid" }
func (*uuidType) ArrayType() reflect.Type                        { return nil }
func (*uuidType) Serialize() string                              { return "" }
func (*uuidType) ExtensionEquals(other arrow.ExtensionType) bool { return other == uuid }

func (*uuidType) Deserialize(arrow.DataType, string) (arrow.ExtensionType, error) { return uuid, nil }
