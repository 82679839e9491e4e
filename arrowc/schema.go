//go:build cgo

package arrowc

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// ImportSchema returns a copy of the schema of a batch. The caller still has to release from.
func ImportSchema(from *Schema) (*arrow.Schema, error) {
	root, err := importField(from, 0)
	if err != nil {
		return nil, err
	}
	columns, ok := root.Type.(*arrow.StructType)
	if !ok {
		return nil, fmt.Errorf("%w: a batch is a struct of its columns, not %s", batch.ErrUnsupported, root.Type)
	}
	return arrow.NewSchema(columns.Fields(), &root.Metadata), nil
}

func importField(from *Schema, depth int) (field arrow.Field, err error) {
	switch {
	case from == nil || from.release == 0 || from.childCount < 0 || from.childCount > 0 && from.children == nil:
		return field, fmt.Errorf("%w: a schema is missing, released or without its children", batch.ErrMalformed)
	case depth > layout.MaxDepth+1:
		return field, fmt.Errorf("%w: types may be nested %d deep at most", batch.ErrLimit, layout.MaxDepth)
	}
	var children []arrow.Field
	for _, child := range withDictionary(from.children, from.childCount, from.dictionary) {
		imported, err := importField(child, depth+1)
		if err != nil {
			return field, err
		}
		children = append(children, imported)
	}

	field = arrow.Field{Name: goString(from.name), Nullable: from.flags&flagNullable != 0}
	field.Type, err = parseFormat(goString(from.format), children, from.flags)
	if err == nil && from.dictionary != nil {
		ordered := from.flags&flagOrdered != 0
		field.Type = &arrow.DictionaryType{IndexType: field.Type, ValueType: children[0].Type, Ordered: ordered}
	}
	if err == nil {
		_, err = layout.Of(field.Type)
	}
	if err == nil {
		field.Metadata, err = importMetadata(from.metadata)
	}
	if err != nil {
		return field, &batch.ColumnError{Column: field.Name, Row: batch.NoRow, Err: err}
	}
	if name, ok := field.Metadata.GetValue(arrowtype.ExtensionNameKey); ok && depth > 0 {
		parameters, _ := field.Metadata.GetValue(arrowtype.ExtensionParametersKey)
		field.Type, field.Metadata = arrowtype.Extension(name, parameters, field.Type), withoutExtension(field.Metadata)
	}
	return field, nil
}

func withoutExtension(metadata arrow.Metadata) arrow.Metadata {
	var keys, values []string
	for i, key := range metadata.Keys() {
		if key != arrowtype.ExtensionNameKey && key != arrowtype.ExtensionParametersKey {
			keys, values = append(keys, key), append(values, metadata.Values()[i])
		}
	}
	return arrow.NewMetadata(keys, values)
}

// importMetadata reads a count of pairs, and then each key and value after its size. The numbers are int32.
func importMetadata(data *byte) (arrow.Metadata, error) {
	if data == nil {
		return arrow.Metadata{}, nil
	}
	at, negative := 0, false
	next := func(size int) []byte {
		at += size
		return unsafe.Slice(data, at)[at-size:]
	}
	number := func() int {
		n := int32(binary.NativeEndian.Uint32(next(4)))
		negative = negative || n < 0
		return int(max(n, 0))
	}
	var texts [2][]string
	for i, count := 0, number(); i < 2*count && !negative; i++ {
		texts[i%2] = append(texts[i%2], string(next(number())))
	}
	if negative {
		return arrow.Metadata{}, fmt.Errorf("%w: the metadata has a negative size", batch.ErrMalformed)
	}
	return arrow.NewMetadata(texts[0], texts[1]), nil
}

// ExportSchema fills out with a copy of a schema. After an error it leaves out alone.
func ExportSchema(schema *arrow.Schema, out *Schema) error {
	o := newOwner()
	defer o.release()
	root, err := o.exportField(arrow.Field{Type: arrow.StructOf(schema.Fields()...), Metadata: schema.Metadata()})
	if err != nil {
		return err
	}
	o.sealSchema(root)
	overwrite(out, *root)
	return nil
}

func (o *owner) exportField(field arrow.Field) (to *Schema, err error) {
	to = copyToC(o, Schema{name: o.exportText(field.Name), metadata: o.exportMetadata(field)})
	flag := func(bit int64, set bool) {
		if set {
			to.flags |= bit
		}
	}
	flag(flagNullable, field.Nullable)

	dataType := arrowtype.Storage(field.Type)
	switch t := dataType.(type) {
	case *arrow.MapType:
		flag(flagKeysSorted, t.KeysSorted)
	case *arrow.DictionaryType:
		flag(flagOrdered, t.Ordered)
		if to.dictionary, err = o.exportField(arrow.Field{Type: t.ValueType, Nullable: true}); err != nil {
			return nil, err
		}
		dataType = t.IndexType
	}
	format := formatOf(dataType)
	if format == "" {
		return nil, fmt.Errorf("column %q: %w %s", field.Name, batch.ErrUnsupported, dataType)
	}
	to.format = o.exportText(format)

	if nested, ok := dataType.(arrow.NestedType); ok {
		children := make([]*Schema, nested.NumFields())
		for i, child := range nested.Fields() {
			if children[i], err = o.exportField(child); err != nil {
				return nil, err
			}
		}
		to.children, to.childCount = copyToC(o, children...), int64(len(children))
	}
	return to, nil
}

func (o *owner) exportText(text string) *byte { return copyToC(o, append([]byte(text), 0)...) }

func (o *owner) exportMetadata(field arrow.Field) *byte {
	keys, values := field.Metadata.Keys(), field.Metadata.Values()
	if extension, ok := field.Type.(arrow.ExtensionType); ok {
		rest := withoutExtension(field.Metadata)
		keys = slices.Concat(rest.Keys(), []string{arrowtype.ExtensionNameKey, arrowtype.ExtensionParametersKey})
		values = slices.Concat(rest.Values(), []string{extension.ExtensionName(), extension.Serialize()})
	}
	if len(keys) == 0 {
		return nil
	}
	data := binary.NativeEndian.AppendUint32(nil, uint32(len(keys)))
	for i := range keys {
		for _, text := range []string{keys[i], values[i]} {
			data = append(binary.NativeEndian.AppendUint32(data, uint32(len(text))), text...)
		}
	}
	return copyToC(o, data...)
}
