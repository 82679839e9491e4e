package parquet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// A Template is what all the files of one schema and codec share. It is safe for concurrent use.
type Template struct {
	endBytes int64  // see [bytesToEnd]
	footer   footer // without row groups
	columns  []target
	encoders chan *encoder // one for each thread
}

// A target is a leaf, and the way to it from a record.
type target struct {
	*leaf
	path       []*node
	conversion *conversion
	narrowed   *conversion // for its [Narrowed] type
	ordering   ordering
}

// WriteOptions configure a [Template].
type WriteOptions struct {
	Codec   string
	Threads int // for all the writers together
	// NullVectors has the columns for which [HasNullVectors] is true. Their fixed-size lists are declared as plain ones.
	NullVectors map[int]bool
	// DecimalBytes has the columns of decimals that are to be stored in at least so many bytes.
	DecimalBytes map[int]int
}

// NewTemplate refuses a schema that Parquet cannot hold.
func NewTemplate(schema *arrow.Schema, options WriteOptions) (*Template, error) {
	chosen, ok := codecs[options.Codec]
	if !ok {
		return nil, fmt.Errorf("the compression of Parquet is one of %s, not %q",
			strings.Join(slices.Sorted(maps.Keys(codecs)), ", "), options.Codec)
	}
	t := &Template{encoders: make(chan *encoder, options.Threads)}
	for range options.Threads {
		t.encoders <- &encoder{codec: chosen.id, compress: chosen.new()}
	}
	root := schemaElement{Name: "schema", NumChildren: thrift.New(int32(schema.NumFields()))}
	d := description{elements: []schemaElement{root}}
	stored := schema.Fields()
	for i, field := range stored {
		d.plainLists, d.decimalBytes = options.NullVectors[i], options.DecimalBytes[i]
		stored[i] = d.add(field)
		if d.err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, d.err)
		}
	}
	t.footer = footer{Version: 1, Schema: d.elements, CreatedBy: createdBy}
	metadata := schema.Metadata()
	for i, key := range metadata.Keys() {
		if key != schemaKey {
			t.addMetadata(key, metadata.Values()[i])
		}
	}
	read, err := newTree(&t.footer, d.misfitsOf) // the schema as it would be read back
	if err != nil {
		return nil, err
	}
	// A file that had no Arrow schema gets none, so that every reader sees in it the types that it saw before. Nor does
	// one in which it would say nothing new.
	metadata = read.schema.Metadata()
	if origin := encodeSchema(arrow.NewSchema(stored, &metadata)); origin != encodeSchema(read.schema) {
		t.addMetadata(schemaKey, origin)
	}
	t.addTargets(read.roots, nil, d.leaves)
	t.endBytes = bytesToEnd(&t.footer)
	return t, nil
}

func (t *Template) addMetadata(key, value string) {
	t.footer.KeyValueMetadata = append(t.footer.KeyValueMetadata, format.KeyValue{Key: key, Value: value})
}

func (t *Template) addTargets(nodes, above []*node, types []arrow.DataType) {
	for _, n := range nodes {
		path := append(slices.Clip(above), n)
		if n.children != nil {
			t.addTargets(n.children, path, types)
			continue
		}
		leaf := n.leaves[0]
		conversion, narrowed := conversionOf(types[leaf.index], leaf.element), conversionOf(Narrowed(types[leaf.index]), leaf.element)
		t.columns = append(t.columns, target{leaf, path, conversion, narrowed, orderingOf(leaf.element)})
		t.footer.ColumnOrders = append(t.footer.ColumnOrders, format.ColumnOrder{Value: new(format.TypeDefinedOrder)})
	}
}

// A description is a Parquet schema in the making.
type description struct {
	elements []schemaElement
	leaves   []arrow.DataType // the type of each one's values
	err      error            // the first; the rest is then of no use

	plainLists   bool
	decimalBytes int
}

// misfitsOf returns those that make a leaf of INT96 timestamps come back in nanoseconds, if it had them.
func (d *description) misfitsOf(l *leaf) misfits {
	stamp, isStamp := d.leaves[l.index].(*arrow.TimestampType)
	return misfits{micros: isStamp && stamp.Unit == arrow.Nanosecond}
}

// add describes a field. It returns the field as readers should restore it: without the encodings that few of them
// know, and with the names that Parquet gives to the children of lists and maps.
func (d *description) add(field arrow.Field) arrow.Field {
	if extension, ok := field.Type.(arrow.ExtensionType); ok { // as IPC states it
		field.Type = extension.StorageType()
		field = withMetadata(field, map[string]string{
			arrowtype.ExtensionNameKey: extension.ExtensionName(), arrowtype.ExtensionParametersKey: extension.Serialize(),
		})
	}
	t := arrowtype.Values(field.Type)
	field.Nullable = field.Nullable || t.ID() == arrow.NULL
	e := schemaElement{Name: field.Name, RepetitionType: thrift.New(format.Required)}
	if field.Nullable {
		e.RepetitionType.V = format.Optional
	}
	id, _ := field.Metadata.GetValue(FieldIDKey)
	if number, err := strconv.ParseUint(id, 10, 31); err == nil {
		e.FieldID = thrift.New(int32(number))
	}
	switch t := t.(type) {
	case *arrow.MapType:
		field.Type = d.addMap(e, t)
	case arrow.ListLikeType:
		field.Type = d.addList(e, t)
	case *arrow.StructType:
		annotate(&e, field, t)
		field.Type = arrow.StructOf(d.addGroup(e, t.Fields()...)...)
	default:
		field.Type = d.addLeaf(e, field, t)
	}
	if t.ID() == arrow.TIME32 && isRescaled(t) {
		field.Type = plainType(t)
		field = withMetadata(field, map[string]string{secondsKey: "true"})
	}
	return field
}

