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

// convertType panics for a type that v18 cannot take. The two versions number their types and units alike.
func convertType(from arrow17.DataType) arrow.DataType {
	p := arrowtype.Parts{ID: arrow.Type(from.ID())}
	if nested, ok := from.(arrow17.NestedType); ok {
		p.Fields = convertFields(nested.Fields())
	}
	switch t := from.(type) {
	case arrow17.ExtensionType:
		return arrowtype.Extension(t.ExtensionName(), t.Serialize(), convertType(t.StorageType()))
	case *arrow17.DictionaryType:
		return &arrow.DictionaryType{IndexType: convertType(t.IndexType), ValueType: convertType(t.ValueType), Ordered: t.Ordered}
	case *arrow17.TimestampType:
		return &arrow.TimestampType{Unit: arrow.TimeUnit(t.Unit), TimeZone: t.TimeZone}
	case arrow17.TemporalWithUnit:
		p.Numbers = []int{int(t.TimeUnit())}
	case *arrow17.FixedSizeBinaryType:
		p.Numbers = []int{t.ByteWidth}
	case arrow17.DecimalType:
		p.Numbers = []int{int(t.GetPrecision()), int(t.GetScale())}
	case *arrow17.FixedSizeListType:
		p.Numbers = []int{int(t.Len())}
	case *arrow17.MapType:
		p.Numbers = []int{arrowtype.Flag(t.KeysSorted)}
	case arrow17.UnionType:
		return arrow.UnionOf(arrow.UnionMode(t.Mode()), p.Fields, t.TypeCodes())
	}
	converted, err := p.Build()
	if err != nil {
		panic(fmt.Errorf("%s: %w", from, err))
	}
	return converted
}
