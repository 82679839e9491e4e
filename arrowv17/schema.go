package arrowv17

import (
	"github.com/apache/arrow-go/v18/arrow"
	arrow17 "github.com/apache/arrow/go/v17/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Schema returns the v18 form of a v17 schema. An extension type keeps its name, storage and parameters.
func Schema(schema *arrow17.Schema) (_ *arrow.Schema, err error) {
	defer refuse(&err, batch.ErrUnsupported)
	metadata := convertMetadata(schema.Metadata())
	return arrow.NewSchema(convertFields(schema.Fields()), &metadata), nil
}

func convertFields(from []arrow17.Field) []arrow.Field {
	fields := make([]arrow.Field, len(from))
	for i, f := range from {
		fields[i] = arrow.Field{Name: f.Name, Type: convertType(f.Type), Nullable: f.Nullable, Metadata: convertMetadata(f.Metadata)}
	}
	return fields
}

func convertMetadata(m arrow17.Metadata) arrow.Metadata {
	return arrow.NewMetadata(m.Keys(), m.Values())
}

// plainTypes are those without parameters, by name.
var plainTypes = func() map[string]arrow.DataType {
	p, f, b := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	byName := map[string]arrow.DataType{}
	for _, t := range []arrow.DataType{
		arrow.Null, f.Boolean, p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64,
		f.Float16, p.Float32, p.Float64, p.Date32, p.Date64, f.MonthInterval, f.DayTimeInterval, f.MonthDayNanoInterval,
		b.String, b.LargeString, b.StringView, b.Binary, b.LargeBinary, b.BinaryView,
	} {
		byName[t.ID().String()] = t
	}
	return byName
}()

// convertType panics, as v18's constructors do, for a type that it cannot take.
func convertType(from arrow17.DataType) arrow.DataType {
	var fields []arrow.Field
	if nested, ok := from.(arrow17.NestedType); ok {
		fields = convertFields(nested.Fields())
	}
	switch t := from.(type) {
	case arrow17.ExtensionType:
		return arrowtype.Extension(t.ExtensionName(), t.Serialize(), convertType(t.StorageType()))
	case *arrow17.FixedSizeBinaryType:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.ByteWidth}
	case *arrow17.Decimal128Type:
		return &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case *arrow17.Decimal256Type:
		return &arrow.Decimal256Type{Precision: t.Precision, Scale: t.Scale}
	case *arrow17.Time32Type:
		return &arrow.Time32Type{Unit: arrow.TimeUnit(t.Unit)}
	case *arrow17.Time64Type:
		return &arrow.Time64Type{Unit: arrow.TimeUnit(t.Unit)}
	case *arrow17.DurationType:
		return &arrow.DurationType{Unit: arrow.TimeUnit(t.Unit)}
	case *arrow17.TimestampType:
		return &arrow.TimestampType{Unit: arrow.TimeUnit(t.Unit), TimeZone: t.TimeZone}
	case *arrow17.DictionaryType:
		return &arrow.DictionaryType{IndexType: convertType(t.IndexType), ValueType: convertType(t.ValueType), Ordered: t.Ordered}
	case *arrow17.StructType:
		return arrow.StructOf(fields...)
	case *arrow17.ListType:
		return arrow.ListOfField(fields[0])
	case *arrow17.LargeListType:
		return arrow.LargeListOfField(fields[0])
	case *arrow17.ListViewType:
		return arrow.ListViewOfField(fields[0])
	case *arrow17.LargeListViewType:
		return arrow.LargeListViewOfField(fields[0])
	case *arrow17.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), fields[0])
	case *arrow17.MapType:
		entry := fields[0].Type.(*arrow.StructType)
		m := arrow.MapOfFields(entry.Field(0), entry.Field(1))
		m.KeysSorted = t.KeysSorted
		return m
	case arrow17.UnionType:
		return arrow.UnionOf(arrow.UnionMode(t.Mode()), fields, t.TypeCodes())
	case *arrow17.RunEndEncodedType:
		runs := arrow.RunEndEncodedOf(fields[0].Type, fields[1].Type)
		runs.ValueNullable = t.ValueNullable
		return runs
	}
	if plain, ok := plainTypes[from.ID().String()]; ok {
		return plain
	}
	panic(from)
}