func (d *description) addGroup(e schemaElement, fields ...arrow.Field) (restored []arrow.Field) {
	if len(fields) == 0 {
		d.err = cmp.Or(d.err, unsupported("a struct with no fields"))
	}
	e.NumChildren = thrift.New(int32(len(fields)))
	d.elements = append(d.elements, e)
	for _, field := range fields {
		restored = append(restored, d.add(field))
	}
	return restored
}

// addCollection adds a group that holds a repeated group of the fields.
func (d *description) addCollection(e schemaElement, logical logicalType, name string, fields ...arrow.Field) []arrow.Field {
	setLogical(&e, logical)
	e.NumChildren = thrift.New[int32](1)
	d.elements = append(d.elements, e)
	return d.addGroup(schemaElement{Name: name, RepetitionType: thrift.New(format.Repeated)}, fields...)
}

func (d *description) addList(e schemaElement, t arrow.ListLikeType) arrow.DataType {
	item := t.ElemField()
	item.Name = "element"
	item = d.addCollection(e, new(format.ListType), "list", item)[0]
	if d.plainLists && t.ID() == arrow.FIXED_SIZE_LIST {
		return arrow.ListOfField(item)
	}
	return listLike(t, item)
}

func (d *description) addMap(e schemaElement, t *arrow.MapType) arrow.DataType {
	key, item := t.KeyField(), t.ItemField()
	key.Name, item.Name = "key", "value"
	keyAt := len(d.elements) + 2
	fields := d.addCollection(e, new(format.MapType), "key_value", key, item)
	d.elements[keyAt].RepetitionType.V, fields[0].Nullable = format.Required, false // even of the null type
	restored := arrow.MapOfFields(fields[0], fields[1])
	restored.KeysSorted = t.KeysSorted
	return restored
}

func (d *description) addLeaf(e schemaElement, field arrow.Field, t arrow.DataType) arrow.DataType {
	f, err := formOf(t, d.decimalBytes)
	d.err = cmp.Or(d.err, err)
	e.Type = thrift.New(f.physical)
	setLogical(&e, f.logical)
	annotate(&e, field, t)
	if e.Type.V == format.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(widthOf(t)))
		if decimal, ok := e.LogicalType.Value.(*format.DecimalType); ok {
			e.TypeLength.V = int32(decimalWidth(decimal.Precision, d.decimalBytes))
		}
	}
	declared := spell(&e, field, t)
	if e.Type.V == format.Int96 && t.ID() != arrow.TIMESTAMP {
		declared = misfits{}.dataType()
	}
	if encoded, ok := field.Type.(*arrow.DictionaryType); ok && f.physical == format.ByteArray {
		declared = &arrow.DictionaryType{IndexType: encoded.IndexType, ValueType: plainType(t), Ordered: encoded.Ordered}
	}
	d.elements = append(d.elements, e)
	d.leaves = append(d.leaves, t)
	return declared
}

// formOf returns the form of a leaf. A decimal takes at least decimalBytes.
func formOf(t arrow.DataType, decimalBytes int) (form, error) {
	plain := plainType(t)
	if i := slices.IndexFunc(forms, func(f form) bool { return arrow.TypeEqual(f.arrow, plain) }); i >= 0 {
		return forms[i], nil
	}
	if t.ID() == arrow.FIXED_SIZE_BINARY && widthOf(t) > 0 {
		return form{t, format.FixedLenByteArray, nil}, nil
	}
	decimal, ok := t.(arrow.DecimalType)
	if !ok || decimal.GetScale() < 0 || decimal.GetScale() > decimal.GetPrecision() {
		return form{}, unsupported("the type %s", t)
	}
	logical := &format.DecimalType{Precision: decimal.GetPrecision(), Scale: decimal.GetScale()}
	switch {
	case logical.Precision <= int32Digits && decimalBytes <= 4:
		return form{t, format.Int32, logical}, nil
	case logical.Precision <= int64Digits && decimalBytes <= 8:
		return form{t, format.Int64, logical}, nil
	default:
		return form{t, format.FixedLenByteArray, logical}, nil
	}
}

// decimalWidth returns the bytes, no fewer than least, that hold so many digits.
func decimalWidth(digits int32, least int) int {
	bits := float64(digits)*math.Log2(10) + 1
	width := max(int(math.Ceil(bits/8)), least)
	if digits > decimal128Digits { // DuckDB reads these as doubles, and rightly only from whole words
		return (width + 7) &^ 7
	}
	return width
}

// HasVectors reports whether a field holds fixed-size lists.
func HasVectors(field arrow.Field) bool {
	return arrowtype.Contains(field, func(f arrow.Field) bool { return arrowtype.Values(f.Type).ID() == arrow.FIXED_SIZE_LIST })
}

// HasNullVectors reports whether an array has a null that is, or may hold, a fixed-size list. pyarrow refuses a file
// that declares such a column.
func HasNullVectors(data arrow.ArrayData) bool {
	if !HasVectors(arrow.Field{Type: data.DataType()}) {
		return false
	}
	if arrowtype.Storage(data.DataType()).ID() == arrow.DICTIONARY && HasNullVectors(data.Dictionary()) {
		return true
	}
	return data.NullN() != 0 || slices.ContainsFunc(data.Children(), HasNullVectors)
}
