package scheme

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Key is one key column of a plan, or a field or the element within one.
type Key struct {
	Name     string // of the column
	Column   int    // its index in the schema
	DataType arrow.DataType
	Type     Type  // of the values, behind any dictionary or run-end encoding
	Children []Key // a struct's fields, or a list's element
	Domain   Domain

	Encoding Encoding // ByHash and BySlot

	Descending bool // ByRange
	NullsFirst bool // ByRange: the final position, whatever the direction
	// From is set for a last range key that is no column: its values are the uint32 ids that this plan gives the rows.
	From *Plan
}

var errNoSchema = fmt.Errorf("%w: the schema is nil", ErrColumn)

// bindKey finds the column with the given name and classifies its type.
func bindKey(name string, schema *arrow.Schema) (Key, error) {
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
		return Key{}, key.blame(err)
	}
	return key, nil
}

func (k *Key) classify(field arrow.Field, depth int) (err error) {
	if depth > MaxDepth {
		return fmt.Errorf("%w: its type is nested more than %d deep", ErrLimit, MaxDepth)
	}
	k.DataType = field.Type
	if k.Type, err = typeOf(field.Type); err != nil {
		return err
	}
	k.Type.uuid = k.Type.isUUIDIn(field)
	if k.Type.Nested() {
		fields := valueTypeOf(field.Type).(arrow.NestedType).Fields()
		k.Children = slices.Repeat([]Key{{Name: k.Name, Column: k.Column}}, len(fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			err = k.Children[i].classify(fields[i], depth+1)
		}
	}
	return err
}

// isUUIDIn reports whether a field whose values are stored as t holds uuids. In a program that has not registered the
// extension, only the field's metadata has its name.
func (t Type) isUUIDIn(field arrow.Field) bool {
	if t.Class != FixedBytes || t.Width != 16 {
		return false
	}
	name, _ := field.Metadata.GetValue("ARROW:extension:name")
	declared, _ := typeOf(field.Type)
	return declared.uuid || name == uuidExtension
}

func (k *Key) typeName() string {
	if k.Type.uuid {
		return "uuid"
	}
	return k.DataType.String()
}

// holds reports whether the key, or anything within it, is of a family.
func (k *Key) holds(f family) bool {
	return k.Type.family == f || slices.ContainsFunc(k.Children, func(child Key) bool { return child.holds(f) })
}

func (k *Key) blame(err error) error { return fmt.Errorf("key column %q: %w", k.Name, err) }

func checkKeys(keys []Key, schema *arrow.Schema) error {
	if schema == nil && len(keys) > 0 {
		return errNoSchema
	}
	for i := range keys {
		key := &keys[i]
		if key.Column >= schema.NumFields() || schema.Field(key.Column).Name != key.Name {
			return fmt.Errorf("%w %q at index %d, where it was when the scheme was bound; the columns are %s",
				ErrColumn, key.Name, key.Column, columnNames(schema))
		}
		field := schema.Field(key.Column)
		if !arrow.TypeEqual(field.Type, key.DataType) {
			return fmt.Errorf("%w: key column %q is %s, but was %s when the scheme was bound",
				ErrType, key.Name, field.Type, key.DataType)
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
