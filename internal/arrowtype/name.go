package arrowtype

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// syntax splits a type's name from its one or two parameters.
var syntax = regexp.MustCompile(`^(\w+)(?:[(\[] *([^, ]+?) *(?:, *(.+?) *)?[)\]])?$`)

// Name spells a type as scheme files and manifests store it. Views are spelt as the type that they stand for, and a
// struct or any list without its items.
func Name(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.StringViewType:
		return Name(arrow.BinaryTypes.String)
	case *arrow.BinaryViewType:
		return Name(arrow.BinaryTypes.Binary)
	case *arrow.MapType:
		return t.Name()
	case arrow.ListLikeType:
		return "list"
	case arrow.DecimalType:
		return fmt.Sprintf("decimal%d(%d,%d)", t.BitWidth(), t.GetPrecision(), t.GetScale())
	case arrow.TemporalWithUnit:
		if stamp, ok := t.(*arrow.TimestampType); ok && stamp.TimeZone != "" {
			return fmt.Sprintf("%s[%s,%s]", t.Name(), t.TimeUnit(), stamp.TimeZone)
		}
		return fmt.Sprintf("%s[%s]", t.Name(), t.TimeUnit())
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("%s[%d]", t.Name(), t.ByteWidth)
	default:
		return t.Name()
	}
}

// Parse returns the flat type that [Name] spells so, or nil if there is none.
func Parse(text string) arrow.DataType {
	parts := syntax.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	name, first, second := parts[1], parts[2], parts[3]
	for _, t := range Plain {
		if first == "" && name == Name(t) {
			return t
		}
	}
	for unit := arrow.Second; unit <= arrow.Nanosecond; unit++ {
		if unit.String() == first && (second == "" || name == "timestamp") {
			return map[string]arrow.DataType{
				"time32":    &arrow.Time32Type{Unit: unit},
				"time64":    &arrow.Time64Type{Unit: unit},
				"duration":  &arrow.DurationType{Unit: unit},
				"timestamp": &arrow.TimestampType{Unit: unit, TimeZone: second},
			}[name]
		}
	}
	n, err := strconv.ParseInt(first, 10, 32)
	if err == nil && name == "fixed_size_binary" && second == "" {
		return &arrow.FixedSizeBinaryType{ByteWidth: int(n)}
	}
	scale, scaleErr := strconv.ParseInt(second, 10, 32)
	if err != nil || scaleErr != nil {
		return nil
	}
	return map[string]arrow.DataType{
		"decimal32":  &arrow.Decimal32Type{Precision: int32(n), Scale: int32(scale)},
		"decimal64":  &arrow.Decimal64Type{Precision: int32(n), Scale: int32(scale)},
		"decimal128": &arrow.Decimal128Type{Precision: int32(n), Scale: int32(scale)},
		"decimal256": &arrow.Decimal256Type{Precision: int32(n), Scale: int32(scale)},
	}[name]
}
