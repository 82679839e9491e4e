package wire

// A packed header spells its schema in a form of its own. Arrow's takes several times the room, and its reader trusts
// the lengths that it finds.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// A description is a type taken apart.
type description struct {
	numbers []int
	texts   []string
	fields  []arrow.Field
}

// A typeCodec makes a type of a description that has the given counts. It panics, as Arrow's constructors do, if
// the parts do not suit.
type typeCodec struct {
	id                     arrow.Type
	numbers, texts, fields int // -1 for any
	build                  func(description) arrow.DataType
}

// typeCodecs is a stored format: a type's tag is its place here, so new ones go at the end.
var typeCodecs = slices.Concat(
	plainCodecs(
		arrow.Null, arrow.FixedWidthTypes.Boolean,
		arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
		arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
		arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
		arrow.PrimitiveTypes.Date32, arrow.PrimitiveTypes.Date64,
		arrow.FixedWidthTypes.MonthInterval, arrow.FixedWidthTypes.DayTimeInterval, arrow.FixedWidthTypes.MonthDayNanoInterval,
		arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView,
		arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.BinaryView,
	),
	[]typeCodec{
		{arrow.FIXED_SIZE_BINARY, 1, 0, 0, func(d description) arrow.DataType {
			return &arrow.FixedSizeBinaryType{ByteWidth: d.numbers[0]}
		}},
		decimalCodec(arrow.DECIMAL32), decimalCodec(arrow.DECIMAL64),
		decimalCodec(arrow.DECIMAL128), decimalCodec(arrow.DECIMAL256),
		{arrow.TIME32, 1, 0, 0, func(d description) arrow.DataType { return &arrow.Time32Type{Unit: d.unit()} }},
		{arrow.TIME64, 1, 0, 0, func(d description) arrow.DataType { return &arrow.Time64Type{Unit: d.unit()} }},
		{arrow.DURATION, 1, 0, 0, func(d description) arrow.DataType { return &arrow.DurationType{Unit: d.unit()} }},
		{arrow.TIMESTAMP, 1, 1, 0, func(d description) arrow.DataType {
			return &arrow.TimestampType{Unit: d.unit(), TimeZone: d.texts[0]}
		}},
		{arrow.LIST, 0, 0, 1, func(d description) arrow.DataType { return arrow.ListOfField(d.fields[0]) }},
		{arrow.LARGE_LIST, 0, 0, 1, func(d description) arrow.DataType {
			return arrow.LargeListOfField(d.fields[0])
		}},
		{arrow.LIST_VIEW, 0, 0, 1, func(d description) arrow.DataType { return arrow.ListViewOfField(d.fields[0]) }},
		{arrow.LARGE_LIST_VIEW, 0, 0, 1, func(d description) arrow.DataType {
			return arrow.LargeListViewOfField(d.fields[0])
		}},
		{arrow.FIXED_SIZE_LIST, 1, 0, 1, func(d description) arrow.DataType {
			return arrow.FixedSizeListOfField(int32(d.numbers[0]), d.fields[0])
		}},
		{arrow.STRUCT, 0, 0, -1, func(d description) arrow.DataType { return arrow.StructOf(d.fields...) }},
		{arrow.SPARSE_UNION, -1, 0, -1, func(d description) arrow.DataType {
			return arrow.SparseUnionOf(d.fields, d.codes())
		}},
		{arrow.DENSE_UNION, -1, 0, -1, func(d description) arrow.DataType {
			return arrow.DenseUnionOf(d.fields, d.codes())
		}},
		{arrow.MAP, 1, 0, 2, func(d description) arrow.DataType {
			t := arrow.MapOfFields(d.fields[0], d.fields[1])
			t.KeysSorted = d.numbers[0] != 0
			return t
		}},
		{arrow.DICTIONARY, 1, 0, 2, func(d description) arrow.DataType {
			return &arrow.DictionaryType{IndexType: d.fields[0].Type, ValueType: d.fields[1].Type, Ordered: d.numbers[0] != 0}
		}},
		{arrow.RUN_END_ENCODED, 0, 0, 2, func(d description) arrow.DataType {
			t := arrow.RunEndEncodedOf(d.fields[0].Type, d.fields[1].Type)
			t.ValueNullable = d.fields[1].Nullable
			return t
		}},
		{arrow.EXTENSION, 0, 2, 1, func(d description) arrow.DataType {
			return arrowtype.Extension(d.texts[0], d.texts[1], d.fields[0].Type)
		}},
	},
)

func plainCodecs(types ...arrow.DataType) (codecs []typeCodec) {
	for _, t := range types {
		codecs = append(codecs, typeCodec{id: t.ID(), build: func(description) arrow.DataType { return t }})
	}
	return codecs
}

