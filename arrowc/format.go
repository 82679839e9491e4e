//go:build cgo

package arrowc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
)

// plainTypes has the formats that take neither parameters nor children.
var plainTypes = map[string]arrow.DataType{
	"n": arrow.Null, "b": arrow.FixedWidthTypes.Boolean,
	"c": arrow.PrimitiveTypes.Int8, "s": arrow.PrimitiveTypes.Int16,
	"i": arrow.PrimitiveTypes.Int32, "l": arrow.PrimitiveTypes.Int64,
	"C": arrow.PrimitiveTypes.Uint8, "S": arrow.PrimitiveTypes.Uint16,
	"I": arrow.PrimitiveTypes.Uint32, "L": arrow.PrimitiveTypes.Uint64,
	"e": arrow.FixedWidthTypes.Float16, "f": arrow.PrimitiveTypes.Float32, "g": arrow.PrimitiveTypes.Float64,
	"z": arrow.BinaryTypes.Binary, "Z": arrow.BinaryTypes.LargeBinary, "vz": arrow.BinaryTypes.BinaryView,
	"u": arrow.BinaryTypes.String, "U": arrow.BinaryTypes.LargeString, "vu": arrow.BinaryTypes.StringView,
	"tdD": arrow.PrimitiveTypes.Date32, "tdm": arrow.PrimitiveTypes.Date64,
	"tts": arrow.FixedWidthTypes.Time32s, "ttm": arrow.FixedWidthTypes.Time32ms,
	"ttu": arrow.FixedWidthTypes.Time64us, "ttn": arrow.FixedWidthTypes.Time64ns,
	"tDs": arrow.FixedWidthTypes.Duration_s, "tDm": arrow.FixedWidthTypes.Duration_ms,
	"tDu": arrow.FixedWidthTypes.Duration_us, "tDn": arrow.FixedWidthTypes.Duration_ns,
	"tiM": arrow.FixedWidthTypes.MonthInterval, "tiD": arrow.FixedWidthTypes.DayTimeInterval,
	"tin": arrow.FixedWidthTypes.MonthDayNanoInterval,
}

var (
	timestampHeads = []string{"tss", "tsm", "tsu", "tsn"} // by unit
	decimalsByBits = map[int32]arrow.Type{
		32: arrow.DECIMAL32, 64: arrow.DECIMAL64, 128: arrow.DECIMAL128, 256: arrow.DECIMAL256,
	}
)

// typeParts is what makes a type: the numbers after the colon of its format, its children and its flags.
type typeParts struct {
	numbers []int32
	fields  []arrow.Field
	flags   int64
}

// A family is the types whose formats have one head. Its build may panic, as Arrow's constructors do.
type family struct {
	id    arrow.Type
	build func(typeParts) arrow.DataType
}

