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

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A column is a parameter as a key of a scheme.
type column struct {
	dataType arrow.DataType
	value    any
	minutes  int // a time's UTC offset
}

func (o Options) column(oid OID, value any) (column, error) {
	v := reflect.ValueOf(value)
	isInteger := v.CanInt() || v.CanUint()
	isString := v.Kind() == reflect.String
	t, isTime := value.(time.Time)
	switch {
	case oid == Boolean && v.Kind() == reflect.Bool:
		return column{dataType: arrow.FixedWidthTypes.Boolean, value: value}, nil
	case oid == Integer && isInteger:
		return column{dataType: arrow.PrimitiveTypes.Int64, value: value}, nil
	case oid == Text && isString && utf8.ValidString(v.String()):
		return column{dataType: arrow.BinaryTypes.String, value: value}, nil
	case oid == UUID && (v.Kind() == reflect.Array || v.Kind() == reflect.Slice):
		return column{dataType: uuid, value: value}, nil
	case oid == Double && (isInteger || v.CanFloat()):
		if altered(v.Convert(reflect.TypeFor[float64]()).Float()) {
			return column{}, fmt.Errorf("the server changes %v before it hashes it", value)
		}
		return column{dataType: arrow.PrimitiveTypes.Float64, value: value}, nil
	case oid == Datetime && isTime:
		return o.datetime(t)
	case oid == Decimal && (isInteger || isString):
		return decimal(fmt.Sprint(value))
	default:
		return column{}, fmt.Errorf("%.40q (%T) cannot be a value of type %d in a distribution key", fmt.Sprint(value), value, oid)
	}
}

// altered reports whether the server binds a double as another number, or as null.
func altered(f float64) bool {
	const leastNormal = 0x1p-1022
	size := math.Abs(f)
	nearZero := size >= leastNormal && size < 0x1p-52
	beyondInt64 := !math.IsInf(f, 0) && (f >= 0x1p63 || f < -0x1p63)
	return math.IsNaN(f) || nearZero || beyondInt64
}

func (o Options) datetime(t time.Time) (column, error) {
	micros := t.Truncate(time.Microsecond)
	offset := 0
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
		parts = make([]string, 4) // no digits, which is refused below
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

// uuid is Arrow's UUID type, or a stand-in for it. Importing Arrow's own would link Parquet into every client.
var uuid = arrowtype.Extension(scalar.UUIDExtension, "", &arrow.FixedSizeBinaryType{ByteWidth: 16})
