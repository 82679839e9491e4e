//go:build cgo

package arrowc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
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

// heads has the other formats, up to their colon, but for timestamps and decimals.
var heads = map[string]arrow.Type{
	"w": arrow.FIXED_SIZE_BINARY, "+l": arrow.LIST, "+L": arrow.LARGE_LIST, "+vl": arrow.LIST_VIEW, "+vL": arrow.LARGE_LIST_VIEW,
	"+w": arrow.FIXED_SIZE_LIST, "+s": arrow.STRUCT, "+us": arrow.SPARSE_UNION, "+ud": arrow.DENSE_UNION,
	"+m": arrow.MAP, "+r": arrow.RUN_END_ENCODED,
}

var (
	timestampHeads = []string{"tss", "tsm", "tsu", "tsn"} // by unit
	decimalsByBits = map[int]arrow.Type{32: arrow.DECIMAL32, 64: arrow.DECIMAL64, 128: arrow.DECIMAL128, 256: arrow.DECIMAL256}
)

// parseFormat returns the type of a format with the given children.
func parseFormat(format string, fields []arrow.Field, flags int64) (arrow.DataType, error) {
	if t, ok := plainTypes[format]; ok {
		return t, nil
	}
	head, parameters, _ := strings.Cut(format, ":")
	if unit := slices.Index(timestampHeads, head); unit >= 0 {
		return &arrow.TimestampType{Unit: arrow.TimeUnit(unit), TimeZone: parameters}, nil
	}
	id, known := heads[head]
	if !known && head != "d" {
		return nil, fmt.Errorf("%w with the format %q", batch.ErrUnsupported, format)
	}

	invalid := fmt.Errorf("%w: the format %q with %d children is not a type", batch.ErrMalformed, format, len(fields))
	parts := arrowtype.Parts{ID: id}
	if head[0] == '+' { // a nested type
		parts.Fields = fields
	}
	for text := range strings.FieldsFuncSeq(parameters, func(r rune) bool { return r == ',' }) {
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, invalid
		}
		parts.Numbers = append(parts.Numbers, int(number))
	}
	switch {
	case id == arrow.MAP:
		parts.Numbers = []int{int(flags & flagKeysSorted)}
	case head == "d" && len(parts.Numbers) == 3:
		parts.ID, parts.Numbers = decimalsByBits[parts.Numbers[2]], parts.Numbers[:2]
	case head == "d": // the bits may be left out
		parts.ID = arrow.DECIMAL128
	}
	t, err := parts.Build()
	if err != nil {
		return nil, invalid
	}
	return t, nil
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
	for head, id := range heads {
		if id == dataType.ID() {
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
