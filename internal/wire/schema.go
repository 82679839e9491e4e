package wire

// A packed header spells its schema in a form of its own. Arrow's takes several times the room, and its reader trusts
// the lengths that it finds.

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// tags is a stored format: a type's tag is its place here, so new ones go at the end.
var tags = []arrow.Type{
	arrow.NULL, arrow.BOOL, arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.UINT8, arrow.UINT16, arrow.UINT32, arrow.UINT64,
	arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64, arrow.DATE32, arrow.DATE64,
	arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO,
	arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW,
	arrow.FIXED_SIZE_BINARY, arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256,
	arrow.TIME32, arrow.TIME64, arrow.DURATION, arrow.TIMESTAMP,
	arrow.LIST, arrow.LARGE_LIST, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW, arrow.FIXED_SIZE_LIST, arrow.STRUCT,
	arrow.SPARSE_UNION, arrow.DENSE_UNION, arrow.MAP, arrow.DICTIONARY, arrow.RUN_END_ENCODED, arrow.EXTENSION,
}

func (e *Encoder) metadata(m arrow.Metadata) {
	encodeAll(e, m.Keys(), e.text)
	encodeAll(e, m.Values(), e.text)
}

func (e *Encoder) field(f arrow.Field) {
	e.text(f.Name)
	e.Number(arrowtype.Flag(f.Nullable))
	e.metadata(f.Metadata)
	parts := arrowtype.PartsOf(f.Type)
	if m, ok := f.Type.(*arrow.MapType); ok { // the header leaves out the struct of its entries
		parts.Fields = []arrow.Field{m.KeyField(), m.ItemField()}
	}
	e.Number(slices.Index(tags, parts.ID))
	encodeAll(e, parts.Numbers, e.Number)
	encodeAll(e, parts.Texts, e.text)
	encodeAll(e, parts.Fields, e.field)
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
	parts := arrowtype.Parts{ID: tags[d.between(0, int64(len(tags)-1))]}
	parts.Numbers, parts.Texts, parts.Fields = decodeAll(d, d.parameter), decodeAll(d, d.text), decodeAll(d, d.field)
	if parts.ID == arrow.MAP {
		parts.Fields = []arrow.Field{{Type: arrow.StructOf(parts.Fields...)}}
	}
	f.Type = arrow.Null
	if d.Err != nil {
		return f
	}
	if t, err := parts.Build(); err != nil {
		d.Fail("field %q is not a valid %s: %w", f.Name, parts.ID, err)
	} else {
		f.Type = t
	}
	return f
}

// Schema reads the fields and their metadata.
func (d *Decoder) Schema() *arrow.Schema {
	fields, metadata := decodeAll(d, d.field), d.Metadata()
	return arrow.NewSchema(fields, &metadata)
}
