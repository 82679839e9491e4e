package arrowtype

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// Parts is a type taken apart, so that another spelling of types need only say how it spells these.
type Parts struct {
	ID      arrow.Type
	Numbers []int         // such as a width, a unit, type codes, or 1 for an ordered dictionary
	Texts   []string      // a time zone, or an extension's name and parameters
	Fields  []arrow.Field // a nested type's own, a dictionary's index and value, or an extension's storage
}

// PartsOf is the inverse of [Parts.Build].
func PartsOf(dataType arrow.DataType) Parts {
	p := Parts{ID: dataType.ID()}
	if nested, ok := dataType.(arrow.NestedType); ok {
		p.Fields = nested.Fields()
	}
	switch t := dataType.(type) {
	case arrow.ExtensionType:
		p.Texts, p.Fields = []string{t.ExtensionName(), t.Serialize()}, []arrow.Field{{Type: t.StorageType()}}
	case *arrow.FixedSizeBinaryType:
		p.Numbers = []int{t.ByteWidth}
	case arrow.DecimalType:
		p.Numbers = []int{int(t.GetPrecision()), int(t.GetScale())}
	case *arrow.TimestampType:
		p.Numbers, p.Texts = []int{int(t.Unit)}, []string{t.TimeZone}
	case arrow.TemporalWithUnit:
		p.Numbers = []int{int(t.TimeUnit())}
	case *arrow.FixedSizeListType:
		p.Numbers = []int{int(t.Len())}
	case arrow.UnionType:
		for _, code := range t.TypeCodes() {
			p.Numbers = append(p.Numbers, int(code))
		}
	case *arrow.MapType:
		p.Numbers = []int{Flag(t.KeysSorted)}
	case *arrow.DictionaryType:
		p.Numbers, p.Fields = []int{Flag(t.Ordered)}, []arrow.Field{{Type: t.IndexType}, {Type: t.ValueType}}
	}
	return p
}

// Flag returns the number that stands for a bool.
func Flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// Plain has the types without parts.
var Plain = []arrow.DataType{
	arrow.Null, arrow.FixedWidthTypes.Boolean,
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
	arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
	arrow.PrimitiveTypes.Date32, arrow.PrimitiveTypes.Date64,
	arrow.FixedWidthTypes.MonthInterval, arrow.FixedWidthTypes.DayTimeInterval, arrow.FixedWidthTypes.MonthDayNanoInterval,
	arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView,
	arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.BinaryView,
}

// Build returns the type, or an error if the parts do not make one.
func (p Parts) Build() (t arrow.DataType, err error) {
	if p.ID == arrow.EXTENSION && len(p.Texts) == 2 && len(p.Fields) == 1 && p.Numbers == nil {
		return Extension(p.Texts[0], p.Texts[1], p.Fields[0].Type), nil // the program's own code, whose panic is not ours
	}
	defer func() { // Arrow's constructors refuse their arguments by a panic, and so does a part that is missing
		if cause := recover(); cause != nil {
			t, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	if t, err = p.build(); err != nil {
		return nil, err
	}
	if used := PartsOf(t); len(used.Numbers) != len(p.Numbers) || len(used.Texts) != len(p.Texts) || len(used.Fields) != len(p.Fields) {
		return nil, errors.New("it has too many parameters or fields")
	}
	return t, nil
}

func (p Parts) build() (arrow.DataType, error) {
	unit := func() arrow.TimeUnit { return arrow.TimeUnitValues[p.Numbers[0]] }
	switch p.ID {
	case arrow.FIXED_SIZE_BINARY:
		return &arrow.FixedSizeBinaryType{ByteWidth: p.Numbers[0]}, nil
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		return arrow.NewDecimalType(p.ID, int32(p.Numbers[0]), int32(p.Numbers[1]))
	case arrow.TIME32:
		return &arrow.Time32Type{Unit: unit()}, nil
	case arrow.TIME64:
		return &arrow.Time64Type{Unit: unit()}, nil
	case arrow.DURATION:
		return &arrow.DurationType{Unit: unit()}, nil
	case arrow.TIMESTAMP:
		return &arrow.TimestampType{Unit: unit(), TimeZone: p.Texts[0]}, nil
	case arrow.LIST:
		return arrow.ListOfField(p.Fields[0]), nil
	case arrow.LARGE_LIST:
		return arrow.LargeListOfField(p.Fields[0]), nil
	case arrow.LIST_VIEW:
		return arrow.ListViewOfField(p.Fields[0]), nil
	case arrow.LARGE_LIST_VIEW:
		return arrow.LargeListViewOfField(p.Fields[0]), nil
	case arrow.FIXED_SIZE_LIST:
		return arrow.FixedSizeListOfField(int32(p.Numbers[0]), p.Fields[0]), nil
	case arrow.STRUCT:
		return arrow.StructOf(p.Fields...), nil
	case arrow.SPARSE_UNION:
		return arrow.SparseUnionOf(p.Fields, p.typeCodes()), nil
	case arrow.DENSE_UNION:
		return arrow.DenseUnionOf(p.Fields, p.typeCodes()), nil
	case arrow.DICTIONARY:
		return &arrow.DictionaryType{IndexType: p.Fields[0].Type, ValueType: p.Fields[1].Type, Ordered: p.Numbers[0] != 0}, nil
	case arrow.RUN_END_ENCODED:
		runs := arrow.RunEndEncodedOf(p.Fields[0].Type, p.Fields[1].Type)
		runs.ValueNullable = p.Fields[1].Nullable
		return runs, nil
	case arrow.MAP:
		entry := p.Fields[0].Type.(*arrow.StructType).Fields()
		if len(entry) != 2 {
			return nil, errors.New("an entry must be a key and a value")
		}
		m := arrow.MapOfFields(entry[0], entry[1])
		m.KeysSorted = p.Numbers[0] != 0
		return m, nil
	}
	for _, t := range Plain {
		if t.ID() == p.ID {
			return t, nil
		}
	}
	return nil, errors.New("no type has these parts")
}

func (p Parts) typeCodes() (codes []arrow.UnionTypeCode) {
	for _, code := range p.Numbers {
		if int(arrow.UnionTypeCode(code)) != code {
			panic("a type code is out of range")
		}
		codes = append(codes, arrow.UnionTypeCode(code))
	}
	return codes
}
