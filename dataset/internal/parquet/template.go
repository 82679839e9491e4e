package parquet

import (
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
	footer   footerWith[encodedGroup] // without row groups
	codec    format.CompressionCodec
	columns  []target
	encoders chan *encoder // one for each thread
}

// A target is a leaf, and the way to it from a record.
type target struct {
	*leaf
	path       []hop
	conversion *conversion
	ordering   ordering
}

// A hop is a node, and its index in its parent.
type hop struct {
	*node
	index int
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
	t := &Template{codec: chosen.id, encoders: make(chan *encoder, options.Threads)}
	for range options.Threads {
		t.encoders <- &encoder{newCompressor: chosen.new}
	}
	root := schemaElement{Name: "schema", NumChildren: thrift.New(int32(schema.NumFields()))}
	d := description{elements: []schemaElement{root}, misfits: map[int]misfits{}}
	stored := schema.Fields()
	for i, field := range stored {
		var err error
		d.plainLists, d.decimalBytes = options.NullVectors[i], options.DecimalBytes[i]
		if stored[i], err = d.add(field); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	t.footer = footerWith[encodedGroup]{Version: 1, Schema: d.elements, CreatedBy: createdBy}
	metadata := schema.Metadata()
	for i, key := range metadata.Keys() {
		if key != schemaKey {
			t.addMetadata(key, metadata.Values()[i])
		}
	}
	read, err := d.tree(&t.footer)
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
	return t, nil
}

func (t *Template) addMetadata(key, value string) {
	t.footer.KeyValueMetadata = append(t.footer.KeyValueMetadata, format.KeyValue{Key: key, Value: value})
}

func (t *Template) addTargets(nodes []*node, above []hop, types []arrow.DataType) {
	for i, n := range nodes {
		path := append(slices.Clip(above), hop{n, i})
		if n.children != nil {
			t.addTargets(n.children, path, types)
			continue
		}
		leaf := n.leaves[0]
		conversion := conversionOf(types[leaf.index], leaf.element)
		t.columns = append(t.columns, target{leaf, path, conversion, orderingOf(leaf.element)})
		t.footer.ColumnOrders = append(t.footer.ColumnOrders, format.ColumnOrder{Value: new(format.TypeDefinedOrder)})
	}
}

// A description is a Parquet schema in the making.
type description struct {
	elements []schemaElement
	leaves   []arrow.DataType // the type of each one's values
	misfits  map[int]misfits  // of the INT96 leaves, by index

	plainLists   bool
	decimalBytes int
}

// tree returns the finished schema as it would be read back.
func (d *description) tree(footer *footerWith[encodedGroup]) (*tree, error) {
	t, err := newTree(footer, nil)
	if err != nil {
		return nil, err
	}
	survey := Survey{}
	for i, found := range d.misfits {
		survey[t.leaves[i].name()] = found
	}
	return newTree(footer, survey)
}

// add describes a field. It returns the field as readers should restore it: without the encodings that few of them
// know, and with the names that Parquet gives to the children of lists and maps.
func (d *description) add(field arrow.Field) (arrow.Field, error) {
	if extension, ok := field.Type.(arrow.ExtensionType); ok { // as IPC states it
		field.Type = extension.StorageType()
		field = withMetadata(field, map[string]string{
			extensionKey: extension.ExtensionName(), extensionMetadataKey: extension.Serialize(),
		})
	}
	t := arrowtype.Values(field.Type)
	field.Nullable = field.Nullable || t.ID() == arrow.NULL
	e := schemaElement{Name: field.Name, RepetitionType: thrift.New(format.Required)}
	if field.Nullable {
		e.RepetitionType.V = format.Optional
	}
	id, _ := field.Metadata.GetValue(fieldIDKey)
	if number, err := strconv.ParseUint(id, 10, 31); err == nil {
		e.FieldID = thrift.New(int32(number))
	}
	var restored arrow.DataType
	var err error
	switch t := t.(type) {
	case *arrow.MapType:
		restored, err = d.addMap(e, t)
	case arrow.ListLikeType:
		restored, err = d.addList(e, t)
	case *arrow.StructType:
		annotate(&e, field, t)
		restored, err = d.addStruct(e, t)
	default:
		restored, err = d.addLeaf(e, field, t)
	}
	field.Type = restored
	if t.ID() == arrow.TIME32 && isRescaled(t) {
		field.Type = plainType(t)
		field = withMetadata(field, map[string]string{secondsKey: "true"})
	}
	return field, err
}

func (d *description) addGroup(e schemaElement, fields ...arrow.Field) (restored []arrow.Field, err error) {
	e.NumChildren = thrift.New(int32(len(fields)))
	d.elements = append(d.elements, e)
	for i := 0; i < len(fields) && err == nil; i++ {
		fields[i], err = d.add(fields[i])
	}
	return fields, err
}

func (d *description) addStruct(e schemaElement, t *arrow.StructType) (arrow.DataType, error) {
	if t.NumFields() == 0 {
		return nil, unsupported("a struct with no fields")
	}
	fields, err := d.addGroup(e, t.Fields()...)
	if err != nil {
		return nil, err
	}
	return arrow.StructOf(fields...), nil
}

// addCollection adds a group that holds a repeated group of the fields.
func (d *description) addCollection(
	e schemaElement, logical logicalType, name string, fields ...arrow.Field,
) ([]arrow.Field, error) {
	setLogical(&e, logical)
	e.NumChildren = thrift.New[int32](1)
	d.elements = append(d.elements, e)
	return d.addGroup(schemaElement{Name: name, RepetitionType: thrift.New(format.Repeated)}, fields...)
}

func (d *description) addList(e schemaElement, t arrow.ListLikeType) (arrow.DataType, error) {
	item := t.ElemField()
	item.Name = "element"
	fields, err := d.addCollection(e, new(format.ListType), "list", item)
	if err != nil {
		return nil, err
	}
	if d.plainLists && t.ID() == arrow.FIXED_SIZE_LIST {
		return arrow.ListOfField(fields[0]), nil
	}
	return listLike(t, fields[0]), nil
}

func (d *description) addMap(e schemaElement, t *arrow.MapType) (arrow.DataType, error) {
	key, item := t.KeyField(), t.ItemField()
	key.Name, item.Name = "key", "value"
	keyAt := len(d.elements) + 2
	fields, err := d.addCollection(e, new(format.MapType), "key_value", key, item)
	if err != nil {
		return nil, err
	}
	d.elements[keyAt].RepetitionType.V, fields[0].Nullable = format.Required, false // even of the null type
	restored := arrow.MapOfFields(fields[0], fields[1])
	restored.KeysSorted = t.KeysSorted
	return restored, nil
}

func (d *description) addLeaf(e schemaElement, field arrow.Field, t arrow.DataType) (arrow.DataType, error) {
	f, err := formOf(t, d.decimalBytes)
	if err != nil {
		return nil, err
	}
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
	if e.Type.V == format.Int96 {
		stamp, isStamp := t.(*arrow.TimestampType)
		found := misfits{micros: isStamp && stamp.Unit == arrow.Nanosecond}
		d.misfits[len(d.leaves)] = found
		if !isStamp {
			declared = found.dataType()
		}
	}
	if encoded, ok := field.Type.(*arrow.DictionaryType); ok && f.physical == format.ByteArray {
		declared = &arrow.DictionaryType{IndexType: encoded.IndexType, ValueType: plainType(t), Ordered: encoded.Ordered}
	}
	d.elements = append(d.elements, e)
	d.leaves = append(d.leaves, t)
	return declared, nil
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