func decimalCodec(id arrow.Type) typeCodec {
	return typeCodec{id, 2, 0, 0, func(d description) arrow.DataType {
		t, err := arrow.NewDecimalType(id, int32(d.numbers[0]), int32(d.numbers[1]))
		if err != nil {
			panic(err)
		}
		return t
	}}
}

func (d description) unit() arrow.TimeUnit { return arrow.TimeUnitValues[d.numbers[0]] }

func (d description) codes() (codes []arrow.UnionTypeCode) {
	for _, code := range d.numbers {
		codes = append(codes, arrow.UnionTypeCode(code))
	}
	return codes
}

func describe(dataType arrow.DataType) (d description) {
	if nested, ok := dataType.(arrow.NestedType); ok {
		d.fields = nested.Fields()
	}
	switch t := dataType.(type) {
	case arrow.ExtensionType:
		d.texts, d.fields = []string{t.ExtensionName(), t.Serialize()}, []arrow.Field{{Type: t.StorageType()}}
	case *arrow.FixedSizeBinaryType:
		d.numbers = []int{t.ByteWidth}
	case arrow.DecimalType:
		d.numbers = []int{int(t.GetPrecision()), int(t.GetScale())}
	case *arrow.TimestampType:
		d.numbers, d.texts = []int{int(t.Unit)}, []string{t.TimeZone}
	case arrow.TemporalWithUnit:
		d.numbers = []int{int(t.TimeUnit())}
	case *arrow.FixedSizeListType:
		d.numbers = []int{int(t.Len())}
	case arrow.UnionType:
		for _, code := range t.TypeCodes() {
			d.numbers = append(d.numbers, int(code))
		}
	case *arrow.MapType:
		d.numbers, d.fields = []int{flag(t.KeysSorted)}, []arrow.Field{t.KeyField(), t.ItemField()}
	case *arrow.DictionaryType:
		d.numbers, d.fields = []int{flag(t.Ordered)}, []arrow.Field{{Type: t.IndexType}, {Type: t.ValueType}}
	}
	return d
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (e *Encoder) metadata(m arrow.Metadata) {
	encodeAll(e, m.Keys(), e.text)
	encodeAll(e, m.Values(), e.text)
}

func (e *Encoder) field(f arrow.Field) {
	e.text(f.Name)
	e.Number(flag(f.Nullable))
	e.metadata(f.Metadata)
	e.Number(slices.IndexFunc(typeCodecs, func(c typeCodec) bool { return c.id == f.Type.ID() }))
	d := describe(f.Type)
	encodeAll(e, d.numbers, e.Number)
	encodeAll(e, d.texts, e.text)
	encodeAll(e, d.fields, e.field)
}

func (e *Encoder) schema(s *arrow.Schema) {
	encodeAll(e, s.Fields(), e.field)
	e.metadata(s.Metadata())
}

// Metadata reads a list of keys and one of values.
func (d *Decoder) Metadata() arrow.Metadata {
	keys, values := decodeAll(d, d.text), decodeAll(d, d.text)
	if len(keys) != len(values) {
		d.Fail("the metadata has %d keys and %d values", len(keys), len(values))
		return arrow.Metadata{}
	}
	return arrow.NewMetadata(keys, values)
}

func (d *Decoder) field() arrow.Field {
	// An extension type is a level here, and none in a column.
	d.depth++
	if d.depth > 2*(layout.MaxDepth+1) {
		d.Fail("the types are nested too deep")
	}
	defer func() { d.depth-- }()
	f := arrow.Field{Name: d.text(), Nullable: d.Number() != 0, Metadata: d.Metadata()}
	codec := typeCodecs[d.between(0, int64(len(typeCodecs)-1))]
	parts := description{decodeAll(d, d.parameter), decodeAll(d, d.text), decodeAll(d, d.field)}
	f.Type = arrow.Null
	if d.Err != nil {
		return f
	}
	if t, err := codec.decode(parts); err != nil {
		d.Fail("field %q is not a valid %s: %w", f.Name, codec.id, err)
	} else {
		f.Type = t
	}
	return f
}

// decode makes an error of the panic by which Arrow's constructors refuse their arguments. An extension type is made by
// the program's own code, whose panic says nothing about the header.
func (c typeCodec) decode(d description) (t arrow.DataType, err error) {
	differs := func(got, want int) bool { return want >= 0 && got != want }
	if differs(len(d.numbers), c.numbers) || differs(len(d.texts), c.texts) || differs(len(d.fields), c.fields) {
		return nil, errors.New("it has the wrong number of parameters or fields")
	}
	if c.id != arrow.EXTENSION {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%v", cause)
			}
		}()
	}
	return c.build(d), nil
}

// Schema reads the fields and their metadata.
func (d *Decoder) Schema() *arrow.Schema {
	fields, metadata := decodeAll(d, d.field), d.Metadata()
	return arrow.NewSchema(fields, &metadata)
}
