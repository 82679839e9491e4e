package routing

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A Key is one key column of a term, or a field or the element within one.
type Key struct {
	Name     string // of the column
	Column   int    // its index in the schema
	Path     []int  // if the key is a field within that column, its index in each struct that lies around it
	DataType arrow.DataType
	Type     scalar.Type // of the values, behind any dictionary or run-end encoding
	Children []Key       // a struct's fields, or a list's element
	Domain   Domain

	Encoding Encoding // ByHash and BySlot

	Descending bool // ByRange
	NullsFirst bool // ByRange: the final position, whatever the direction
	// From, on the last key of a range only, says that the key is no column. Its values are the ids that From gives the rows.
	From *Term
}

var errNoSchema = fmt.Errorf("%w: the schema is nil", ErrColumn)

// BindKey finds the column with the given name and classifies its type.
func BindKey(name string, schema *arrow.Schema) (Key, error) {
	if schema == nil {
		return Key{}, errNoSchema
	}
	found := schema.FieldIndices(name)
	switch {
	case len(found) == 0:
		return Key{}, fmt.Errorf("%w %q; the columns are %s", ErrColumn, name, columnNames(schema))
	case len(found) > 1:
		return Key{}, fmt.Errorf("%w %q: %d columns have that name; rename all but one", ErrColumn, name, len(found))
	}
	key := Key{Name: name, Column: found[0]}
	if err := key.classify(schema.Field(found[0]), 0); err != nil {
		return Key{}, key.Blame(err)
	}
	return key, nil
}

// BindField is [BindKey] that also finds a field within structs, by a name such as "address.country". A null struct has
// null fields.
func BindField(name string, schema *arrow.Schema) (Key, error) {
	if schema == nil || schema.HasField(name) {
		return BindKey(name, schema)
	}
	paths := pathsTo(name, schema.Fields())
	switch {
	case len(paths) == 0:
		return BindKey(name, schema)
	case len(paths) > 1:
		return Key{}, fmt.Errorf("%w %q: %d fields have that name; rename all but one", ErrColumn, name, len(paths))
	}
	key := Key{Name: name, Column: paths[0][0], Path: paths[0][1:]}
	field, _ := key.fieldIn(schema)
	if err := key.classify(field, len(key.Path)); err != nil {
		return Key{}, key.Blame(err)
	}
	return key, nil
}

// pathsTo returns every way down through structs whose names, joined by dots, are the given one.
func pathsTo(name string, fields []arrow.Field) (paths [][]int) {
	for i, field := range fields {
		if field.Name == name {
			paths = append(paths, []int{i})
		}
		rest, within := strings.CutPrefix(name, field.Name+".")
		if parent, ok := arrowtype.Storage(field.Type).(*arrow.StructType); ok && within {
			for _, path := range pathsTo(rest, parent.Fields()) {
				paths = append(paths, append([]int{i}, path...))
			}
		}
	}
	return paths
}

// fieldIn returns the field that lies where the key does, and whether that has the key's name.
func (k *Key) fieldIn(schema *arrow.Schema) (field arrow.Field, ok bool) {
	if k.Column >= schema.NumFields() {
		return field, false
	}
	field, rest := schema.Field(k.Column), k.Name
	for _, i := range k.Path {
		parent, isStruct := arrowtype.Storage(field.Type).(*arrow.StructType)
		if rest, ok = strings.CutPrefix(rest, field.Name+"."); !ok || !isStruct || i >= parent.NumFields() {
			return field, false
		}
		field = parent.Field(i)
	}
	return field, field.Name == rest
}

// KeyOf returns the key for a column that cleave itself computes, of a type that can be a key.
func KeyOf(name string, flat arrow.DataType, e Encoding) Key {
	t, _ := scalar.TypeOf(flat)
	return Key{Name: name, DataType: flat, Type: t, Encoding: e}
}

func (k *Key) classify(field arrow.Field, depth int) (err error) {
	if depth > MaxDepth {
		return fmt.Errorf("%w: its type is nested more than %d deep", ErrLimit, MaxDepth)
	}
	k.DataType = field.Type
	if k.Type, err = scalar.TypeOf(field.Type); err != nil {
		return err
	}
	k.Type.UUID = isUUIDIn(field, k.Type)
	if k.Type.Nested() {
		fields := arrowtype.Values(field.Type).(arrow.NestedType).Fields()
		k.Children = slices.Repeat([]Key{{Name: k.Name, Column: k.Column}}, len(fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			err = k.Children[i].classify(fields[i], depth+1)
		}
	}
	return err
}

// isUUIDIn reports whether a field whose values are stored as t holds uuids. In a program that has not registered the
// extension, only the field's metadata has its name.
func isUUIDIn(field arrow.Field, t scalar.Type) bool {
	if t.Class != scalar.FixedBytes || t.Width != 16 {
		return false
	}
	name, _ := field.Metadata.GetValue(arrowtype.ExtensionNameKey)
	declared, _ := scalar.TypeOf(field.Type)
	return declared.UUID || name == scalar.UUIDExtension
}

// TypeName spells the key's type for a message.
func (k *Key) TypeName() string {
	if k.Type.UUID {
		return "uuid"
	}
	return k.DataType.String()
}

// Holds reports whether the key, or anything within it, is of a family.
func (k *Key) Holds(f scalar.Family) bool {
	return k.Type.Family == f || slices.ContainsFunc(k.Children, func(child Key) bool { return child.Holds(f) })
}

// Blame adds the key's name to an error.
func (k *Key) Blame(err error) error { return fmt.Errorf("key column %q: %w", k.Name, err) }

func checkKeys(keys []Key, schema *arrow.Schema) error {
	if schema == nil && len(keys) > 0 {
		return errNoSchema
	}
	for i := range keys {
		key := &keys[i]
		field, ok := key.fieldIn(schema)
		if !ok {
			return fmt.Errorf("%w %q at index %d, where it was when the scheme was bound; the columns are %s",
				ErrColumn, key.Name, key.Column, columnNames(schema))
		}
		if !arrow.TypeEqual(field.Type, key.DataType) {
			return fmt.Errorf("%w: key column %q is %s, but was %s when the scheme was bound",
				scalar.ErrType, key.Name, field.Type, key.DataType)
		}
	}
	return nil
}

func columnNames(schema *arrow.Schema) string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = strconv.Quote(schema.Field(i).Name)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// rowOfValues converts the Go values that scheme.Plan.Route lists, for keys that are not nested.
func rowOfValues(keys []Key, values []any) (Row, error) {
	row := make(Row, len(keys))
	for i, v := range values {
		var err error
		if row[i], err = keys[i].FromValue(v); err != nil {
			return nil, keys[i].Blame(err)
		}
	}
	return row, nil
}

// FromValue converts a value, which must lie in the key's domain.
func (k *Key) FromValue(value any) (scalar.Cell, error) {
	c, err := k.Type.FromValue(value)
	if err != nil {
		return nil, err
	}
	return c, k.Check(c)
}
