package arrowv17

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	arrow17 "github.com/apache/arrow/go/v17/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Schema returns the v18 form of a v17 schema. An extension type keeps its name, storage and parameters.
func Schema(schema *arrow17.Schema) (_ *arrow.Schema, err error) {
	defer refuse(&err, batch.ErrUnsupported)
	var c converter
	fields, metadata := c.fields(schema.Fields()), convertMetadata(schema.Metadata())
	if c.err != nil {
		return nil, c.err
	}
	return arrow.NewSchema(fields, &metadata), nil
}

// A converter keeps the first type that it does not know, and goes on with the null type in its place.
type converter struct{ err error }

func (c *converter) fields(from []arrow17.Field) []arrow.Field {
	fields := make([]arrow.Field, len(from))
	for i, f := range from {
		fields[i] = arrow.Field{
			Name: f.Name, Type: c.dataType(f.Type), Nullable: f.Nullable, Metadata: convertMetadata(f.Metadata),
		}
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

func (c *converter) dataType(from arrow17.DataType) arrow.DataType {
	switch t := from.(type) {
	case arrow17.ExtensionType:
		return arrowtype.Extension(t.ExtensionName(), t.Serialize(), c.dataType(t.StorageType()))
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
		return &arrow.DictionaryType{IndexType: c.dataType(t.IndexType), ValueType: c.dataType(t.ValueType), Ordered: t.Ordered}
	case arrow17.NestedType:
		if nested := nestedType(t, c.fields(t.Fields())); nested != nil {
			return nested
		}
	default:
		if plain, ok := plainTypes[t.ID().String()]; ok {
			return plain
		}
	}
	if c.err == nil {
		c.err = fmt.Errorf("%w %s", batch.ErrUnsupported, from)
	}
	return arrow.Null
}

func nestedType(from arrow17.NestedType, fields []arrow.Field) arrow.DataType {
	switch t := from.(type) {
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
	default:
		return nil
	}
}