var families = map[string]family{
	"w": {arrow.FIXED_SIZE_BINARY, func(p typeParts) arrow.DataType {
		return &arrow.FixedSizeBinaryType{ByteWidth: int(p.numbers[0])}
	}},
	"d": {arrow.DECIMAL128, func(p typeParts) arrow.DataType {
		bits := append(p.numbers, 128)[2] // it may be left out
		t, err := arrow.NewDecimalType(decimalsByBits[bits], p.numbers[0], p.numbers[1])
		if err != nil {
			panic(err)
		}
		return t
	}},
	"+l":  {arrow.LIST, func(p typeParts) arrow.DataType { return arrow.ListOfField(p.fields[0]) }},
	"+L":  {arrow.LARGE_LIST, func(p typeParts) arrow.DataType { return arrow.LargeListOfField(p.fields[0]) }},
	"+vl": {arrow.LIST_VIEW, func(p typeParts) arrow.DataType { return arrow.ListViewOfField(p.fields[0]) }},
	"+vL": {arrow.LARGE_LIST_VIEW, func(p typeParts) arrow.DataType { return arrow.LargeListViewOfField(p.fields[0]) }},
	"+w": {arrow.FIXED_SIZE_LIST, func(p typeParts) arrow.DataType {
		return arrow.FixedSizeListOfField(p.numbers[0], p.fields[0])
	}},
	"+s":  {arrow.STRUCT, func(p typeParts) arrow.DataType { return arrow.StructOf(p.fields...) }},
	"+us": {arrow.SPARSE_UNION, func(p typeParts) arrow.DataType { return arrow.SparseUnionOf(p.fields, p.codes()) }},
	"+ud": {arrow.DENSE_UNION, func(p typeParts) arrow.DataType { return arrow.DenseUnionOf(p.fields, p.codes()) }},
	"+m": {arrow.MAP, func(p typeParts) arrow.DataType {
		entry := p.fields[0].Type.(*arrow.StructType).Fields()
		t := arrow.MapOfFields(entry[0], entry[1])
		t.KeysSorted = p.flags&flagKeysSorted != 0
		return t
	}},
	"+r": {arrow.RUN_END_ENCODED, func(p typeParts) arrow.DataType {
		t := arrow.RunEndEncodedOf(p.fields[0].Type, p.fields[1].Type)
		t.ValueNullable = p.fields[1].Nullable
		return t
	}},
}

func (p typeParts) codes() (codes []arrow.UnionTypeCode) {
	for _, code := range p.numbers {
		if int32(arrow.UnionTypeCode(code)) != code {
			panic("a type code is out of range")
		}
		codes = append(codes, arrow.UnionTypeCode(code))
	}
	return codes
}

// parseFormat returns the type of a format with the given children.
func parseFormat(format string, fields []arrow.Field, flags int64) (t arrow.DataType, err error) {
	if t, ok := plainTypes[format]; ok {
		return t, nil
	}
	head, parameters, _ := strings.Cut(format, ":")
	if unit := slices.Index(timestampHeads, head); unit >= 0 {
		return &arrow.TimestampType{Unit: arrow.TimeUnit(unit), TimeZone: parameters}, nil
	}
	family, ok := families[head]
	if !ok {
		return nil, fmt.Errorf("%w with the format %q", batch.ErrUnsupported, format)
	}

	invalid := fmt.Errorf("%w: the format %q with %d children is not a type", batch.ErrMalformed, format, len(fields))
	parts := typeParts{fields: fields, flags: flags}
	for text := range strings.FieldsFuncSeq(parameters, func(r rune) bool { return r == ',' }) {
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, invalid
		}
		parts.numbers = append(parts.numbers, int32(number))
	}
	defer func() {
		if recover() != nil {
			t, err = nil, invalid
		}
	}()
	return family.build(parts), nil
}

// formatOf returns the format of a type that is neither a dictionary nor an extension, or "" if it has none.
func formatOf(dataType arrow.DataType) string {
	var parameters string
	switch t := dataType.(type) {
	case *arrow.TimestampType:
		return timestampHeads[t.Unit] + ":" + t.TimeZone
	case *arrow.Decimal128Type: // older consumers know only the short form
		return fmt.Sprintf("d:%d,%d", t.Precision, t.Scale)
	case arrow.DecimalType:
		return fmt.Sprintf("d:%d,%d,%d", t.GetPrecision(), t.GetScale(), t.BitWidth())
	case *arrow.FixedSizeBinaryType:
		parameters = fmt.Sprint(":", t.ByteWidth)
	case *arrow.FixedSizeListType:
		parameters = fmt.Sprint(":", t.Len())
	case arrow.UnionType:
		var codes []string
		for _, code := range t.TypeCodes() {
			codes = append(codes, fmt.Sprint(code))
		}
		parameters = ":" + strings.Join(codes, ",")
	}
	for head, family := range families {
		if family.id == dataType.ID() {
			return head + parameters
		}
	}
	for format, plain := range plainTypes {
		if plain.ID() == dataType.ID() && arrow.TypeEqual(plain, dataType) {
			return format
		}
	}
	return ""
}
